package agents

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

var (
	// planTool matches the tools with which agents put a plan before the user.
	planTool = regexp.MustCompile(
		`(?i)(?:exit_?(?:plan|spec)_?mode|(?:create|propose|submit)_?plan|plan_mode_respond)$`,
	)
	approval = regexp.MustCompile(`(?i)\bapproved|switched to ACT MODE`)
	denial   = regexp.MustCompile(`(?i)not (?:been )?approved|rejected|"approved": ?false`)
	// planHeading stands over the plan in an approval. That copy has the user's own edits.
	planHeading = regexp.MustCompile(`(?m)^#* ?Approved Plan[^\n]*:\n`)
)

// IsPlanTool reports whether a tool asks the user to approve a plan.
func IsPlanTool(tool string) bool { return planTool.MatchString(tool) }

// ApprovedPlan returns the plan that the result of such a tool approves, and whether it stands in that result.
// It returns "" if the user did not approve, or if the plan is only in a file.
func ApprovedPlan(args rawjson.Value, result string) (plan string, inResult bool) {
	verdict := firstLine(strings.TrimSpace(result))
	if rawjson.Check([]byte(result)) == nil {
		verdict = result
	}
	if !approval.MatchString(verdict) || denial.MatchString(verdict) {
		return "", false
	}
	if heading := planHeading.FindStringIndex(result); heading != nil {
		return strings.TrimSpace(result[heading[1]:]), true
	}
	return cmp.Or(args.Get("plan").Text(), args.Get("response").Text()), false
}

// ProposesPlan reports whether the assistant's words hold a plan for the user to approve, as Codex marks one.
func ProposesPlan(text string) bool { return strings.Contains(text, "<proposed_plan>") }
