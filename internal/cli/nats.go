package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/nats-io/nats.go"
)

const reconnectWait = 500 * time.Millisecond

// NATSFlags say which server to use, and how. They have the names and variables of the nats command's.
type NATSFlags struct {
	URL         string `name:"nats" env:"COMPACTD_NATS,NATS_URL" placeholder:"URL" help:"The NATS server, or several with commas between them."`
	User        string `env:"COMPACTD_USER,NATS_USER" help:"The user, or a token if there is no password."`
	Password    string `env:"COMPACTD_PASSWORD,NATS_PASSWORD" help:"The password. Prefer the variable, which ps does not show."`
	Token       string `env:"COMPACTD_TOKEN,NATS_TOKEN" help:"The token."`
	Creds       string `env:"COMPACTD_CREDS,NATS_CREDS" placeholder:"FILE" help:"A credentials file."`
	NKey        string `name:"nkey" env:"COMPACTD_NKEY,NATS_NKEY" placeholder:"FILE" help:"An NKey seed file."`
	TLSCert     string `name:"tlscert" env:"COMPACTD_TLSCERT,NATS_CERT" placeholder:"FILE" and:"tls" help:"The TLS client certificate."`
	TLSKey      string `name:"tlskey" env:"COMPACTD_TLSKEY,NATS_KEY" placeholder:"FILE" and:"tls" help:"Its private key."`
	TLSCA       string `name:"tlsca" env:"COMPACTD_TLSCA,NATS_CA" placeholder:"FILE" help:"The authority that signed the server's certificate."`
	TLSFirst    bool   `name:"tlsfirst" help:"Start TLS before the server's greeting."`
	InboxPrefix string `placeholder:"PREFIX" help:"The prefix of reply subjects."`
}

// ConnectWhenUp is [NATSFlags.Connect] that waits, until ctx ends, for a server that is not up yet.
// What waiting cannot mend, such as a wrong password or a malformed URL, fails at once.
func (f *NATSFlags) ConnectWhenUp(ctx context.Context, name string, log *slog.Logger) (*nats.Conn, error) {
	const logEvery = 30 * time.Second
	var logged time.Time
	connect := func() (*nats.Conn, error) {
		nc, err := f.Connect(name, log)
		if !isDown(err) {
			err = backoff.Permanent(err)
		}
		return nc, err
	}
	pauses := backoff.WithContext(backoff.NewConstantBackOff(reconnectWait), ctx)
	return backoff.RetryNotifyWithData(connect, pauses, func(err error, _ time.Duration) {
		if time.Since(logged) >= logEvery {
			log.Warn("waiting for NATS", "error", err)
			logged = time.Now()
		}
	})
}

// isDown reports whether connecting failed because no server answered, as opposed to one refusing us.
func isDown(err error) bool {
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		_, badAddress := errors.AsType[*net.AddrError](err)
		return !badAddress && slices.Contains([]string{"dial", "read", "write"}, failed.Op)
	}
	// A proxy in front of an absent server accepts the connection and then closes it.
	return errors.Is(err, nats.ErrNoServers) || errors.Is(err, io.EOF) || errors.Is(err, nats.ErrTimeout)
}

// withoutAddress drops the host and port from a network error. A comma in a password
// splits the URL in two, so what was dialled may be a part of the password.
func withoutAddress(err error) error {
	failed, ok := errors.AsType[*net.OpError](err)
	if !ok {
		return err
	}
	cause := failed.Err
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		cause = errors.New(lookup.Err)
	}
	if address, ok := errors.AsType[*net.AddrError](err); ok {
		cause = &net.AddrError{Err: address.Err}
	}
	return &net.OpError{Op: failed.Op, Net: failed.Net, Err: cause}
}

// Connect returns a connection that reconnects for as long as the process lives.
func (f *NATSFlags) Connect(name string, log *slog.Logger, more ...nats.Option) (*nats.Conn, error) {
	if !wellFormed(f.URL) {
		return nil, errMalformedURL
	}
	options := []nats.Option{
		nats.Name(name),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(reconnectWait),
		nats.PingInterval(10 * time.Second),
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
	security, err := f.security()
	if err != nil {
		return nil, WithCode(ExitUsage, err)
	}
	nc, err := nats.Connect(f.URL, slices.Concat(options, security, more)...)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to NATS at %s: %w", f.Address(), withoutAddress(err))
	}
	return nc, nil
}

func (f *NATSFlags) security() (options []nats.Option, err error) {
	add := func(wanted bool, option nats.Option) {
		if wanted {
			options = append(options, option)
		}
	}
	token := f.Token
	if f.Password == "" {
		token = cmp.Or(token, f.User)
	}
	add(f.Password != "", nats.UserInfo(f.User, f.Password))
	add(token != "", nats.Token(token))
	add(f.Creds != "", nats.UserCredentials(f.Creds))
	add(f.TLSCert != "", nats.ClientCert(f.TLSCert, f.TLSKey))
	add(f.TLSCA != "", nats.RootCAs(f.TLSCA))
	add(f.TLSFirst, nats.TLSHandshakeFirst())
	add(f.InboxPrefix != "", nats.CustomInboxPrefix(f.InboxPrefix))
	if f.NKey != "" {
		var nkey nats.Option
		nkey, err = nats.NkeyOptionFromSeed(f.NKey)
		add(err == nil, nkey)
	}
	return options, err
}
