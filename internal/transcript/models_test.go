package transcript

import "testing"

func TestWhatAModelsNameShows(t *testing.T) {
	for model, want := range map[Model]struct{ version, largestImage int }{
		"claude-3-5-sonnet-20241022":    {305, 1600},
		"claude-sonnet-4-20250514":      {400, 1600},
		"claude-opus-4-6":               {406, 1600},
		"anthropic/claude-opus-4.7":     {407, 4784},
		"us.anthropic.claude-fable-5-1": {501, 4784},
		"claude-haiku-4-5@20251001":     {405, 1600},
		"sonnet":                        {0, 1600},
		"gpt-5.6":                       {0, 1600},
	} {
		if model.ClaudeVersion() != want.version || model.largestImage() != want.largestImage {
			t.Errorf("%s: got %d and %d, want %v", model, model.ClaudeVersion(), model.largestImage(), want)
		}
	}
}
