package analysis

import (
	"slices"
	"strconv"
	"strings"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

// Passage is text that must outlive the block that holds it: the user's words, an instruction, or a reply.
// A stub keeps it in place, and the handoff quotes it once the block has gone.
type Passage struct {
	notes.Quote
	// Block is nil for a passage from an earlier handoff.
	Block *transcript.Block
	// Index is the passage's place in [Session.Passages].
	Index int
	// Standing passages cross a summary word for word: instructions, the first
	// request, what the user said in the middle of the agent's work, and a plan that is in force.
	Standing bool

	// topic and series are those of [agents.Segment].
	topic, series string
}

// PassagesIn returns a block's passages.
func (s *Session) PassagesIn(b *transcript.Block) []Passage {
	meaning := s.Of(b)
	return s.Passages[meaning.firstPassage:meaning.endPassage]
}

// KeptText returns what must stay of a block when its output is replaced, with the blank line that precedes it.
func (s *Session) KeptText(b *transcript.Block) string {
	var kept strings.Builder
	for _, passage := range s.PassagesIn(b) {
		kept.WriteString("\n\n" + passage.Text)
	}
	return kept.String()
}

// HoldsUserWords reports whether the user speaks anywhere in a block.
func (s *Session) HoldsUserWords(b *transcript.Block) bool {
	return s.Of(b).Class == UserWords ||
		slices.ContainsFunc(s.PassagesIn(b), func(p Passage) bool { return p.Source.IsUsers() })
}

// addPassage records a segment of a block, if it is of a kind that is kept.
func (r *reader) addPassage(b *transcript.Block, segment agents.Segment) {
	passage := Passage{Quote: notes.Quote{Text: segment.Text}, Block: b, Standing: true}
	inResult := b.Kind == transcript.Result
	switch {
	case r.session.Hidden(b), segment.Kind == agents.Notice, segment.Kind == agents.Attachment,
		segment.Kind == agents.SkillText:
		return
	case segment.Kind == agents.Instruction && inResult:
		passage.Source = notes.InstructionInResult
	case segment.Kind == agents.Instruction:
		passage.Source = notes.Instruction
	case inResult:
		passage.Source = notes.MessageInResult
	default:
		passage.Standing = isStanding(segment)
	}
	if passage.Source.IsInstruction() {
		passage.topic = segment.Topic
		passage.series = segment.Series
	}
	r.passages = append(r.passages, passage)
}

// isStanding reports whether a message was sent mid-turn, or has an instruction joined to its end.
func isStanding(words agents.Segment) bool {
	return words.Kind == agents.MidTurnWords ||
		slices.ContainsFunc(agents.Within(words.Text), func(s agents.Segment) bool {
			return s.Kind == agents.Instruction || s.Kind == agents.MidTurnWords
		})
}

func passageOfQuote(quote notes.Quote) Passage {
	if quote.Source.IsAssistants() {
		return Passage{Quote: quote}
	}
	passage := Passage{Quote: quote, Standing: true}
	segments := agents.Split(quote.Text)
	switch {
	case len(segments) == 0:
	case quote.Source == notes.ApprovedPlan:
		passage.topic = planTopic
	case quote.Source.IsInstruction():
		passage.topic = segments[0].Topic
		passage.series = segments[0].Series
	case quote.Source == notes.Message:
		passage.Standing = isStanding(segments[0])
	}
	return passage
}

// finishPassages drops each instruction that a newer one replaces, and files the rest under their blocks.
func (r *reader) finishPassages() {
	s := r.session
	var earlier []Passage
	for _, quote := range s.Previous.Quotes.Items {
		earlier = append(earlier, passageOfQuote(quote))
	}
	all := slices.Insert(r.passages, 0, earlier...)
	keepProposals(all, r.threshold-s.Transcript.PromptTokens())
	outdated := outdatedPassages(all, r.threshold)
	retireOldCopies(r.systemCopies, r.threshold)

	s.Passages = all[:0] // those that stay are filtered in place
	sawRequest := false
	for i, passage := range all {
		if outdated[i] {
			s.markOutdated(passage.Block)
			continue
		}
		if passage.Source == notes.Message && !sawRequest {
			passage.Standing = true
			sawRequest = !agents.IsCommand(passage.Text) // it may only have changed a setting
		}
		s.appendPassage(passage)
	}
}

// outdatedPassages marks those that a newer one on the same topic replaces, and the old copies of a series.
func outdatedPassages(all []Passage, threshold int) []bool {
	// Text from a result may be a web page's, so it never replaces an instruction from a message.
	nameIn := func(source notes.Source, name string) string { return strconv.Itoa(int(source)) + name }
	newest := map[string]int{}
	for i, passage := range all {
		newest[nameIn(passage.Source, passage.topic)] = i
	}
	outdated := make([]bool, len(all))
	var copies []injected
	for i, passage := range all {
		outdated[i] = passage.topic != "" && newest[nameIn(passage.Source, passage.topic)] != i
		if outdated[i] || passage.series == "" {
			continue
		}
		text := injected{place: nameIn(passage.Source, ""), series: passage.series, row: -1}
		text.tokens = tokens.Estimate(passage.Text)
		text.retire = func() { outdated[i] = true }
		if passage.Block != nil {
			text.row = passage.Block.Row.Index
		}
		copies = append(copies, text)
	}
	retireOldCopies(copies, threshold)
	return outdated
}

func (s *Session) markOutdated(b *transcript.Block) {
	if b != nil && s.Of(b).Class == Instructions {
		s.meanings[b.Index].Class = Output
		s.meanings[b.Index].Outdated = true
	}
}

func (s *Session) appendPassage(passage Passage) {
	passage.Index = len(s.Passages)
	s.Passages = append(s.Passages, passage)
	if passage.Block == nil {
		return
	}
	meaning := &s.meanings[passage.Block.Index]
	if meaning.endPassage == 0 {
		meaning.firstPassage = int32(passage.Index)
	}
	meaning.endPassage = int32(len(s.Passages))
}
