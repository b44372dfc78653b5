package pipeline

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/transcript"
)

const (
	recentMessages = 5
	recentRequests = 3
)

func (s *survey) protectSkills() {
	if len(s.skills) == 0 {
		return
	}
	recent := proseOf(s.recentlySaid(recentRequests), s.skills)
	for _, k := range s.skills {
		if !k.wasAvailable {
			continue
		}
		switch newest := s.t.Blocks[k.loadedAt]; {
		case slices.Contains(s.keepTools, k.Tool):
			k.protection = "its tool's results are kept"
		case k.loads > 1 || k.markedInHandoff:
			k.protection = "loaded more than once"
		case newest.Row.Index >= len(s.t.Rows)-recentMessages:
			k.protection = "loaded in the last 5 messages"
		case s.latest != nil && newest.Index > s.latestBlock:
			k.protection = "loaded since the latest request"
		case recent.names(k.Name):
			k.protection = "named by the user"
		case len(k.bodies) > 0 && !k.outweighsMarker():
			k.protection = "shorter than its marker"
		}
		for _, b := range k.shared {
			s.items[b.Index].guardsSkill = s.items[b.Index].guardsSkill || k.protection != ""
		}
	}
}

// recentlySaid returns the text of the user's last messages, in lower case.
func (s *survey) recentlySaid(messages int) string {
	var text strings.Builder
	var row *transcript.Row
	for _, b := range slices.Backward(s.said) {
		if b.Row != row && b.Kind != transcript.Result {
			if row, messages = b.Row, messages-1; messages < 0 {
				break
			}
		}
		text.WriteString(strings.ToLower(b.Text()) + "\n")
	}
	return text.String()
}

// skillStates reports the skills of the input as they stand in this transcript, before any edit to it.
func (s *survey) skillStates(input *survey) []events.Skill {
	states := make([]events.Skill, 0, len(input.skills))
	if len(input.skills) == 0 {
		return states
	}
	texts := []string{input.recentlySaid(1)}
	for _, todo := range input.todos.items {
		texts = append(texts, strings.ToLower(todo.Content))
	}
	wanted := proseOf(strings.Join(texts, "\n"), input.skills)
	for _, k := range input.skills {
		state := events.Skill{Name: k.Name, File: k.File, State: events.SkillAvailable}
		if now := s.byName[[2]string{k.Name, k.File}]; now == nil || !now.wasAvailable {
			state.State, state.Reload = events.SkillPruned, k.Reload
			state.Needed = k.loadedAt > input.latestBlock && input.latest != nil || wanted.refersTo(k.Name)
		}
		states = append(states, state)
	}
	return states
}
