package tokens

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/tiktoken-go/tokenizer"
)

var samplesDir = flag.String("calibrate", "", "fit the prices to the text files in this folder")

func exact(t testing.TB) func(string) int {
	t.Helper()
	codec, err := tokenizer.Get(tokenizer.O200kBase)
	if err != nil {
		t.Fatal(err)
	}
	return func(text string) int {
		n, err := codec.Count(text)
		if err != nil {
			t.Fatal(err)
		}
		return n
	}
}

// TestCalibrate fits the prices by non-negative least squares, one equation for each 2 KB of text.
func TestCalibrate(t *testing.T) {
	if *samplesDir == "" {
		t.Skip("pass -calibrate DIR to fit new prices")
	}
	files, _ := filepath.Glob(filepath.Join(*samplesDir, "*"))
	if len(files) == 0 {
		t.Fatalf("no files in %s", *samplesDir)
	}
	fields := reflect.VisibleFields(reflect.TypeFor[prices]())
	free, probes := compile(prices{}), make([]*table, len(fields))
	for i := range fields {
		var p prices
		reflect.ValueOf(&p).Elem().Field(i).SetFloat(1)
		probes[i] = compile(p)
	}

	count := exact(t)
	uses, residuals := make([][]float64, len(fields)), []float64{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for ; len(data) > 2048; data = data[2048:] {
			text := string(data[:2048])
			fixed := charge(free, text)
			residuals = append(residuals, float64(count(text))-float64(fixed)/unit)
			for i, probe := range probes {
				uses[i] = append(uses[i], float64(charge(probe, text)-fixed)/unit)
			}
		}
	}
	for i, price := range fit(uses, residuals) {
		fmt.Printf("%s: %.3f,\n", fields[i].Name, price)
	}
}

// fit runs coordinate descent.
func fit(uses [][]float64, residuals []float64) []float64 {
	fitted := make([]float64, len(uses))
	for range 3000 {
		for i, column := range uses {
			along, norm := 0.0, 1.0
			for k, x := range column {
				along, norm = along+x*residuals[k], norm+x*x
			}
			change := max(along/norm, -fitted[i])
			fitted[i] += change
			for k, x := range column {
				residuals[k] -= change * x
			}
		}
	}
	return fitted
}
