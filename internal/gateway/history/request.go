// Package history puts a compacted prefix in the place of the messages that it stands for. It does no I/O.
//
// A turn, here, is one row of the message list after the system prompt. The system prompt,
// the tools and the cache marks are never part of a prefix: the current request supplies them.
package history

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/recall"
	"github.com/compactd/compactd/internal/transcript"
)

// Request is an agent's request, with its whole history. It never changes.
type Request struct {
	// Body is the request as the agent sent it, and Model the one that the body or the path names, if one does.
	Body  []byte
	Model string
	// Fixed is the estimate for the system prompt and the tools.
	Fixed int
	// Options is the policy, as far as the agent has the tools for it. A handoff must not name a tool that it lacks.
	Options events.Options

	t *transcript.Transcript
	// turns are the rows after the system prompt.
	turns []*transcript.Row
	keys  keys
	// lasting counts the turns that the next request is sure to repeat.
	lasting int
	origin  Origin

	// Few requests need to be analysed, so session and history do that when they are first called.
	analysing sync.Mutex
	session   func() *analysis.Session
	history   func() recall.History
}

// Origin is what is known of a request apart from its body.
type Origin struct {
	Format transcript.Format
	// Model is the one that the path names, if it does.
	Model   string
	Options events.Options
	// Seed goes into every key, which keeps tenants and settings apart.
	Seed []byte
	// Credential identifies the caller. It is nil if nothing does.
	Credential []byte
	Memory     *Memory
}

// Read parses a request body.
func Read(body []byte, origin Origin) (*Request, error) {
	t, err := transcript.ParseAnySize(body, origin.Format)
	if err != nil {
		return nil, err
	}
	t.AssumeModel(origin.Model)
	turns := t.Rows[t.PromptRows():]
	if len(turns) == 0 {
		return nil, errors.New("the request has only a system prompt")
	}
	var omit omissions
	if origin.Credential != nil { // callers with none cannot be told apart
		omit = omissions{itemIDs: t.Traits().DropsItemIDs, resultBytes: lastingResultBytes(t)}
	}
	hashes := origin.Memory.read(t, omit, fmt.Sprintf("%q", []any{origin.Seed, origin.Credential, t.Format, t.Model()}))
	r := &Request{origin: origin, Body: body, t: t, Options: origin.Options, turns: turns, lasting: lastingTurns(turns)}
	r.Fixed = t.PromptTokens()
	r.Model = cmp.Or(t.Setting("model").Text(), origin.Model)
	r.session = sync.OnceValue(func() *analysis.Session { return r.analyse(t) })
	r.history = sync.OnceValue(func() recall.History { return recall.HistoryOf(r.session()) })
	// A prefix names the tool to search with, so it must not match once the agent has lost that tool.
	tools := toolsOf(t)
	r.Options.Archive = r.Options.Archive && tools.readsArchive
	if !r.Options.Archive {
		r.Options.RecallTool, r.Options.ShellTool = tools.recall, tools.shell
	}
	seed := fmt.Append(slices.Clone(origin.Seed), r.Options.RecallTool, r.Options.ShellTool)
	if r.Options.Archive {
		// Such a prefix also names an archive, which holds the caller's system prompt.
		seed = slices.Concat(seed, []byte(agents.RecallTool), origin.Credential)
	}
	owner := origin.Credential
	if owner == nil {
		// A summary may repeat the system prompt, so with no credential it is for those who have the same one.
		owner = fmt.Append(nil, t.Fingerprint(t.PromptRows()))
	}
	r.keys = keysOf(hashes, seed, owner)
	return r, nil
}

// lastingResultBytes is how much of each result the agent is sure to send again, or 0 if all of it.
func lastingResultBytes(t *transcript.Transcript) int {
	first := slices.IndexFunc(t.Blocks, func(b *transcript.Block) bool { return b.IsText(transcript.RoleUser) })
	if first < 0 {
		return 0
	}
	return agents.LastingResultBytes(t.Blocks[first].Escaped())
}

// lastingTurns leaves out a last turn that may be a note for this request alone, such as the time of day.
// A prefix that covered it would never match again.
func lastingTurns(turns []*transcript.Row) int {
	const longestNote = 1000 // tokens
	last := len(turns) - 1
	isNote := last > 0 && turns[last-1].Role != transcript.RoleAssistant &&
		turns[last].Role != transcript.RoleAssistant && !turns[last].Answers() && turns[last].Tokens() <= longestNote
	if isNote {
		return last
	}
	return len(turns)
}

// Turns counts the request's turns that a prefix can cover.
func (r *Request) Turns() int { return r.lasting }

// Key identifies the first so many turns. What is made from a prefix
// that has a private key needs a private key too, which the caller can ask for.
func (r *Request) Key(turns int, private bool) string {
	if private || turns > r.keys.public {
		return r.keys.privateKey(turns)
	}
	return r.keys.publicKey(turns)
}

// Matches reports whether the request may use what is stored under a key for so many turns.
func (r *Request) Matches(turns int, key string) bool {
	return turns >= 1 && turns <= r.lasting && (key == r.keys.publicKey(turns) || key == r.keys.privateKey(turns))
}

// IsPrivate reports whether a key that matches is bound to the caller's credential.
func (r *Request) IsPrivate(turns int, key string) bool {
	return turns > 0 && key != r.keys.publicKey(turns)
}

// Conversation is the same for all requests that share the model's first answer and what led to it.
// It only narrows a search: a prefix applies if its own key matches.
func (r *Request) Conversation() string { return r.shortKey(r.firstAnswer() + 1) }

// Opening is what [Request.Conversation] was for the conversation's first request, which had no answer yet.
func (r *Request) Opening() string { return r.shortKey(r.firstAnswer()) }

func (r *Request) shortKey(turns int) string {
	const keyBytes = 16
	return r.keys.publicKey(min(max(turns, 1), len(r.turns)))[:2*keyBytes]
}

func (r *Request) firstAnswer() int {
	at := slices.IndexFunc(r.turns, func(row *transcript.Row) bool { return row.Role == transcript.RoleAssistant })
	if at < 0 {
		return len(r.turns)
	}
	return at
}

// Tokens is the estimate for the request as the agent sent it.
func (r *Request) Tokens() int { return r.t.Tokens() }

// MustRepeat reports whether the request takes up an earlier one, whose prompt the provider expects to see again.
func (r *Request) MustRepeat() bool {
	return !r.t.Setting("fallback_credit_token").IsBlank() || !r.t.Setting("resumption").Get("token").IsBlank()
}

func tokensOf(rows []*transcript.Row) int {
	total := 0
	for _, row := range rows {
		total += row.Tokens()
	}
	return total
}
