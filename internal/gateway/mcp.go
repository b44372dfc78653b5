package gateway

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/recall"
)

// mcpPath is where the recall tool is served.
const mcpPath = "/mcp"

type recallArguments struct {
	Query string `json:"query" jsonschema:"A few words, names or parts of paths that the text holds; or the number of a call, such as #14 or #14-22. End it with 'page 2' for more."` //nolint:lll // a tag cannot be broken
}

// NewMCP serves a tool that only echoes its query. The answer takes the echo's place when the agent next
// sends its history, so the tool needs no state, and has no way to reach any session's text.
func NewMCP() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "compactd", Version: strconv.Itoa(events.Version)}, nil)
	tool := &mcp.Tool{
		Name: agents.RecallTool,
		Description: "Search the earlier turns of this conversation, including all that was removed or pruned to " +
			"save room: tool results, your calls, and what you and the user said.",
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)},
	}
	mcp.AddTool(server, tool, echo)
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		// The gateway has admitted the request by its own rules on hosts.
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true, DisableLocalhostProtection: true})
}

func echo(_ context.Context, _ *mcp.CallToolRequest, arguments recallArguments) (*mcp.CallToolResult, any, error) {
	if strings.TrimSpace(arguments.Query) == "" || len(arguments.Query) > recall.MaxQueryBytes {
		return nil, nil, fmt.Errorf("the query must be a few words, of %d bytes at most", recall.MaxQueryBytes)
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: recall.Echo(arguments.Query)}}}, nil, nil
}
