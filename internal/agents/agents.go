// Package agents holds every string and tool name that belongs to one agent: how
// it loads a skill, keeps todos, asks its user, and writes into the user's messages.
//
// To support another agent, add one file that calls register, as hermes.go does.
// A transcript does not say which agent wrote it, so every agent's entries apply to every transcript.
package agents

import (
	"slices"
	"strings"
)

// agent describes one agent's tools and fixed strings. Every field but the name is optional.
type agent struct {
	name       string
	skillTools []skillTool
	todoTools  []todoTool
	// askTools return the user's own words.
	askTools []string
	// delegateTools return another agent's report.
	delegateTools []string

	// userPhrases are near the start of any other result in which the user speaks.
	// userOpenings are its very start, and userEndings its very end.
	userPhrases, userOpenings, userEndings []string
	// repeatPhrases mark a result that only points to an earlier copy of a file or a skill.
	repeatPhrases []string
	// injections are the texts that the agent adds to the user's messages and to results.
	injections []injection
	// textResults are for agents that hand results back as user messages.
	textResults []textResult

	// summaryPrefixes start a summary that the agent's own compactor wrote, and summaryEnds start its closing line.
	summaryPrefixes []string
	summaryEnds     []string
	// summaryRequests stand in the message with which the agent's own compactor asks for that summary.
	summaryRequests []string
	// stubPrefixes start what the agent's own compactor leaves in the place of a result.
	stubPrefixes []string

	// results says how the agent words the results of its tools.
	results Results
}

// known joins the entries of all agents. Only register writes to it, before main starts.
var known agent

// register adds an agent to the known ones. A new field of agent needs a line here.
func register(a agent) {
	known.skillTools = append(known.skillTools, a.skillTools...)
	known.todoTools = append(known.todoTools, a.todoTools...)
	known.askTools = append(known.askTools, a.askTools...)
	known.delegateTools = append(known.delegateTools, a.delegateTools...)
	known.userPhrases = append(known.userPhrases, a.userPhrases...)
	known.userOpenings = append(known.userOpenings, a.userOpenings...)
	known.userEndings = append(known.userEndings, a.userEndings...)
	known.repeatPhrases = append(known.repeatPhrases, a.repeatPhrases...)
	known.injections = append(known.injections, a.injections...)
	known.textResults = append(known.textResults, a.textResults...)
	known.summaryPrefixes = append(known.summaryPrefixes, a.summaryPrefixes...)
	known.summaryEnds = append(known.summaryEnds, a.summaryEnds...)
	known.summaryRequests = append(known.summaryRequests, a.summaryRequests...)
	known.stubPrefixes = append(known.stubPrefixes, a.stubPrefixes...)
	known.results.add(a.results)
}

// find returns the first entry that matches.
func find[T any](entries []T, matches func(T) bool) (entry T, found bool) {
	if at := slices.IndexFunc(entries, matches); at >= 0 {
		return entries[at], true
	}
	return entry, false
}

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func containsAny(text string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
