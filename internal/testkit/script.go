// Package testkit builds transcripts for tests and benchmarks, reads outputs
// with a parser of its own, and stands in for an LLM and a trace collector.
package testkit

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
)

// Step is one turn of a script. A script describes a session once, for every format.
type Step struct {
	Role, Text, Reasoning, Image string
	Calls                        []Call
}

// Call is a tool call and its result.
type Call struct {
	ID, Tool, Args, Result, Image string
	Failed                        bool
	// Waiting calls have no result, and Orphan results have no call.
	Waiting, Orphan bool
	// Then is user text that follows the result.
	Then string
}

// System is a system prompt.
func System(text string) Step { return Step{Role: "system", Text: text} }

// User is text in a user row.
func User(text string) Step { return Step{Role: "user", Text: text} }

// Say is the assistant's words.
func Say(text string) Step { return Step{Role: "assistant", Text: text} }

// Do is a turn of parallel calls.
func Do(calls ...Call) Step { return Step{Role: "assistant", Calls: calls} }

// Tool is a turn of one call. The arguments are names and values in turn.
func Tool(name, result string, args ...any) Step { return Do(Calling(name, result, args...)) }

// Calling is one call, as [Tool] takes it.
func Calling(name, result string, args ...any) Call {
	return Call{Tool: name, Args: JSON(Object(args...)), Result: result}
}

// Saying adds the assistant's words to a turn of calls.
func (s Step) Saying(text string) Step {
	s.Text = text
	return s
}

// Thinking adds reasoning to an assistant's turn.
func (s Step) Thinking(text string) Step {
	s.Reasoning = text
	return s
}

// SkillBody is text that only a loaded skill holds.
func SkillBody(name string) string { return "RULES-OF-" + name + "-APPLY" }

// Skill loads a skill of about the given size, as Hermes does.
func Skill(name string, words int) Step {
	result := JSON(Object("success", true, "content", SkillBody(name)+" "+Prose(name, words)))
	return Tool("skill_view", result, "name", name)
}

// Todos sets the task list from contents and statuses in turn, as Hermes does.
func Todos(items ...string) Step {
	var list []any
	for i := 0; i < len(items); i += 2 {
		list = append(list, Object("id", fmt.Sprint(i/2+1), "content", items[i], "status", items[i+1]))
	}
	return Tool("todo", JSON(Object("todos", list)), "todos", list)
}

// Work is rounds of file reads, each of about the given number of words.
func Work(tag string, rounds, words int) []Step {
	steps := make([]Step, rounds)
	for i := range steps {
		path := fmt.Sprintf("src/%s_%d.go", tag, i)
		steps[i] = Tool("read_file", Prose(path, words), "path", path)
	}
	return steps
}

// Talk is rounds of conversation, which only a summary can shorten.
func Talk(tag string, rounds, words int) (steps []Step) {
	for i := range rounds {
		name := fmt.Sprintf("%s-%d", tag, i)
		steps = append(
			steps,
			Say("answer "+name+": "+Prose("a"+name, words)),
			User("question "+name+": "+Prose("q"+name, 8)),
		)
	}
	return steps
}

// Script flattens steps and lists of steps.
func Script(parts ...any) (steps []Step) {
	for _, part := range parts {
		if step, ok := part.(Step); ok {
			steps = append(steps, step)
		} else {
			steps = append(steps, part.([]Step)...)
		}
	}
	return steps
}

// Prose returns filler of about one token a word, the same for the same seed.
func Prose(seed string, words int) string {
	vocabulary := strings.Fields(
		"the parser reads each line and keeps a small table of open orders " +
			"so that later steps can look up what was paid when stock ran low",
	)
	var key [32]byte
	for i := range len(seed) {
		key[i%len(key)] += seed[i]
	}
	random := rand.New(rand.NewChaCha8(key))
	var text strings.Builder
	for i := range words {
		text.WriteString(vocabulary[random.IntN(len(vocabulary))])
		text.WriteByte(" \n"[(i%12)/11])
	}
	return text.String() + "end"
}

// Object builds a JSON object from names and values in turn.
func Object(pairs ...any) map[string]any {
	object := map[string]any{}
	for i := 0; i < len(pairs); i += 2 {
		object[pairs[i].(string)] = pairs[i+1]
	}
	return object
}

// JSON encodes a value that is known to be encodable.
func JSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(text.String(), "\n")
}
