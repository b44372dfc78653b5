package cli

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"time"

	"github.com/nats-io/nats.go"
)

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

var userInfo = regexp.MustCompile(`(^|//|,)[^/,]*@`)

// Address is the URL without any credentials in it.
func (f *NATSFlags) Address() string { return userInfo.ReplaceAllString(f.URL, "$1") }

// Connect returns a connection that reconnects for as long as the process lives.
func (f *NATSFlags) Connect(name string, log *slog.Logger) (*nats.Conn, error) {
	options := []nats.Option{
		nats.Name(name),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(500 * time.Millisecond),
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
	nc, err := nats.Connect(f.URL, append(options, security...)...)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to NATS at %s: %s",
			f.Address(), userInfo.ReplaceAllString(err.Error(), "$1"))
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
