package llm_test

import (
	"os/exec"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
)

func TestTheSummarizerDependsOnNeitherThePipelineNorNATS(t *testing.T) {
	t.Parallel()
	deps, err := exec.Command("go", "list", "-deps", ".").Output()
	Must(t, err)
	Has(t, string(deps), "internal/summary")
	Lacks(t, string(deps), "nats-io", "internal/pipeline")
}
