package main

import (
	"fmt"
	"strings"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
)

// print shows what happened to one transcript.
func (f *outputFlags) print(streams cli.Streams, r *client.Result) {
	table := newTable(streams.Err, 17)
	defer func() { _ = table.flush() }() // there is nowhere to report that standard error failed
	table.line("\nphase\ttokens after\tms")
	for _, phase := range r.Phases {
		table.line("%s\t%s\t%.2f", phase.Name, notes.Count(phase.TokensAfter), phase.MS)
	}
	table.line("")

	line := func(label, text string) {
		if text != "" {
			table.line("%s\t%s", label, text)
		}
	}
	status := fmt.Sprintf("%s, %s → %s tokens", r.Status, notes.Count(r.TokensBefore), notes.Count(r.TokensAfter))
	if r.Fits() && !r.TargetMet && r.Status != client.StatusUnchanged {
		status += " (fits, but above the target)"
	}
	line("status", status)
	line("skills pruned", skillNames(r, client.SkillPruned))
	line("skills kept", skillNames(r, client.SkillAvailable))
	line("LLM", llmUse(r))
	if r.TraceID != "" {
		line("trace", f.TraceURL+r.TraceID)
	}
}

func skillNames(r *client.Result, state string) string {
	var names []string
	for _, skill := range r.Skills {
		if skill.State != state {
			continue
		}
		name := printable(strings.TrimSuffix(skill.Name+"/"+skill.File, "/"))
		if skill.Needed {
			name += " (needed: reload it)"
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}

// printable escapes control characters, so that a transcript's text cannot send commands to the terminal.
func printable(text string) string {
	quoted := fmt.Sprintf("%q", text)
	return quoted[1 : len(quoted)-1]
}

func llmUse(r *client.Result) string {
	switch {
	case r.LLMError != "":
		return fmt.Sprintf("needed, but gave no summary (%s; calls: %d)", events.CodeOf(r.LLMError), r.LLMCalls)
	case r.LLMNeeded:
		return fmt.Sprintf("needed (calls: %d, tokens in: %s, out: %s)",
			r.LLMCalls, notes.Count(r.LLMInputTokens), notes.Count(r.LLMOutputTokens))
	case !r.Fits():
		return "not called: a summary would not make it fit"
	}
	return "not needed"
}
