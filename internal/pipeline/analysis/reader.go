package analysis

import (
	"bytes"
	"slices"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// reader builds a session in one pass over the blocks.
type reader struct {
	session *Session
	skills  skillReader
	todos   todoReplay
	// sawHandoff is true once an earlier handoff or summary has been read.
	sawHandoff bool
}

func newReader(s *Session) *reader {
	return &reader{session: s, skills: newSkillReader(s)}
}

func (r *reader) read(b *transcript.Block) {
	switch {
	case b.Kind == transcript.Call:
		r.readCall(b)
	case b.Kind == transcript.Result:
		r.readResult(b)
	case b.IsText(transcript.RoleSystem):
		r.readSystemText(b)
	case b.IsText(transcript.RoleAssistant):
		r.readAssistantText(b)
	case b.IsText(transcript.RoleUser):
		r.readUserText(b)
	case b.Kind == transcript.Media && b.Row.Role == transcript.RoleUser:
		r.readAttachment(b)
	}
}

func (r *reader) readCall(b *transcript.Block) {
	s := r.session
	args := rawjson.Trim(s.Text(b))
	c := &Call{Block: b, Use: toolcall.Describe(b.Tool, args), Index: len(s.Calls)}
	if c.Effect == toolcall.Read {
		c.ArgumentsHash = hashArguments(b.Tool, args)
	}
	s.Calls = append(s.Calls, c)
	s.meanings[b.Index].Call = c
	r.skills.readCall(c, args)
	if c.Effect == toolcall.Plan {
		r.todos.readCall(b, args)
	}
}

func (r *reader) readResult(b *transcript.Block) {
	s := r.session
	meaning := &s.meanings[b.Index]
	meaning.Class = Output
	if b.Pair != nil {
		meaning.Call = s.Of(b.Pair).Call
	}
	switch {
	case meaning.Call == nil:
	case r.skills.readResult(b):
	case meaning.Call.Effect == toolcall.Ask && !b.Failed, agents.QuotesUser(b.Escaped()):
		meaning.Class = UserAnswer
		s.Said = append(s.Said, b)
	case slices.Contains(s.Options.KeepTools, b.Pair.Tool):
		meaning.Class = KeptOutput
	}
	if meaning.Class == Output && isStub(s, b) {
		meaning.Class = Stub
	}
}

func isStub(s *Session, b *transcript.Block) bool {
	const maxStubTokens = 600
	if b.Tokens() > maxStubTokens || !bytes.Contains(b.Escaped(), []byte(notes.StubPrefix)) {
		return false
	}
	_, ok := notes.ReadStub(s.Text(b))
	return ok
}
