package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"time"

	"github.com/nats-io/nats.go"
)

// NATSFlags say which server to use.
type NATSFlags struct {
	URL string `name:"nats" env:"COMPACTD_NATS,NATS_URL" placeholder:"URL" help:"The NATS server, or several with commas between them."`
}

var userInfo = regexp.MustCompile(`(^|//|,)[^/,]*@`)

// Address is the URL without any credentials in it.
func (f *NATSFlags) Address() string { return userInfo.ReplaceAllString(f.URL, "$1") }

// Connect returns a connection that reconnects for as long as the process lives.
func (f *NATSFlags) Connect(name string, log *slog.Logger) (*nats.Conn, error) {
	options := []nats.Option{
		nats.Name(name), nats.MaxReconnects(-1), nats.ReconnectWait(500 * time.Millisecond), nats.PingInterval(10 * time.Second),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warn("lost the connection to NATS; reconnecting", "error", err)
			}
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if !errors.Is(err, nats.ErrPermissionViolation) { // the refused operation reports that itself
				log.Warn("NATS reported an error", "error", err)
			}
		}),
	}
	nc, err := nats.Connect(f.URL, options...)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to NATS at %s: %s", f.Address(), userInfo.ReplaceAllString(err.Error(), "$1"))
	}
	return nc, nil
}
