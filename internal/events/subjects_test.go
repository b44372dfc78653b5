package events_test

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestANameIsOneSubjectToken(t *testing.T) {
	longest := strings.Repeat("a", events.MaxNameBytes)
	for name, valid := range map[string]bool{
		"Job_7-a": true, longest: true,
		"": false, longest + "a": false, "a.b": false, "*": false, ">": false, "a b": false, "a\r\n": false, "é": false,
	} {
		Equal(t, "the id "+name, events.Job{Tenant: "t", ID: name}.Validate() == nil, valid)
		Equal(t, "the tenant "+name, events.Job{Tenant: name, ID: "j"}.Validate() == nil, valid)
	}
}

func TestAJobsSubjectsEndInItsTenantAndID(t *testing.T) {
	job := events.Job{Tenant: "acme", ID: "j"}
	for want, subject := range map[string]string{
		"compact.request.live.acme.j":    job.WorkSubject(events.PrePass, events.Live),
		"compact.summarize.batch.acme.j": job.WorkSubject(events.Summarize, events.Batch),
		"compact.result.acme.j":          job.ResultSubject(),
		"compact.done.acme.j":            job.DoneSubject(),
		"compact.dead.live.acme.j":       job.DeadSubject(events.Live),
	} {
		Equal(t, "subject", subject, want)
		Equal(t, "the job of "+subject, events.JobOf(subject), job)
	}
}
