package pipeline

import (
	"bytes"
	"slices"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/scratch"
	"github.com/compactd/compactd/internal/transcript"
)

// survey is what a transcript's blocks mean: who said what, which skills are
// loaded, and what is left to do. Taking it lifts compactd's own earlier blocks
// out of the transcript, since new ones will replace them.
type survey struct {
	t *transcript.Transcript
	// items has an entry for each block.
	items []item
	calls []*call
	skillBook
	todos todoList
	// latest is the row of the latest real request, and latestBlock its last block of words.
	latest      *transcript.Row
	latestBlock int
	// said holds the blocks in which the user speaks, answers included.
	said []*transcript.Block
	// previous merges the handoffs and summaries that the transcript came with.
	previous   notes.Handoff
	hadHandoff bool
	hasRule    bool

	keepTools []string
	scratch   []byte
}

// class is how the phases may treat a block. The assistant's and the system's blocks have none.
type class uint8

const (
	// words are what the user said or attached. Only a summary may stand in for them.
	words class = iota + 1
	// answer is the user speaking through a tool's result.
	answer
	// output is a tool's result or a machine's text, which may be pruned.
	output
	// stub is an output that was pruned before.
	stub
	// kept output is never pruned, because the request says so.
	kept
	skillBody
	skillMarker
)

type item struct {
	class class
	call  *call
	skill *skill
	// sharesSkills is true when the block holds skills among other things.
	sharesSkills bool
	// guardsSkill is true when one of those is protected.
	guardsSkill bool
}

// call is a tool call, with what the phases have learned about it.
type call struct {
	agents.Use
	block *transcript.Block
	// key is equal for calls of one tool with the same arguments.
	key uint64
	// repeat is the next call of the same tool on the same subject.
	repeat   *call
	outcome  *outcome
	labelled string
	// entry is its place in the lists, plus one.
	entry int32
}

func surveyOf(t *transcript.Transcript, request *events.Request) *survey {
	s := &survey{t: t, items: make([]item, len(t.Blocks)), latestBlock: -1, keepTools: request.Options.KeepTools}
	s.byName, s.ownTool = map[[2]string]*skill{}, agents.SkillTool{Name: request.Options.SkillTool, Argument: request.Options.SkillArgument}
	s.loading, s.among = map[*transcript.Block]agents.Skill{}, map[*transcript.Block][]agents.Skill{}
	defer scratch.Lend(&s.scratch)()
	for _, b := range t.Blocks {
		switch {
		case b.Kind == transcript.Call:
			s.readCall(b)
		case b.Kind == transcript.Result:
			s.readResult(b)
		case b.IsText(transcript.RoleSystem):
			s.hasRule = s.hasRule || bytes.Contains(b.Escaped(), []byte(notes.RuleHeading)) && notes.HasRule(b.Text())
		case b.IsText(transcript.RoleAssistant):
			s.readAssistantText(b)
		case b.IsText(transcript.RoleUser):
			s.readUserText(b)
		case b.Kind == transcript.Media && b.Row.Role == transcript.RoleUser:
			s.readAttachment(b)
		}
	}
	s.todos.settle(request.Todos)
	return s
}

func (s *survey) text(b *transcript.Block) []byte {
	s.scratch = b.AppendText(s.scratch[:0])
	return s.scratch
}

// hidden reports whether the provider skips the block, because its own compaction follows.
func (s *survey) hidden(b *transcript.Block) bool { return b.Row.Index >= 0 && b.Row.Index < s.t.Start }

func (s *survey) readCall(b *transcript.Block) {
	s.awaited = nil
	args := rawjson.Trim(s.text(b))
	c := &call{block: b, Use: agents.Describe(b.Tool, args)}
	if c.Effect == agents.Read {
		c.key = argumentsKey(b.Tool, args)
	}
	s.calls = append(s.calls, c)
	s.items[b.Index].call = c
	if loaded, ok := s.ownTool.SkillLoad(b.Tool, args, c.Use); ok {
		if s.loading[b] = loaded; c.Effect != agents.Read {
			c.Effect = agents.Lookup // whatever the tool is called, a load may be repeated
		}
	} else if several := agents.SkillsAmong(b.Tool, args, c.Use); several != nil {
		s.among[b] = several
	}
	if c.Effect == agents.Plan {
		s.readTodoCall(c)
	}
}

func (s *survey) readResult(b *transcript.Block) {
	it := &s.items[b.Index]
	it.class = output
	if b.Pair != nil {
		it.call = s.items[b.Pair.Index].call
	}
	switch {
	case it.call == nil:
	case s.readSkillResult(b):
	case it.call.Effect == agents.Ask && !b.Failed, agents.QuotesUser(b.Escaped()):
		it.class, s.said = answer, append(s.said, b)
	case slices.Contains(s.keepTools, b.Pair.Tool):
		it.class = kept
	}
	if it.class == output && s.isStub(b) {
		it.class = stub
	}
}

func (s *survey) isStub(b *transcript.Block) bool {
	const maxStubTokens = 600
	if b.Tokens() > maxStubTokens || !bytes.Contains(b.Escaped(), []byte("[pruned: ")) {
		return false
	}
	_, ok := notes.ReadStub(s.text(b))
	return ok
}

func (s *survey) linkRepeats() {
	next := make(map[[2]string]*call, len(s.calls))
	for _, c := range slices.Backward(s.calls) {
		subject := [2]string{c.block.Tool, c.Subject}
		c.repeat, next[subject] = next[subject], c
	}
}
