package gateway

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/internal/gateway/room"
	. "github.com/compactd/compactd/internal/testkit"
)

// pipes is a listener whose connections are in memory, so that a fake clock can run past their deadlines.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, isOpen := <-p; isOpen {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }

func (p pipes) dial(t *testing.T) net.Conn {
	near, far := net.Pipe()
	t.Cleanup(func() { _ = near.Close() })
	p <- far
	return near
}

// onFakeClock runs a gateway with no broker. The test plays both the agents and the provider, byte by byte.
func onFakeClock(t *testing.T, test func(t *testing.T, g *replica, gateway, provider pipes)) {
	t.Parallel()
	g := newScene(t).gateway(Config{})
	g.nc.Close()
	synctest.Test(t, func(t *testing.T) {
		gateway, provider := make(pipes), make(pipes, 1)
		g.room = room.New(g.config.MaxInflightBytes)
		g.transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
			return provider.dial(t), nil
		}
		server := &http.Server{Handler: g.Gateway}
		go func() { _ = server.Serve(gateway) }() // it ends with an error when it is closed
		defer time.Sleep(time.Second)             // a server lingers on a connection whose request it has not read
		defer func() { Must(t, server.Close()) }()
		test(t, g, gateway, provider)
	})
}

func declare(t *testing.T, gateway pipes, size int, start []byte) net.Conn {
	t.Helper()
	conn := gateway.dial(t)
	const head = "POST /v1/messages HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s"
	_, err := fmt.Fprintf(conn, head, size, start)
	Must(t, err)
	return conn
}

func sendShort(t *testing.T, gateway pipes) net.Conn {
	return declare(t, gateway, len(short("anthropic")), short("anthropic"))
}

const firstDelta = `data: {"type":"content_block_delta"}` + "\n\n"

// openStream returns the provider's and the agent's ends of a stream whose first event has been relayed.
func openStream(t *testing.T, gateway, provider pipes) (net.Conn, io.Reader) {
	t.Helper()
	agent := sendShort(t, gateway)
	conn := <-provider
	request, err := http.ReadRequest(bufio.NewReader(conn))
	Must(t, err)
	_, err = io.Copy(io.Discard, request.Body)
	Must(t, err)
	_, err = io.WriteString(conn, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n"+firstDelta)
	Must(t, err)
	response, err := http.ReadResponse(bufio.NewReader(agent), nil) //nolint:bodyclose // its pipe closes with the test
	Must(t, err)
	_, err = io.ReadFull(response.Body, make([]byte, len(firstDelta)))
	Must(t, err)
	synctest.Wait()
	return conn, response.Body
}

func answerOn(t *testing.T, conn net.Conn) (status int, body string) {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Must(t, err)
	return response.StatusCode, string(text)
}

func TestUploadsThatSendNothingHoldAlmostNothingAndNotForLong(t *testing.T) {
	onFakeClock(t, func(t *testing.T, g *replica, gateway, _ pipes) {
		var uploads []net.Conn
		for range 4 {
			uploads = append(uploads, declare(t, gateway, 64<<20, nil))
		}
		synctest.Wait()
		Equal(t, "held", g.room.Held(), 4*32<<10)
		started := time.Now()
		for _, upload := range uploads {
			status, _ := answerOn(t, upload)
			Equal(t, "status", status, http.StatusBadRequest)
		}
		Equal(t, "the wait", time.Since(started), stallTimeout)
		Equal(t, "held afterwards", g.room.Held(), 0)
	})
}

func TestAnUploadThatTricklesIsEnded(t *testing.T) {
	onFakeClock(t, func(t *testing.T, g *replica, gateway, _ pipes) {
		upload := declare(t, gateway, 64<<20, nil)
		for range uploadTimeout / (stallTimeout - time.Second) {
			time.Sleep(stallTimeout - time.Second)
			_, err := io.WriteString(upload, " ")
			Must(t, err)
		}
		time.Sleep(stallTimeout / 2)
		Equal(t, "held", g.room.Held(), 0)
	})
}

func TestAProviderThatNeverReadsTheRequestIsGivenUp(t *testing.T) {
	onFakeClock(t, func(t *testing.T, g *replica, gateway, _ pipes) {
		started := time.Now()
		status, body := answerOn(t, sendShort(t, gateway))
		Equal(t, "status", status, http.StatusBadGateway)
		Has(t, body, "silent")
		Equal(t, "the wait", time.Since(started), providerSilence)
		Equal(t, "held", g.room.Held(), 0)
	})
}

func TestAnOpenStreamHoldsNoRoomAndEndsWhenItsProviderFallsSilent(t *testing.T) {
	onFakeClock(t, func(t *testing.T, g *replica, gateway, provider pipes) {
		_, agent := openStream(t, gateway, provider)
		Equal(t, "held", g.room.Held(), 0)
		started := time.Now()
		_, err := io.ReadAll(agent)
		Equal(t, "the agent sees that it is not whole", err, io.ErrUnexpectedEOF)
		Equal(t, "the wait", time.Since(started), providerSilence)
	})
}

func TestAStreamThatEndsAfterALongPauseEndsWell(t *testing.T) {
	onFakeClock(t, func(t *testing.T, _ *replica, gateway, provider pipes) {
		stream, agent := openStream(t, gateway, provider)
		time.AfterFunc(2*agentSilence, func() { _ = stream.Close() })
		_, err := io.ReadAll(agent)
		Must(t, err)
	})
}

func TestAnAgentThatDoesNotReadLosesItsStream(t *testing.T) {
	onFakeClock(t, func(t *testing.T, _ *replica, gateway, provider pipes) {
		stream, _ := openStream(t, gateway, provider)
		started := time.Now()
		_, err := io.WriteString(stream, strings.Repeat(firstDelta, 10_000))
		Equal(t, "the provider's connection", err, io.ErrClosedPipe)
		Equal(t, "the wait", time.Since(started), agentSilence)
	})
}

// hungBroker greets a client, and then answers nothing but its pings.
type hungBroker struct{}

func (hungBroker) InProcessConn() (net.Conn, error) {
	near, far := net.Pipe()
	go func() {
		// The client sees any failure.
		_, _ = io.WriteString(far, `INFO {"max_payload":1048576,"headers":true,"proto":1}`+"\r\n")
		for lines := bufio.NewScanner(far); lines.Scan(); {
			if lines.Text() == "PING" {
				_, _ = io.WriteString(far, "PONG\r\n")
			}
		}
	}()
	return near, nil
}

func TestWithAHungBrokerAllOfARequestsWaitsShareOneLimit(t *testing.T) {
	t.Parallel()
	upstream := newUpstream(t)
	for _, wait := range []time.Duration{2 * time.Second, 5 * time.Second, 20 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			nc, err := nats.Connect("", nats.InProcessServer(hungBroker{}))
			Must(t, err)
			defer nc.Close()
			g, err := New(nc, Config{Threshold: threshold, Wait: wait, Upstreams: allAt(upstream.url)})
			Must(t, err)
			defer g.Close()
			provider := make(pipes)
			server := &http.Server{Handler: upstream}
			go func() { _ = server.Serve(provider) }() // it ends with an error when it is closed
			defer func() { Must(t, server.Close()) }()
			g.transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
				return provider.dial(t), nil
			}

			body, cuts := long("chat"), 0
			for i := range 25 {
				started, got := time.Now(), httptest.NewRecorder()
				g.ServeHTTP(got, httptest.NewRequest(http.MethodPost, upstream.url.String()+pathOf("chat"),
					bytes.NewReader(body)))
				Equal(t, "status", got.Code, http.StatusOK)
				if delay := time.Since(started); delay > wait {
					t.Errorf("request %d took %s, with a limit of %s", i, delay, wait)
				}
				if got.Header().Get(headerStatus) == statusCompacted {
					cuts++
				}
				body = grow("chat", body, fmt.Sprint("n", i), 1, work)
				time.Sleep(3 * time.Second)
			}
			Equal(t, "there were cuts", cuts > 1, true)
		})
	}
}
