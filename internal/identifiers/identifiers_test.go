package identifiers

import (
	"fmt"
	"slices"
	"testing"
)

func TestWhichWordsAreIdentifiers(t *testing.T) {
	for text, want := range map[string]string{
		"Plain words end here. Well-known ones too.":  "[]",
		"Call load_data, then Model.save.":            "[load_data Model.save]",
		"see src/main.go:12 and sumOrders":            "[src/main.go sumOrders]",
		"it took 12.5ms, at 0x7ffe12":                 "[]",
		"a.go is too short":                           "[]",
		`first\nload_data\tplain\"sumOrders\"`:        "[load_data sumOrders]",
		"x_y_z is just long enough, x_yz. is not":     "[x_y_z]",
		"Capitals count after the start: HTTPS":       "[HTTPS]",
		"a digit counts too: sha256":                  "[sha256]",
		"a folder loses its slash: src/shop/":         "[src/shop]",
		"a path keeps its start: ./run.sh /etc/hosts": "[./run.sh /etc/hosts]",
		"--dry_run": "[dry_run]",
	} {
		if got := fmt.Sprintf("%s", slices.Collect(In([]byte(text)))); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
