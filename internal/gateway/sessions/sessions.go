// Package sessions remembers what one gateway has seen of recent sessions: sizes and counts, never text.
package sessions

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/compactd/compactd/internal/gateway/provider"
)

// Limits on what is remembered. The session that was idle longest leaves first.
const maxSessions, maxRequests, maxRatios = 2000, 200, 3

// ID names a session. Conversations that open alike share one, which only mixes their figures.
type ID struct{ Tenant, Conversation, Model string }

// Request is what happened to one request.
type Request struct {
	At time.Time
	// Label is the agent's own name for the session, if it sent one.
	Label string
	// Original and Forwarded are corrected estimates of the agent's prompt and of the provider's.
	Original, Forwarded int
	Threshold           int
	// Turns counts those of its history.
	Turns int
	// Compacted is true if a new cut was applied.
	Compacted bool
	// IsDryRun is true if the provider got the prompt whole, whatever Forwarded says.
	IsDryRun bool
	// Searches counts those of the agent that were answered for the first time.
	Searches int
}

// Totals add up requests. Reported holds only what providers reported.
type Totals struct {
	Requests, Compactions int
	Original, Forwarded   int
	Reported              provider.Usage
	Searches              int
	// Uncut is about what the reported requests would have cost with no gateway, in input tokens.
	Uncut     float64
	Summaries Summaries
}

// Summaries add up what models were asked for summaries. Reported does not include it.
type Summaries struct {
	Written, Failed int
	Input           provider.Usage
	Output          int
}

// Session is a copy of what is known of one session.
type Session struct {
	ID
	Totals
	// Recent holds the last requests, oldest first. It is never empty. Copies share it, since it is only appended to.
	Recent []Request
	// ratios are those of the last few usage reports, oldest first.
	ratios []float64
}

// ratio is the median of the last reports, or 0 until there are two.
// One odd report, as after a provider's own web search, must not force a cut.
func (s *Session) ratio() float64 {
	if len(s.ratios) < 2 {
		return 0
	}
	return slices.Sorted(slices.Values(s.ratios))[(len(s.ratios)-1)/2]
}

// Last is the newest request.
func (s Session) Last() Request { return s.Recent[len(s.Recent)-1] }

// Tracker is safe for concurrent use. The zero value is ready.
type Tracker struct {
	mu       sync.Mutex
	sessions map[ID]*Session
	totals   Totals
	// early holds the last summary that came before its session was known.
	early Session
}

// Ratio returns the provider's count for each estimated token, or 0 if that is not known yet.
// A session's first request is known by its opening, and Ratio gives it its lasting id.
func (t *Tracker) Ratio(id ID, opening string) float64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.sessions[id]; s != nil {
		return s.ratio()
	}
	first := id
	first.Conversation = opening
	s := t.sessions[first]
	if s == nil {
		return 0
	}
	delete(t.sessions, first)
	s.ID = id
	t.sessions[id] = s
	return s.ratio()
}

// Get returns a session, if that is known.
func (t *Tracker) Get(id ID) (Session, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.sessions[id]; s != nil {
		return *s, true
	}
	return Session{}, false
}

// Add records a request.
func (t *Tracker) Add(id ID, r Request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.sessions[id]
	if s == nil {
		t.makeRoom()
		s = &Session{ID: id}
		if t.early.ID == id {
			s.Summaries = t.early.Summaries
		}
		t.sessions[id] = s
	}
	s.Recent = append(s.Recent[max(0, len(s.Recent)+1-maxRequests):], r)
	more := Totals{Requests: 1, Searches: r.Searches, Original: r.Original, Forwarded: r.Forwarded}
	if r.Compacted {
		more.Compactions = 1
	}
	t.count(s, more)
}

// count adds to the totals of all sessions, and to those of one unless it is nil.
func (t *Tracker) count(s *Session, more Totals) {
	t.totals = t.totals.Plus(more, 1)
	if s != nil {
		s.Totals = s.Plus(more, 1)
	}
}

func (t *Tracker) makeRoom() {
	if t.sessions == nil {
		t.sessions = map[ID]*Session{}
	}
	if len(t.sessions) >= maxSessions {
		idlest := slices.MinFunc(slices.Collect(maps.Values(t.sessions)), func(a, b *Session) int {
			return a.Last().At.Compare(b.Last().At)
		})
		delete(t.sessions, idlest.ID)
	}
}

// AddUsage records what the provider reported for a prompt whose uncorrected estimate was given.
func (t *Tracker) AddUsage(id ID, usage provider.Usage, estimate int) {
	// A small prompt is mostly framing. A server that cuts its input silently reports far too
	// little, and one that adds up the prompts of its own tool calls far too much.
	const leastEstimate, leastRatio, mostRatio = 500, 0.7, 3.0
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.sessions[id]
	t.count(s, Totals{Reported: usage})
	if s == nil {
		return
	}
	if usage.Prompt > 0 {
		t.count(s, Totals{Uncut: s.priceUncut(usage)})
	}
	if estimate >= leastEstimate && usage.AsSent > 0 {
		ratio := min(max(float64(usage.AsSent)/float64(estimate), leastRatio), mostRatio)
		s.ratios = append(s.ratios[max(0, len(s.ratios)+1-maxRatios):], ratio)
	}
}

// AddSummary records what the tries at one summary have cost.
func (t *Tracker) AddSummary(id ID, cost Summaries) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.sessions[id]
	if s == nil {
		// A session's first request may wait for its summary, and is added only afterwards.
		t.early = Session{ID: id}
		s = &t.early
	}
	t.count(s, Totals{Summaries: cost})
}

// Forget drops the sessions that have an id or a label, and returns them.
func (t *Tracker) Forget(name string) (forgotten []ID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, s := range t.sessions {
		if id.Conversation == name || s.Last().Label == name {
			forgotten = append(forgotten, id)
			delete(t.sessions, id)
		}
	}
	return forgotten
}

// Totals adds up all requests since the gateway started.
func (t *Tracker) Totals() Totals {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.totals
}

// Recent returns up to so many sessions, the most recently active first.
func (t *Tracker) Recent(most int) (recent []Session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	all := slices.SortedFunc(maps.Values(t.sessions), func(a, b *Session) int {
		return cmp.Or(b.Last().At.Compare(a.Last().At), cmp.Compare(a.Conversation, b.Conversation))
	})
	for _, s := range all[:min(most, len(all))] {
		recent = append(recent, *s)
	}
	return recent
}
