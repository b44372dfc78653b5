package client_test

import (
	"context"
	"fmt"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/embedded"
	"github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/worker"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// connect stands in for nats.Connect to a server with workers.
func connect() (nc *nats.Conn, done func()) {
	ctx, stop := context.WithCancel(context.Background())
	server := must(embedded.Start(ctx, embedded.Config{}))
	nc = must(server.Connect())
	w, stopped := must(worker.New(ctx, nc, worker.Config{})), make(chan error)
	go func() { stopped <- w.Run(ctx) }()
	return nc, func() {
		stop()
		must(0, <-stopped)
		nc.Close()
		must(0, server.Close())
	}
}

func ExampleClient_Compact() {
	nc, done := connect()
	defer done()

	c := must(client.New(nc))
	result := must(c.Compact(context.Background(), client.Request{
		Transcript: must(os.ReadFile("../examples/session.json")), Threshold: 5000,
	}))
	fmt.Println(result.Status)
	for _, skill := range result.Skills {
		fmt.Println(skill.Name, skill.State)
	}
	// Output:
	// pruned
	// ledger-migrations pruned
	// release-notes available
}

func ExampleResult_Splice() {
	nc, done := connect()
	defer done()
	ctx := context.Background()
	c := must(client.New(nc))
	transcript := must(os.ReadFile("../examples/session.json"))

	job := must(c.Submit(ctx, client.Request{Transcript: transcript, Threshold: 5000}))
	// The agent keeps working.
	transcript = testkit.Continue("chat", transcript, "new", testkit.Say("Written meanwhile."))
	transcript = must(must(c.Wait(ctx, job)).Splice(transcript))

	pieces := testkit.Read(transcript).Pieces
	fmt.Println(pieces[len(pieces)-1].Text)
	// Output: Written meanwhile.
}
