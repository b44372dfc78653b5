package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/gateway"
	"github.com/compactd/compactd/internal/gateway/viewer"
	"github.com/compactd/compactd/internal/monitor"
)

type serveCommand struct {
	Gateway gatewayFlags `embed:""`

	Listen       string        `group:"Access" env:"COMPACTD_GATEWAY_LISTEN" default:"127.0.0.1:8471" placeholder:"HOST:PORT" help:"Where agents connect. Any address but loopback needs --tokens or --trust-network."`
	Tokens       string        `group:"Access" placeholder:"FILE" help:"A file with a tenant and a token on each line. Every request then needs a token, which decides its tenant."`
	TLSCert      string        `group:"Access" name:"tls-cert" placeholder:"FILE" help:"Serve agents over TLS with this PEM certificate."`
	TLSKey       string        `group:"Access" name:"tls-key" placeholder:"FILE" help:"That certificate's key."`
	Rules        string        `name:"policy" placeholder:"FILE" help:"A TOML file that sets the threshold, the summarizer and the share of sessions by tenant and by model."`
	TrustNetwork bool          `group:"Access" help:"Admit anyone who can reach the address, with no token."`
	AllowHosts   []string      `group:"Access" placeholder:"NAME" help:"Public host names of this gateway. Without a token, a GET to any other public name is refused, since a web page could own that name."`
	AllowHeaders []string      `group:"Access" enum:"threshold,tenant" placeholder:"NAME" help:"What a request may set by header: threshold, tenant, or both."`
	ShowText     bool          `group:"Access" help:"Keep recent sessions' text in memory, and show each tenant its own at /_token/TOKEN/_page/. It needs --tokens."`
	SignAWS      bool          `group:"Access" name:"sign-aws" help:"Sign SigV4 requests to Bedrock again with this process's own AWS credentials, for callers with a token."`
	Drain        time.Duration `group:"Limits" default:"10m" help:"How long open requests and streams may finish after SIGTERM."`
	HTTP         string        `name:"http" group:"Observability" default:"${default_http}" placeholder:"HOST:PORT" help:"Where /healthz, /readyz, /metrics and the page of sessions listen. If the default is taken, a free port is used and logged."`
}

// Run serves until ctx ends.
func (c *serveCommand) Run(ctx context.Context, streams cli.Streams) (err error) {
	config, err := c.Gateway.config()
	if err != nil {
		return err
	}
	if err := c.setAccess(&config.Access); err != nil {
		return err
	}
	if config.AWS, err = c.awsCredentials(ctx); err != nil {
		return err
	}
	if c.ShowText && c.Tokens == "" {
		return cli.Usagef("--show-text needs --tokens, since only a token says whose text may be shown")
	}
	if c.ShowText {
		config.Viewer = viewer.New()
	}
	if c.Rules != "" {
		if config.Policy, err = c.readPolicy(); err != nil {
			return cli.Usagef("--policy %s: %w", c.Rules, err)
		}
	}
	cert := &certificate{file: c.TLSCert, keyFile: c.TLSKey}
	listener, address, err := c.listen(cert)
	if err != nil {
		return err
	}
	s := &service{log: c.Gateway.Log.Logger(streams.Err, slog.LevelInfo)}
	defer func() { err = errors.Join(err, s.stop(c.Drain)) }()
	if err := s.start(ctx, &c.Gateway, config, listener, c.HTTP); err != nil {
		return errors.Join(err, listener.Close())
	}
	hangups()
	for _, setting := range c.watched(s.gateway, cert) {
		if setting.paths[0] != "" {
			go setting.watch(ctx, s.log, hangups())
		}
	}
	s.log.Info("gateway ready", "url", address, "page", s.page,
		"threshold", config.Threshold, "dry_run", config.DryRun, "version", cli.Version())
	select {
	case err := <-s.failed:
		return err
	case <-ctx.Done():
		s.log.Info("gateway stopping", "totals", savings(s.gateway.Sessions.Totals(), config.DryRun))
		return nil
	}
}

// listen also returns the gateway's URL.
func (c *serveCommand) listen(cert *certificate) (net.Listener, string, error) {
	if c.TLSCert != "" || c.TLSKey != "" {
		if err := cert.load(); err != nil {
			return nil, "", cli.Usagef("--tls-cert and --tls-key: %w", err)
		}
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return nil, "", fmt.Errorf("--listen: %w", err)
	}
	if c.TLSCert == "" {
		return listener, "http://" + listener.Addr().String(), nil
	}
	return tls.NewListener(listener, cert.config()), "https://" + listener.Addr().String(), nil
}

func (c *serveCommand) watched(g *gateway.Gateway, cert *certificate) []watched {
	loadTokens := func() error {
		tokens, err := readTokens(c.Tokens)
		g.SetTokens(tokens)
		return err
	}
	loadPolicy := func() error {
		rules, err := c.readPolicy()
		if err == nil {
			g.SetPolicy(rules)
		}
		return err
	}
	return []watched{
		{"--tokens", []string{c.Tokens}, loadTokens},
		{"--policy", []string{c.Rules}, loadPolicy},
		{"--tls-cert", []string{c.TLSCert, c.TLSKey}, cert.load},
	}
}

func (c *serveCommand) setAccess(access *gateway.Access) (err error) {
	if !gateway.IsLoopback(c.Listen) && c.Tokens == "" && !c.TrustNetwork {
		return cli.Usagef("--listen %s is not a loopback address; pass --tokens FILE, "+
			"or --trust-network if anyone who can reach it may use it", c.Listen)
	}
	access.TrustNetwork = c.TrustNetwork
	access.Hosts = c.AllowHosts
	access.AllowThreshold = slices.Contains(c.AllowHeaders, "threshold")
	access.AllowTenant = slices.Contains(c.AllowHeaders, "tenant")
	if c.Tokens != "" {
		if access.Tokens, err = readTokens(c.Tokens); err != nil {
			return cli.Usagef("--tokens %s: %w", c.Tokens, err)
		}
	}
	return nil
}

// awsCredentials finds them where AWS's own tools do, and fails now if there are none.
func (c *serveCommand) awsCredentials(ctx context.Context) (aws.CredentialsProvider, error) {
	if !c.SignAWS {
		return nil, nil
	}
	if c.Tokens == "" {
		return nil, cli.Usagef("--sign-aws needs --tokens, or anyone could spend the gateway's AWS account")
	}
	settings, err := awsconfig.LoadDefaultConfig(ctx)
	if err == nil {
		_, err = settings.Credentials.Retrieve(ctx)
	}
	if err != nil {
		return nil, cli.Usagef("--sign-aws found no AWS credentials: %w", err)
	}
	return settings.Credentials, nil
}

type probeCommand struct {
	HTTP string `name:"http" default:"${default_http}" placeholder:"HOST:PORT" help:"The gateway's monitoring address."`
}

// Run is for images that have no curl.
func (c *probeCommand) Run(ctx context.Context) error { return monitor.Probe(ctx, c.HTTP) }
