// Command agent is a toy agent loop that compacts in the background and splices the result in.
//
// Start "worker --embedded" first, or set NATS_URL.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/client"
)

const threshold = 8000

type message = map[string]any

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	nc, err := nats.Connect(cmp.Or(os.Getenv("NATS_URL"), nats.DefaultURL))
	if err != nil {
		return err
	}
	defer nc.Close()
	compactor, err := client.New(nc)
	if err != nil {
		return err
	}

	history := []message{{"role": "user", "content": "Read every log, and tell me what went wrong."}}
	var compacting chan *client.Result
	for turn := range 40 {
		history = append(history, step(turn)...)
		body, err := json.Marshal(history)
		if err != nil {
			return err
		}
		// A real agent would use the prompt size that its provider reports.
		if promptTokens := len(body) / 4; compacting == nil && promptTokens > threshold {
			compacting = make(chan *client.Result, 1)
			request := client.Request{Transcript: body, Threshold: threshold, ReportedTokens: promptTokens}
			go compact(compactor, request, compacting)
			continue
		}
		select {
		case result := <-compacting:
			compacting = nil
			if result == nil {
				continue
			}
			meanwhile := len(history) - result.Covers.Messages
			if history, err = splice(result, body); err != nil {
				return err
			}
			fmt.Printf("turn %d: %s, %d → %d tokens; kept %d newer messages\n",
				turn, result.Status, result.TokensBefore, result.TokensAfter, meanwhile)
		default:
		}
	}
	return nil
}

// compact sends nil on a failure: the agent still has its whole history, and can try again.
func compact(compactor *client.Client, request client.Request, done chan<- *client.Result) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	result, err := compactor.Compact(ctx, request)
	if err != nil {
		log.Print(err)
		result = nil
	}
	done <- result
}

func splice(result *client.Result, current []byte) (history []message, err error) {
	joined, err := result.Splice(current)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(joined, &history)
	return history, err
}

// step stands in for a model that asks for a tool, and for the tool.
func step(turn int) []message {
	time.Sleep(50 * time.Millisecond)
	id := fmt.Sprint("call_", turn)
	path := fmt.Sprintf("logs/day-%d.txt", turn)
	call := message{
		"id":       id,
		"type":     "function",
		"function": message{"name": "read_file", "arguments": `{"path":"` + path + `"}`},
	}
	return []message{
		{"role": "assistant", "tool_calls": []message{call}},
		{"role": "tool", "tool_call_id": id, "content": strings.Repeat(path+": all is well\n", 100)},
	}
}
