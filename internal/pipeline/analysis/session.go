// Package analysis says what a transcript's blocks mean: who said what, which
// skills are loaded, what each call did, and what is left to do.
package analysis

import (
	"context"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/scratch"
	"github.com/compactd/compactd/internal/transcript"
)

// Session is an analysed transcript. It is read-only once [New] returns. It works
// out some answers only when asked and remembers them, so use it from one goroutine.
type Session struct {
	Transcript *transcript.Transcript
	Options    events.Options
	// Tokens and Flaws describe the transcript as it arrived.
	Tokens int
	Flaws  map[string]int

	Calls []*Call
	// NextCall is the number that the next call will have.
	NextCall int
	// Skills are in the order first seen.
	Skills []*Skill
	Todos  Todos
	// Request is the row of the latest real request, or nil. RequestBlock is its last block of words, or -1.
	Request      *transcript.Row
	RequestBlock int
	// Passages are the user's words, the instructions in force and the assistant's replies, oldest first.
	Passages []Passage
	// Previous merges the handoffs and summaries that the transcript came with.
	Previous notes.Handoff
	// HasRule is true when the system prompt already has the Skill Safety Rule.
	HasRule bool

	// stopped returns the cause once the job's context has ended.
	stopped              func() error
	lastRound, openRound int
	meanings             []Meaning
	skillsByName         map[skillKey]*Skill
	// pointers holds, for a file's or a skill's text, the later results that only refer to it.
	pointers      map[*transcript.Block][]*transcript.Block
	workingFolder *string
	buffer        []byte
}

// Class is how the phases may treat a block.
type Class uint8

// The classes.
const (
	// Unclassified are the assistant's and the system's blocks.
	Unclassified Class = iota
	// Instructions are rules that the agent put in a user message. They are never pruned.
	Instructions
	// UserWords are what the user said or attached. Only a summary may stand in for them.
	UserWords
	// UserAnswer is the user speaking through a tool's result.
	UserAnswer
	// Output is a tool's result or a machine's text, which may be pruned, apart from its passages.
	Output
	// Stub is an output that was pruned before.
	Stub
	// KeptOutput is never pruned.
	KeptOutput
	// SkillBody is a skill's text, and SkillMarker what an earlier compaction left in its place.
	SkillBody
	SkillMarker
)

// IsUsers reports whether the user speaks in a block of the class.
func (c Class) IsUsers() bool { return c == UserWords || c == UserAnswer }

// Meaning is what is known of one block.
type Meaning struct {
	Class Class
	// Call is set for a call and for its result.
	Call *Call
	// Skill is set when the block is one skill's body, or stands in its place.
	Skill *Skill
	// Invokes is set for a call or a slash command that loaded a skill. It is the body, or its marker.
	Invokes *transcript.Block
	// SharesSkills is true when the block holds skills among other things.
	SharesSkills bool
	// HoldsProtectedSkill is true when one of those is protected.
	HoldsProtectedSkill bool
	// Outdated is true for an instruction that a later one repeats or replaces.
	Outdated bool
	// InRequest is true for the latest request, and for what the user attached to it.
	InRequest bool
	// IsTextResult is true for a tool's result that arrived as user text.
	IsTextResult bool

	// startsTurn marks a request, and isReport the assistant's words in a turn that has had calls.
	startsTurn, isReport bool
	// mayBeAttached marks a file or an image that the user may have attached to a request.
	mayBeAttached bool
	// appendedBytes is the length of what the agent added to the end of a result.
	appendedBytes int32
	// The block's passages are those from firstPassage up to endPassage.
	firstPassage, endPassage int32
}

// UpdatesTodos reports whether the block is a call that does, or the result of one.
func (m Meaning) UpdatesTodos() bool { return m.Call != nil && m.Call.UpdatesTodos }

// New analyses a measured transcript. The request supplies the options and the agent's own todo list.
//
// Earlier handoffs and snapshots are compactd's text and not the conversation's. So the session
// keeps what they say, and its Transcript is a copy without them.
func New(t *transcript.Transcript, request *events.Request) *Session {
	return read(context.Background(), t, request, known{})
}

// Read is [New] for a job that may be stopped. Check [Session.Err] before using the session.
func Read(ctx context.Context, t *transcript.Transcript, request *events.Request) *Session {
	return read(ctx, t, request, known{})
}

// ReadOutput is [Read] for the transcript that was made from this session's.
func (s *Session) ReadOutput(ctx context.Context, t *transcript.Transcript, request *events.Request) *Session {
	return read(ctx, t, request, knownFrom(s))
}

// Err returns the cause once the job's context has ended. Long loops then stop, and leave their work unfinished.
func (s *Session) Err() error { return s.stopped() }

func read(ctx context.Context, t *transcript.Transcript, request *events.Request, k known) *Session {
	s := &Session{
		stopped:      func() error { return context.Cause(ctx) },
		Transcript:   t,
		Options:      request.Options,
		Tokens:       t.Tokens(),
		Flaws:        t.Flaws(),
		RequestBlock: -1,
		meanings:     make([]Meaning, len(t.Blocks)),
		skillsByName: map[skillKey]*Skill{},
		pointers:     map[*transcript.Block][]*transcript.Block{},
	}
	defer s.LendBuffer()()
	t, texts := liftAll(s, k)
	s.Transcript = t
	r := &reader{
		session:      s,
		threshold:    request.Threshold,
		known:        k,
		texts:        texts,
		captions:     findCaptions(t),
		skills:       newSkillReader(s),
		reads:        newShownFiles(),
		systemTopics: map[string]*transcript.Block{},
	}
	for _, b := range t.Blocks {
		if s.Err() != nil {
			return s
		}
		r.read(b)
	}
	s.Previous = notes.Merge(r.handoffs)
	s.lastRound = t.LastRound()
	s.openRound = openRoundOf(s)
	r.markRequest()
	r.readReplies()
	r.finishPassages()
	s.Todos = r.todos.open(request.Todos)
	numberCalls(s)
	protectSkills(s)
	return s
}

// Of returns what is known of a block.
func (s *Session) Of(b *transcript.Block) Meaning { return s.meanings[b.Index] }

// Text decodes a block's original text into a buffer that the next call overwrites.
func (s *Session) Text(b *transcript.Block) []byte {
	s.buffer = b.AppendText(s.buffer[:0])
	return s.buffer
}

// LendBuffer gives [Session.Text] a pooled buffer until takeBack is called.
func (s *Session) LendBuffer() (takeBack func()) { return scratch.Lend(&s.buffer) }

// Output is [Session.Text] without what the agent appended to a result.
func (s *Session) Output(b *transcript.Block) []byte {
	text := s.Text(b)
	return text[:len(text)-int(s.Of(b).appendedBytes)]
}

// PointersTo returns the later blocks that say "unchanged" or "already loaded" in the place of a block's text.
func (s *Session) PointersTo(b *transcript.Block) []*transcript.Block { return s.pointers[b] }

func (s *Session) addPointer(from, to *transcript.Block) {
	s.pointers[to] = append(s.pointers[to], from)
}

// Hidden reports whether the provider skips the block, because the provider's own compaction follows it.
func (s *Session) Hidden(b *transcript.Block) bool {
	return b.Row.Index >= 0 && b.Row.Index < s.Transcript.Start
}

// Rounds is how many rounds the transcript has.
func (s *Session) Rounds() int { return len(s.Transcript.Rounds) }

// LastRound is the round that the model answers next. System messages and settings may follow it.
func (s *Session) LastRound() int { return s.lastRound }

// OpenRound is the first round that the model has not seen whole. It is the last round, unless the agent
// has sent more after the newest results, such as a tool's image or a hook's message.
func (s *Session) OpenRound() int { return s.openRound }

func openRoundOf(s *Session) int {
	round := s.lastRound
	if round > 0 && isPrefill(s.Round(round)) {
		round--
	}
	for round > 0 && s.RoleOf(round) != transcript.RoleAssistant {
		round--
	}
	if s.HasCall(round) && !s.Hidden(s.Round(round)[0]) {
		return round
	}
	return s.lastRound
}

// isPrefill tells the first words of an answer, which the model is to continue, from a finished one.
func isPrefill(round []*transcript.Block) bool {
	const longest = 100 // characters
	b := round[0]
	if len(round) > 1 || !b.IsText(transcript.RoleAssistant) || b.Chars > longest {
		return false
	}
	return strings.TrimRight(b.Text(), ".!?。") == b.Text()
}

// Round returns the blocks of a round.
func (s *Session) Round(i int) []*transcript.Block {
	return s.Transcript.BlocksOf(s.Transcript.Rounds[i])
}

// RoleOf returns the role of a round's first row.
func (s *Session) RoleOf(round int) transcript.Role { return s.Transcript.Rows[s.FirstRow(round)].Role }

// Holds reports whether any block of a round matches.
func (s *Session) Holds(round int, matches func(*transcript.Block) bool) bool {
	return slices.ContainsFunc(s.Round(round), matches)
}

// FirstRow returns the index of a round's first row.
func (s *Session) FirstRow(round int) int { return s.Transcript.Rounds[round].From }

// RoundOf returns the round that a row belongs to.
func (s *Session) RoundOf(row *transcript.Row) int {
	endsBefore := func(round transcript.Round, to int) int { return round.To - to }
	at, _ := slices.BinarySearchFunc(s.Transcript.Rounds, row.Index+1, endsBefore)
	return min(at, s.Rounds()-1)
}

// RoundTokens is a round's estimate, before any edit.
func (s *Session) RoundTokens(i int) int {
	round := s.Transcript.Rounds[i]
	return transcript.SumTokens(s.Round(i)) + (round.To-round.From)*transcript.RowTokens
}

// IsRecent reports whether a block is in one of the last few messages.
func (s *Session) IsRecent(b *transcript.Block) bool {
	const recentMessages = 5
	return b.Row.Index >= len(s.Transcript.Rows)-recentMessages
}
