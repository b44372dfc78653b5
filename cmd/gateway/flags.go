package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/gateway"
	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/gateway/store"
)

// gatewayFlags are those that serve and run share.
type gatewayFlags struct {
	Threshold int           `default:"100000" help:"The most tokens that a forwarded prompt should have."`
	Target    *int          `placeholder:"N" help:"How far down a compaction aims. The default is about half the threshold."`
	Wait      time.Duration `default:"5s" help:"How long a request may wait for the fleet and the broker before the gateway cuts it with no summary."`
	DryRun    bool          `help:"Forward everything unchanged, and report what would have been saved."`

	Upstream           string `group:"Upstreams" placeholder:"URL" help:"Where all providers' requests go. A request's path is appended to it."`
	OpenAIUpstream     string `group:"Upstreams" name:"openai-upstream" placeholder:"URL" help:"Where Chat and Responses requests go. The default is OpenAI."`
	AnthropicUpstream  string `group:"Upstreams" placeholder:"URL" help:"Where Messages requests go. The default is Anthropic."`
	GeminiUpstream     string `group:"Upstreams" placeholder:"URL" help:"Where Gemini requests go. The default is Google."`
	BedrockUpstream    string `group:"Upstreams" placeholder:"URL" help:"Where Bedrock's requests go. With a bearer key it is required; a signed request goes to its signature's region."`
	VertexUpstream     string `group:"Upstreams" placeholder:"URL" help:"Where Vertex AI's requests go. The default is the host of the location in the path."`
	AzureUpstream      string `group:"Upstreams" placeholder:"URL" help:"The Azure OpenAI resource. It has no default."`
	ChatGPTUpstream    string `group:"Upstreams" name:"chatgpt-upstream" placeholder:"URL" help:"Where requests with a ChatGPT login go. The default is chatgpt.com."`
	CodeAssistUpstream string `group:"Upstreams" placeholder:"URL" help:"Where Gemini CLI's requests with a Google login go. The default is Google."`

	Policy     cli.PolicyFlags `embed:""`
	Summarizer string          `group:"Summarizer" enum:"auto,agent,fleet,none" default:"auto" help:"Whose model writes summaries. agent asks the agent's own provider with the agent's key, which is billed. auto does so unless the fleet has a model or the agent has a subscription's login. fleet and none never do."`
	LLM        cli.LLMFlags    `embed:"" group:"Summarizer"`

	NATS             cli.NATSFlags `embed:"" group:"NATS"`
	Store            string        `group:"NATS" placeholder:"DIR" help:"Without --nats, where the server inside this process keeps its streams. The default is compactd/gateway in the user's cache folder."`
	Tenant           string        `group:"NATS" default:"default" help:"The tenant of requests that have no token."`
	PrefixTTL        time.Duration `group:"NATS" default:"24h" help:"How long a compacted prefix is kept after its last use. It applies when the stream is created."`
	PrefixStorageMiB uint32        `group:"NATS" name:"prefix-storage-mib" default:"256" help:"MiB that prefixes may take, which tenants share. It applies when the stream is created."`
	Replicas         uint8         `group:"NATS" default:"1" help:"Copies of the stream of prefixes. Use 3 on a cluster."`

	MaxBodyMiB     uint16 `group:"Limits" name:"max-body-mib" default:"256" help:"The largest request that holds a prompt, also once decompressed: up to 1024. A larger one is refused as too long."`
	MaxInflightMiB uint32 `group:"Limits" name:"max-inflight-mib" default:"256" help:"The memory for requests that no provider has accepted yet. One request at a time may go beyond it. Allow the process four times as much."`
	MaxUpstreamMiB uint16 `group:"Limits" name:"max-upstream-mib" placeholder:"N" help:"The provider's limit on a body. The default is 128 MB for Anthropic, 100 for Gemini and 512 for OpenAI."`

	Log cli.LogFlags `embed:"" group:"Observability"`
}

// Validate is called by the parser.
func (f *gatewayFlags) Validate() error {
	const largestBodyMiB = 1024
	switch {
	case f.NATS.URL != "" && f.Store != "":
		return errors.New("pass --nats or --store, not both; NATS_URL counts as --nats")
	case f.NATS.URL != "" && f.LLM.Model != "":
		return errors.New("with --nats the workers write the summaries; give --llm-model to them")
	case f.Summarizer == gateway.SummarizerFleet && !f.mayHaveFleetModel():
		return fmt.Errorf("--summarizer %w", errNoFleetModel)
	case f.LLM.Model != "" && (f.Summarizer == gateway.SummarizerAgent || f.Summarizer == gateway.SummarizerNone):
		return fmt.Errorf("--summarizer %s would never use --llm-model; leave one out", f.Summarizer)
	case f.MaxBodyMiB == 0 || f.MaxBodyMiB > largestBodyMiB:
		return fmt.Errorf("--max-body-mib must be from 1 to %d", largestBodyMiB)
	case f.MaxInflightMiB == 0:
		return errors.New("--max-inflight-mib must be 1 or more")
	case f.Wait <= 0 || f.PrefixTTL < time.Second || f.PrefixStorageMiB == 0:
		return errors.New("--wait and --prefix-storage-mib must be above 0, and --prefix-ttl a second or more")
	}
	return cmp.Or(cli.CheckTarget(f.Target, f.Threshold), events.CheckName("tenant", f.Tenant))
}

var errNoFleetModel = errors.New("fleet needs --llm-model, or --nats and workers that have it")

// mayHaveFleetModel is true with --nats, since only the workers know whether they have a model.
func (f *gatewayFlags) mayHaveFleetModel() bool {
	return f.NATS.URL != "" || f.LLM.Model != ""
}

func (f *gatewayFlags) config() (gateway.Config, error) {
	config := gateway.Config{
		Threshold:        f.Threshold,
		Overhead:         f.Policy.OverheadTokens,
		Options:          f.Policy.Options(),
		Wait:             f.Wait,
		Summarizer:       f.Summarizer,
		DryRun:           f.DryRun,
		Access:           gateway.Access{Tenant: f.Tenant},
		MaxBodyBytes:     int64(f.MaxBodyMiB) << 20,
		MaxInflightBytes: int64(f.MaxInflightMiB) << 20,
		MaxUpstreamBytes: int(f.MaxUpstreamMiB) << 20,
		Store: store.Config{
			TTL:      f.PrefixTTL,
			MaxBytes: int64(f.PrefixStorageMiB) << 20,
			Replicas: int(f.Replicas),
		},
	}
	if f.Target != nil {
		config.Target = *f.Target
	}
	// A policy that workers would refuse is better refused now than at the first compaction.
	event := events.Request{
		Version: events.Version, Transcript: []byte("[]"), Threshold: f.Threshold,
		OverheadTokens: config.Overhead, Options: events.Options(config.Options),
	}
	if err := event.Validate(); err != nil {
		return config, cli.Usagef("%s", events.AsFailure(err, events.InvalidEvent).Message)
	}
	var err error
	config.Upstreams, err = f.upstreams()
	return config, err
}

func (f *gatewayFlags) upstreams() (provider.Upstreams, error) {
	upstreams, err := provider.UpstreamsByFlag(map[string]string{
		provider.OpenAI.Flag:     cmp.Or(f.OpenAIUpstream, f.Upstream),
		provider.Anthropic.Flag:  cmp.Or(f.AnthropicUpstream, f.Upstream),
		provider.Gemini.Flag:     cmp.Or(f.GeminiUpstream, f.Upstream),
		provider.Bedrock.Flag:    f.BedrockUpstream,
		provider.Vertex.Flag:     f.VertexUpstream,
		provider.Azure.Flag:      f.AzureUpstream,
		provider.ChatGPT.Flag:    f.ChatGPTUpstream,
		provider.CodeAssist.Flag: f.CodeAssistUpstream,
		provider.Unknown.Flag:    f.Upstream,
	})
	return upstreams, cli.WithCode(cli.ExitUsage, err)
}
