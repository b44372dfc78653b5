package events

import (
	"fmt"
	"strings"
)

// Lane separates live agents from bulk work.
type Lane string

// The lanes.
const (
	Live  Lane = "live"
	Batch Lane = "batch"
)

// Stage is one of the two queues that a job can pass through, named as in its subject.
type Stage string

// The stages.
const (
	PrePass   Stage = "request"
	Summarize Stage = "summarize"
)

// Name is the stage as flags and metrics call it.
func (s Stage) Name() string {
	if s == PrePass {
		return "prepass"
	}
	return string(s)
}

// Lanes lists every lane.
func Lanes() []Lane { return []Lane{Live, Batch} }

// Stages lists every stage, in the order that a job passes them.
func Stages() []Stage { return []Stage{PrePass, Summarize} }

// DefaultTenant is the tenant of a client that names none.
const DefaultTenant = "default"

// MaxNameBytes bounds a tenant's or a job's name.
const MaxNameBytes = 128

// Job addresses one job.
type Job struct{ Tenant, ID string }

// Validate checks that both names can be subject tokens.
func (j Job) Validate() error {
	if err := CheckName("tenant", j.Tenant); err != nil {
		return err
	}
	return CheckName("job id", j.ID)
}

// CheckName returns an error unless name is safe as one token of a subject.
func CheckName(what, name string) error {
	unsafe := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
	}
	if name == "" || len(name) > MaxNameBytes || strings.ContainsFunc(name, unsafe) {
		return fmt.Errorf("the %s %.40q is not valid: use 1 to %d letters, digits, - and _", what, name, MaxNameBytes)
	}
	return nil
}

func (j Job) String() string { return j.Tenant + "." + j.ID }

// WorkSubject holds the job's event while it waits for a stage.
func (j Job) WorkSubject(stage Stage, lane Lane) string {
	return "compact." + string(stage) + "." + string(lane) + "." + j.String()
}

// ResultSubject holds the job's result.
func (j Job) ResultSubject() string { return "compact.result." + j.String() }

// DoneSubject announces, with no body, that the job's result is stored.
func (j Job) DoneSubject() string { return "compact.done." + j.String() }

// DeadSubject holds the job's event once workers have given it up.
func (j Job) DeadSubject(lane Lane) string { return "compact.dead." + string(lane) + "." + j.String() }

// DeadlineSubject holds the timer of a job that has a deadline and waits for a summary.
func (j Job) DeadlineSubject(lane Lane) string {
	return "compact.deadline." + string(lane) + "." + j.String()
}

// BlobSubject holds one chunk of a large body. The chunk is a number or a wildcard.
func BlobSubject(tenant, blob, chunk string) string {
	return "compact.blob." + tenant + "." + blob + "." + chunk
}

// ArchiveSubject holds one part of an archived piece: its "head", or a numbered chunk.
func ArchiveSubject(tenant, id, part string) string {
	return "compact.archive." + tenant + "." + id + "." + part
}

// JobOf returns the job that a work, result or dead-letter subject ends in.
func JobOf(subject string) Job {
	rest, id := cutLast(subject)
	_, tenant := cutLast(rest)
	return Job{Tenant: tenant, ID: id}
}

func cutLast(subject string) (rest, token string) {
	dot := strings.LastIndexByte(subject, '.')
	return subject[:max(0, dot)], subject[dot+1:]
}
