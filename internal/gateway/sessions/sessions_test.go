package sessions

import (
	"fmt"
	"testing"
	"time"

	"github.com/compactd/compactd/internal/gateway/provider"
	. "github.com/compactd/compactd/internal/testkit"
)

func named(name any) ID { return ID{Tenant: "acme", Conversation: fmt.Sprint(name), Model: "m"} }

func at(second int) Request { return Request{At: time.Unix(int64(second), 0)} }

func TestTheRatioIsTheMedianOfTheLastReportsWithinBounds(t *testing.T) {
	for name, c := range map[string]struct {
		estimate int
		reported []int
		want     float64
	}{
		"more than the estimate":       {1000, []int{1500, 1500}, 1.5},
		"less":                         {1000, []int{800, 800}, 0.8},
		"a server that cuts its input": {1000, []int{100, 100}, 0.7},
		"one that adds up its calls":   {1000, []int{9000, 9000}, 3},
		"a small prompt says nothing":  {499, []int{1000, 1000}, 0},
		"nor does one report":          {1000, []int{3000}, 0},
		"nor a sum over server tools":  {1000, []int{0, 0}, 0},
		"an odd first report":          {1000, []int{3000, 1000}, 1},
		"one odd report":               {1000, []int{1000, 1000, 3000}, 1},
		"an odd second report":         {1000, []int{1000, 3000}, 1},
		"a lasting change":             {1000, []int{1000, 1000, 1000, 2000, 2000}, 2},
	} {
		var tracker Tracker
		tracker.Add(named("a"), at(0))
		for _, reported := range c.reported {
			tracker.AddUsage(named("a"), provider.Usage{Prompt: 7000, AsSent: reported}, c.estimate)
		}
		Equal(t, name, tracker.Ratio(named("a"), ""), c.want)
	}
}

func TestASessionGoesOnFromItsOpeningRequest(t *testing.T) {
	for name, c := range map[string]struct {
		id       ID
		ratio    float64
		sessions int
	}{
		"its second request": {named("lasting"), 2, 1},
		"another tenant":     {ID{"globex", "lasting", "m"}, 0, 2},
		"another model":      {ID{"acme", "lasting", "n"}, 0, 2},
	} {
		var tracker Tracker
		tracker.Add(named("opening"), at(0))
		for range 2 {
			tracker.AddUsage(named("opening"), provider.Usage{AsSent: 2000}, 1000)
		}
		Equal(t, name+": ratio", tracker.Ratio(c.id, "opening"), c.ratio)
		tracker.Add(c.id, at(1))
		Equal(t, name+": sessions", len(tracker.Recent(9)), c.sessions)
		Equal(t, name+": id", tracker.Recent(1)[0].ID, c.id)
	}
}

func TestTheIdlestSessionLeavesFirstAndStaysInTheTotals(t *testing.T) {
	var tracker Tracker
	for i := range maxSessions {
		tracker.Add(named(i), at(i))
	}
	tracker.Add(named(0), at(maxSessions))
	tracker.Add(named("new"), at(maxSessions+1))
	tracker.AddUsage(named(1), provider.Usage{Prompt: 7}, 1000)

	all := tracker.Recent(2 * maxSessions)
	Equal(t, "sessions", len(all), maxSessions)
	Equal(t, "the newest, the next and the oldest",
		[3]ID{all[0].ID, all[1].ID, all[maxSessions-1].ID}, [3]ID{named("new"), named(0), named(2)})
	Equal(t, "totals", tracker.Totals(), Totals{Requests: maxSessions + 2, Reported: provider.Usage{Prompt: 7}})
}

func TestASessionKeepsItsLastRequestsAndAddsUpAll(t *testing.T) {
	var tracker Tracker
	for i := range maxRequests + 1 {
		tracker.Add(named("a"), Request{Threshold: i, Original: 3, Forwarded: 2, Compacted: i == 0})
	}
	s := tracker.Recent(1)[0]
	Equal(t, "the oldest and the newest", [2]int{s.Recent[0].Threshold, s.Last().Threshold}, [2]int{1, maxRequests})
	Equal(t, "totals", s.Totals, Totals{Requests: 201, Compactions: 1, Original: 603, Forwarded: 402})
}
