package events_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
)

// validate checks a valid event after the given JSON fields have replaced its own.
func validate(t *testing.T, fields string) error {
	t.Helper()
	request := fullRequest()
	Must(t, json.Unmarshal([]byte("{"+fields+"}"), request))
	return request.Validate()
}

func TestAFieldIsAcceptedUpToItsLimitAndRefusedPastIt(t *testing.T) {
	t.Parallel()
	text := func(size int) string { return `"` + strings.Repeat("a", size) + `"` }
	const most, tooMany = "2147483647", "2147483648"
	for _, c := range []struct{ field, accepted, refused, want string }{
		{"version", "1", "0", `unsupported_version: "version" is missing`},
		{"version", "1", "2", "unsupported_version: version 2 is unknown"},
		{"threshold", "400", "-1", "invalid_event: threshold is -1"},
		{"threshold", most, tooMany, "invalid_event: threshold is " + tooMany},
		{"target", "0", "-1", "invalid_event: target is -1"},
		{"target", "900", "901", "invalid_event: target 901 is above the threshold 900"},
		{"attempt", "0", "-1", "invalid_event: attempt is -1"},
		{"attempt", most, tooMany, "invalid_event: attempt is " + tooMany},
		{"reported_tokens", "0", "-1", "invalid_event: reported_tokens is -1"},
		{"reported_tokens", most, tooMany, "invalid_event: reported_tokens is " + tooMany},
		{"overhead_tokens", most, tooMany, "invalid_event: overhead_tokens is " + tooMany},
		{"session_id", text(256), text(257), "256 bytes at most"},
		{"agent_id", text(256), text(257), "256 bytes at most"},
		{"batch_id", text(256), text(257), "256 bytes at most"},
		{"options", `{"focus":` + text(1000) + "}", `{"focus":` + text(1001) + "}", "focus may be 1000 bytes at most"},
	} {
		key := `"` + c.field + `":`
		Equal(t, c.field+" at its limit", fmt.Sprint(validate(t, key+c.accepted)), "<nil>")
		Has(t, fmt.Sprint(validate(t, key+c.refused)), c.want)
	}
}

func TestAnOptionTakesOnlyItsOwnValues(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ option, allowed, refused string }{
		{"rule", "system, handoff, off", "last"},
		{"snapshot", "last, handoff, off", "system"},
		{"thinking", "drop, keep", "Drop"},
		{"fallback", "none, digest", "off"},
	} {
		set := func(value string) error { return validate(t, fmt.Sprintf(`"options":{%q:%q}`, c.option, value)) }
		Must(t, set(""))
		for value := range strings.SplitSeq(c.allowed, ", ") {
			Must(t, set(value))
		}
		want := fmt.Sprintf("invalid_event: options.%s is %q; use one of %s", c.option, c.refused, c.allowed)
		Equal(t, c.option, fmt.Sprint(set(c.refused)), want)
	}
}
