package history_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/gateway/history"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

// learntOf is everything that a request's remembered rows go into.
func learntOf(r *history.Request) string {
	keys := []string{r.Conversation()}
	for turns := 1; turns <= r.Turns(); turns++ {
		keys = append(keys, r.Key(turns, false), r.Key(turns, true))
	}
	return fmt.Sprint(r.Tokens(), r.Fixed, r.Pace(), r.Join(history.Prefix{}).Size, r.Trail(r.Turns()), keys)
}

func TestRememberedRowsGiveExactlyWhatAColdReadDoes(t *testing.T) {
	t.Parallel()
	image := strings.Repeat("QUJD", 2000)
	for _, format := range Formats() {
		random := rand.New(rand.NewPCG(1, 2))
		memory := history.NewMemory()
		steps := []Step{System("Be brief."), User("Go.")}
		for i := range 300 {
			text := Prose(fmt.Sprint(i), 1+random.IntN(40))
			shot := Calling("screenshot", text)
			shot.Image = image
			news := []Step{
				User(text), Say(text), Say(text).Thinking(text), Tool("read", text, "path", text).Thinking(text),
				Do(shot, Calling("bash", text)), {Role: User("").Role, Text: text, Image: image},
			}
			switch step, at := news[random.IntN(len(news))], 2+random.IntN(len(steps)-1); random.IntN(12) {
			case 0:
				steps = append(steps[:at], step) // a rewind
			case 1:
				steps[at-1] = step // an edit
			case 2:
				steps[0] = System(text)
			default:
				steps = append(steps, step)
			}
			body := Render(format, steps)
			origin := history.Origin{
				Memory:     history.NewMemory(),
				Format:     transcript.Format(format),
				Credential: []byte("key"),
			}
			switch random.IntN(12) {
			case 0:
				origin.Credential = nil
			case 1:
				body = bytes.Replace(body, []byte(`"model":"`), []byte(`"model":"claude-opus-4-7-`), 1)
			}
			cold, err := history.Read(body, origin)
			Must(t, err)
			origin.Memory = memory
			warm, err := history.Read(body, origin)
			Must(t, err)
			if learntOf(warm) != learntOf(cold) {
				t.Fatalf("%s, request %d:\n%.200s\nwant\n%.200s", format, i, learntOf(warm), learntOf(cold))
			}
		}
	}
}
