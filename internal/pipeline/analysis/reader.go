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
	session  *Session
	skills   skillReader
	todos    todoReplay
	reads    shownFiles
	passages []Passage
	// handoffs are the earlier handoffs and summaries that have been read.
	handoffs []notes.Handoff
	known    known
	// texts is what [liftAll] has read.
	texts map[int]*lifted
	// resultHeader is the last text that only announced a tool's result, whose output is the next block.
	resultHeader *transcript.Block
	// systemTopics holds the newest system message on each topic.
	systemTopics map[string]*transcript.Block
	// systemCopies are the system messages among the turns, oldest first.
	systemCopies []injected
	// captions marks the texts that only introduce a tool's image.
	captions  map[*transcript.Block]bool
	threshold int
}

func (r *reader) read(b *transcript.Block) {
	switch {
	case b.Superseded:
		r.session.meanings[b.Index].Outdated = true
	case r.captions[b]:
		r.session.meanings[b.Index].Class = Output
	case b.Kind == transcript.Call:
		r.readCall(b)
	case b.Kind == transcript.Result:
		r.readResult(b)
	case b.Kind == transcript.Opaque:
		r.readProviderCall(b)
	case b.IsText(transcript.RoleSystem):
		r.readSystemText(b)
	case b.IsText(transcript.RoleAssistant), b.IsText(transcript.RoleUser):
		r.readText(b)
	}
	if row := b.Row; row.Role == transcript.RoleUser && b == row.Blocks[len(row.Blocks)-1] {
		r.readMedia(row)
	}
}

func (r *reader) addCall(b *transcript.Block, tool string, args rawjson.Value) *Call {
	s := r.session
	c := &Call{Block: b, Tool: tool, Use: r.known.describe(b, tool, args), Index: len(s.Calls)}
	s.Calls = append(s.Calls, c)
	s.meanings[b.Index].Call = c
	return c
}

func (r *reader) readCall(b *transcript.Block) {
	args := rawjson.Trim(r.session.Text(b))
	c := r.addCall(b, b.Tool, args)
	if c.Effect == toolcall.Read {
		c.ArgumentsHash = hashArguments(b.Tool, args)
	}
	r.skills.readCall(c, args)
	r.todos.readCall(c, args)
}

// readProviderCall reads a tool that the provider ran itself, so that the log has it too.
func (r *reader) readProviderCall(b *transcript.Block) {
	call, found := b.ProviderCall()
	if !found {
		return
	}
	c := r.addCall(b, call.Tool, call.Args)
	if b.Pair != nil {
		r.session.meanings[b.Pair.Index].Call = c
	}
}

func (r *reader) readResult(b *transcript.Block) {
	s := r.session
	meaning := &s.meanings[b.Index]
	meaning.Class = Output
	if b.Pair != nil {
		meaning.Call = s.Of(b.Pair).Call
	}
	call := meaning.Call
	if call != nil && !b.Failed && agents.IsPlanTool(call.Tool) && r.readPlan(call, b) {
		meaning.Class = KeptOutput
		return
	}
	text := s.Text(b)
	if call != nil && isAnswer(call, b, text) {
		meaning.Class = UserAnswer
		r.addPassage(b, agents.Segment{Kind: agents.MidTurnWords, Text: string(text)})
		return
	}
	r.readAppended(b, text)
	switch {
	case call == nil:
	case b.FollowUp:
		call.FollowUp = b
	case r.skills.readResult(b):
	case slices.Contains(s.Options.KeepTools, call.Tool):
		meaning.Class = KeptOutput
	case call.Effect == toolcall.Read:
		r.readFileResult(b, call)
	}
	if meaning.Class == Output && isStub(s, b) {
		meaning.Class = Stub
	}
}

// isAnswer reports whether the user speaks through a result.
func isAnswer(call *Call, result *transcript.Block, text []byte) bool {
	if call.Effect == toolcall.Ask && !result.Failed {
		return true
	}
	// Recalled text may quote anything, and none of it is said now.
	return agents.QuotesUser(text) && !bytes.Contains(text, []byte(notes.RecallAnswers))
}

// readAppended finds the user's words and the instructions that an agent has added to a result.
func (r *reader) readAppended(b *transcript.Block, result []byte) {
	if !agents.MayHaveAppended(result) {
		return
	}
	text := string(agents.Appendable(result))
	output, appended := agents.CutAppended(text)
	r.session.meanings[b.Index].appendedBytes = int32(len(text) - len(output))
	for _, segment := range appended {
		r.addPassage(b, segment)
	}
}

// readFileResult links an "unchanged" notice to the earlier read that it stands for.
func (r *reader) readFileResult(b *transcript.Block, call *Call) {
	if len(call.Paths) != 1 || b.Failed {
		return
	}
	if agents.PointsToEarlierCopy(b.Escaped()) {
		if earlier := r.reads.find(call); earlier != nil {
			r.session.addPointer(b, earlier)
			return
		}
	}
	r.reads.add(call, b)
}

func isStub(s *Session, b *transcript.Block) bool {
	const maxStubTokens = 600
	isShort := b.Tokens() <= maxStubTokens || s.Of(b).appendedBytes > 0
	if !isShort || !bytes.Contains(b.Escaped(), []byte(notes.StubPrefix)) {
		return false
	}
	_, ok := notes.ReadStub(string(s.Output(b)))
	return ok
}
