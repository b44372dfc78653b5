package analysis

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/transcript"
)

// protectSkills says of each available skill whether the agent is likely to need it still.
func protectSkills(s *Session) {
	if len(s.Skills) == 0 {
		return
	}
	const recentRequests = 3
	recentWords := proseOf(recentlySaid(s, recentRequests), s.Skills)
	task := proseOf(taskInProgress(s), s.Skills)
	for _, skill := range s.Skills {
		if skill.WasAvailable() {
			skill.Protection = protectionOf(s, skill, recentWords, task)
		}
		if skill.Protection == "" {
			continue
		}
		for _, b := range skill.Shared {
			s.meanings[b.Index].HoldsProtectedSkill = true
		}
	}
}

func protectionOf(s *Session, skill *Skill, recentWords, task prose) string {
	switch {
	case slices.Contains(s.Options.KeepTools, skill.Tool):
		return "its tool's results are kept"
	case skill.loads > 1 || skill.MarkedInHandoff:
		return "loaded more than once"
	case s.IsRecent(s.Transcript.Blocks[skill.lastLoad]):
		return "loaded in the last 5 messages"
	case loadedSinceRequest(s, skill):
		return "loaded since the latest request"
	case recentWords.names(skill.Name):
		return "named by the user"
	case task.refersTo(skill.Name):
		return "named by the task in progress"
	case len(skill.Bodies) > 0 && !skill.LongerThanMarker():
		return "shorter than its marker"
	}
	return ""
}

func loadedSinceRequest(s *Session, skill *Skill) bool {
	return s.Request != nil && skill.lastLoad >= s.RequestBlock
}

// taskInProgress returns the text of the todos that the agent is working on, in lower case.
func taskInProgress(s *Session) string {
	var text strings.Builder
	for _, todo := range s.Todos.Open {
		if strings.Contains(strings.ToLower(todo.Status), "progress") {
			text.WriteString(strings.ToLower(todo.Content) + "\n")
		}
	}
	return text.String()
}

// recentlySaid returns the text of the user's last messages, in lower case.
func recentlySaid(s *Session, messages int) string {
	var text strings.Builder
	var row *transcript.Row
	for _, passage := range slices.Backward(s.Passages) {
		if passage.Block == nil || !passage.Source.IsUsers() {
			continue
		}
		if passage.Block.Row != row && passage.Source == notes.Message {
			row = passage.Block.Row
			messages--
		}
		if messages < 0 {
			break
		}
		text.WriteString(strings.ToLower(passage.Text) + "\n")
	}
	return text.String()
}

// SkillStates reports how each skill of the input stands in the output.
func SkillStates(input, output *Session) []events.Skill {
	states := make([]events.Skill, 0, len(input.Skills))
	if len(input.Skills) == 0 {
		return states
	}
	texts := []string{recentlySaid(input, 1)}
	for _, todo := range input.Todos.Open {
		texts = append(texts, strings.ToLower(todo.Content))
	}
	currentWork := proseOf(strings.Join(texts, "\n"), input.Skills)
	for _, skill := range input.Skills {
		state := events.Skill{Name: skill.Name, File: skill.File, State: events.SkillAvailable}
		if now := output.FindSkill(skill.Skill); now == nil || !now.WasAvailable() {
			state.State = events.SkillPruned
			state.Reload = skill.Reload
			state.Needed = loadedSinceRequest(input, skill) || currentWork.refersTo(skill.Name)
		}
		states = append(states, state)
	}
	return states
}
