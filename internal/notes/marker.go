package notes

import (
	"strings"

	"github.com/compactd/compactd/internal/agents"
)

const reloadWith = "reload with "

// Rule tells the agent what a marker means. It does not contain the marker's
// prefix, which agents search for.
const Rule = RuleHeading + `
1. UNAVAILABLE: a SKILL_PRUNED marker means that skill's text is gone, even if you remember loading it.
2. RELOAD: before relying on that skill, load it again with the call in its marker.
3. WAIT: take no step that depends on it until the reload has returned.
4. DEDUP: after a reload, ignore older markers for that skill.`

// HasRule reports whether a system prompt already has the rule.
func HasRule(prompt string) bool { return indexLine(prompt, RuleHeading, 0) >= 0 }

// Marker is the line that says a skill is gone, and how to load it again.
func Marker(reload string) string {
	return MarkerPrefix + " content lost in compression; " + reloadWith + reload + "]"
}

// PrunedSkill is the two lines that replace a skill's body.
func PrunedSkill(skill agents.Skill, chars int) string {
	return skillStubPrefix(skill) + agents.Escape(skill.Name) + " (" + Count(chars) + " chars)\n" + Marker(skill.Reload)
}

// ReloadedSkill replaces the marker of a skill that is back, so that nothing asks for it again.
func ReloadedSkill(skill agents.Skill) string {
	return skillStubPrefix(skill) + agents.Escape(skill.Name) + " (this copy was removed; another is loaded)"
}

// CutStub returns what follows the stub that a text starts with, or the whole text if it starts with none.
func CutStub(text string) (rest string, found bool) {
	line, rest, _ := strings.Cut(text, "\n")
	if _, isStub := ReadStub(line); !isStub {
		return text, false
	}
	return strings.TrimLeft(rest, "\n"), true
}

func skillStubPrefix(skill agents.Skill) string { return "[" + agents.Escape(skill.Tool) + "] name=" }

// ReadPrunedSkill reports whether what stands in the place of a skill's body is
// only a stub, and whether that stub has its marker. Other compactors leave stubs without one.
func ReadPrunedSkill(skill agents.Skill, text string) (stub, marked bool) {
	if len(text) > 300+2*len(skill.Reload) {
		return false, false
	}
	stub = hasAnyPrefix(text, []string{skillStubPrefix(skill), MarkerPrefix, StubPrefix}) || agents.IsStub(text)
	return stub, stub && strings.Contains(text, MarkerPrefix) && strings.Contains(text, reloadWith+skill.Reload)
}

// cutMarkers takes the markers out of a line. For each it returns the text from its reload call on.
func cutMarkers(line string) (rest string, reloads []string) {
	var kept strings.Builder
	for {
		before, after, found := strings.Cut(line, MarkerPrefix)
		kept.WriteString(before)
		if !found {
			return kept.String(), reloads
		}
		var marker string
		marker, line, _ = strings.Cut(after, "]")
		if _, call, ok := strings.Cut(marker, reloadWith); ok {
			reloads = append(reloads, call)
		}
	}
}
