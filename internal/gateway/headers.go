package gateway

// Request headers. None but the hop reaches the provider.
const (
	headerToken     = "Compactd-Token"
	headerBypass    = "Compactd-Bypass"
	headerThreshold = "Compactd-Threshold"
	headerTenant    = "Compactd-Tenant"
	headerSession   = "Compactd-Session"
	// headerHop holds the id of each gateway that a request has passed through.
	headerHop = "Compactd-Hop"
)

// headerPurpose marks the gateway's own requests to a provider.
const headerPurpose = "Compactd-Purpose"

// Response headers. The counts are estimates, corrected by the provider's reports.
const (
	headerStatus = "Compactd-Status"
	headerBefore = "Compactd-Tokens-Before"
	headerAfter  = "Compactd-Tokens-After"
	headerDryRun = "Compactd-Dry-Run"
)

// Values of the status header, which metrics use too.
const (
	// statusUnchanged is a prompt that needed nothing.
	statusUnchanged = "unchanged"
	// statusCompacted is a prompt to which a new cut was applied, and statusExtended one that used an earlier cut.
	statusCompacted = "compacted"
	statusExtended  = "extended"
	// statusUnreadable is a prompt that was forwarded as it came, because its history could not be read.
	statusUnreadable = "unreadable"
	statusBypassed   = "bypassed"
	// statusPassed is a request that holds no prompt.
	statusPassed  = "passed"
	statusRefused = "refused"
)

// sessionHeaders are where agents name their session. That name is only a label.
var sessionHeaders = []string{
	headerSession, "X-Claude-Code-Session-Id", "Session-Id", "Session_id", "X-Session-Id", "X-Session-Affinity",
}
