package history

import (
	"fmt"
	"slices"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// The agent does not know what the gateway has removed. When the model asks for a skill or a file
// again, the agent's own tool may answer "already loaded" or "unchanged", and would do so for ever.

// putBack gives the first such answer the text that it points to, if the prefix lacks that text.
// It depends only on the prefix and the earlier turns, so each later request gets the same bytes.
func (r *Request) putBack(p Prefix, newer *newerTurns) {
	turns := r.turns[p.Covers : p.Covers+len(newer.rows)]
	if p.Covers == 0 || !slices.ContainsFunc(turns, mayPointBack) {
		return
	}
	s := r.session()
	firstNewer := turns[0].Index
	for _, original := range s.Transcript.Blocks {
		pointers := s.PointersTo(original)
		at := slices.IndexFunc(pointers, func(b *transcript.Block) bool { return b.Row.Index >= firstNewer })
		isGone := at >= 0 && original.Row.Index < firstNewer && !slices.Contains(p.Texts, original.Hash)
		if !isGone || pointers[at].Row.Index >= firstNewer+len(turns) || original.Chars+int(original.Attachments) == 0 {
			continue
		}
		pointer := pointers[at]
		newer.replace(r.t.Blocks[pointer.Index], answerWith(s, pointer, original)+s.KeptText(pointer))
		if pointer.Row.Index > r.lastAnswer() {
			newer.putBack++
		}
	}
}

// answerWith returns the text that takes the place of an answer which points to an original.
func answerWith(s *analysis.Session, pointer, original *transcript.Block) string {
	text := string(s.Output(original))
	if original.Attachments > 0 {
		text += fmt.Sprintf("\n[%d attached parts of this result could not be put back]", original.Attachments)
	}
	asked, read := s.Of(pointer).Call, s.Of(original).Call
	isFileRead := s.Of(original).Class != analysis.SkillBody && asked != nil && read != nil
	isCertain := !isFileRead || asked.ArgumentsHash == read.ArgumentsHash && agents.IsRepeatNotice(s.Output(pointer))
	if isCertain {
		return text
	}
	// The answer may be a short file that reads like a notice, or point to other lines, so it stays.
	return fmt.Sprintf("%s\n\n[An earlier result, of %s %s, was removed to save room. It was:]\n%s",
		s.Output(pointer), read.Tool, read.Block.Text(), text)
}

func mayPointBack(row *transcript.Row) bool {
	return row.Role != transcript.RoleAssistant && slices.ContainsFunc(row.Blocks, func(b *transcript.Block) bool {
		return agents.PointsToEarlierCopy(b.Escaped())
	})
}

// lastAnswer is the index of the model's last row, or -1.
func (r *Request) lastAnswer() int {
	for _, row := range slices.Backward(r.turns) {
		if row.Role == transcript.RoleAssistant {
			return row.Index
		}
	}
	return -1
}

// ReloadLoop returns the tool with which the model has just loaded the same skill or file
// for the third time within a few calls, and got nothing new. It returns "" if there is none.
func (r *Request) ReloadLoop() (tool string) {
	const recentCalls, loads = 8, 3
	var calls []*transcript.Block
	for _, b := range slices.Backward(r.t.Blocks) {
		if b.Kind == transcript.Call && b.Pair != nil {
			calls = append(calls, b)
		}
		if len(calls) == recentCalls {
			break
		}
	}
	if len(calls) == 0 || calls[0].Row.Index != r.lastAnswer() {
		return ""
	}
	last := calls[0]
	differs := func(b *transcript.Block) bool { return b.Tool != last.Tool || b.Hash != last.Hash }
	repeats := slices.DeleteFunc(calls, differs)
	// A file that has changed between two reads is being worked on.
	if len(repeats) < loads || repeats[1].Pair.Hash != last.Pair.Hash {
		return ""
	}
	args := rawjson.Trim(last.AppendText(nil))
	use := toolcall.Describe(last.Tool, args)
	custom := agents.CustomSkillTool{Name: r.Options.SkillTool, Argument: r.Options.SkillArgument}
	if _, isSkill := toolcall.SkillLoaded(last.Tool, args, use, custom); isSkill || use.Effect == toolcall.Read {
		return last.Tool
	}
	return ""
}
