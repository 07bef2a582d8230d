package approvals

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// request is a call as the upstream recorded it. Its response is {"id": ID}.
type request struct {
	ID int
	// Kind is the first segment of its path, and Tag the second.
	Kind, Tag, Value string
	Header           http.Header
}

// upstream is testdata/spec.yaml, and at /mcp an MCP server with its first five operations as tools.
type upstream struct {
	*httptest.Server
	// hook runs after a request is recorded and before the response is written.
	hook atomic.Pointer[func(request)]

	mu       sync.Mutex
	requests []request
}

func newUpstream(t *testing.T) *upstream {
	u := &upstream{}
	tools := mcp.NewServer(&mcp.Implementation{Name: "tools", Version: "1"}, nil)
	for name, kind := range map[string]string{
		"getStock": "stock", "addNote": "notes", "refund": "refunds", "payout": "payouts", "eraseCustomer": "customers",
	} {
		text := map[string]any{"type": "string"}
		tools.AddTool(&mcp.Tool{
			Name: name, Description: name,
			InputSchema: map[string]any{
				"type": "object", "properties": map[string]any{"tag": text, "value": text, "env": text},
			},
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: kind == "stock", DestructiveHint: new(kind == "customers")},
		}, func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			id := u.recordRequest(request{Kind: kind}, call.Params.Arguments)
			return &mcp.CallToolResult{Content: []mcp.Content{}, StructuredContent: map[string]int{"id": id}}, nil
		})
	}
	mux := http.NewServeMux()
	mux.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server {
		return tools
	}, &mcp.StreamableHTTPOptions{Stateless: true}))
	mux.HandleFunc("/{kind}/{tag}", func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		w.Header().Set("Content-Type", "application/json")
		id := u.recordRequest(request{Kind: r.PathValue("kind"), Tag: r.PathValue("tag"), Header: r.Header}, body)
		if _, size, large := strings.Cut(r.PathValue("tag"), "-large-"); large {
			byteCount, _ := strconv.Atoi(size)
			fmt.Fprintf(w, `{"id":%d,"padding":%q}`, id, strings.Repeat("x", byteCount))
			return
		}
		fmt.Fprintf(w, `{"id":%d}`, id)
	})
	u.Server = httptest.NewServer(mux)
	t.Cleanup(u.Close)
	return u
}

func (u *upstream) recordRequest(r request, body []byte) int {
	_ = json.Unmarshal(body, &r, json.MatchCaseInsensitiveNames(true)) // a read has no body
	u.mu.Lock()
	r.ID = len(u.requests) + 1
	u.requests = append(u.requests, r)
	u.mu.Unlock()
	if hook := u.hook.Load(); hook != nil {
		(*hook)(r)
	}
	return r.ID
}

// listRequests returns the requests whose tags are run, a dash and a step.
func (u *upstream) listRequests(run string) []request {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(u.requests), func(r request) bool {
		return !strings.HasPrefix(r.Tag, run+"-")
	})
}

// blockResponse delays the response to the first request with tag until the test ends.
// The returned channel is closed when that request arrives.
func (u *upstream) blockResponse(t *testing.T, tag string) <-chan struct{} {
	arrived := make(chan struct{})
	var taken atomic.Bool
	u.hook.Store(new(func(r request) {
		if r.Tag == tag && !taken.Swap(true) {
			close(arrived)
			<-t.Context().Done()
		}
	}))
	return arrived
}
