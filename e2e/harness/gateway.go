package harness

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"testing"
	"time"

	"harbor/internal/testenv"
)

// Gateway is a running "harbor serve".
type Gateway struct {
	// URL has no path; MCP is at URL + "/mcp".
	URL     string
	Process *os.Process
	// Exited is closed when the process has ended.
	Exited chan struct{}

	t       testing.TB
	logPath string
}

var listenURLPattern = regexp.MustCompile(`"url":"(http://[^"]+)/mcp"`)

// ServeGateway starts a gateway on a free loopback port, and waits until it is ready.
func (w *Workspace) ServeGateway(args ...string) *Gateway {
	w.t.Helper()
	return w.StartGateway(w.NewCommand(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...))
}

// StartGateway is ServeGateway for a command that the test has prepared.
func (w *Workspace) StartGateway(cmd *exec.Cmd) *Gateway {
	w.t.Helper()
	log, err := os.CreateTemp(w.Dir, "log-")
	testenv.RequireNoError(w.t, err)
	defer log.Close()
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		w.t.Fatal(err)
	}
	g := &Gateway{Process: cmd.Process, Exited: make(chan struct{}), t: w.t, logPath: log.Name()}
	go func() {
		_ = cmd.Wait()
		close(g.Exited)
	}()
	w.t.Cleanup(g.KillProcess)
	for !g.isReady() {
		select {
		case <-g.Exited:
			w.t.Fatalf("the gateway exited before it was ready:\n%s", g.ReadLog())
		case <-time.After(5 * time.Millisecond):
		}
	}
	return g
}

func (g *Gateway) isReady() bool {
	match := listenURLPattern.FindStringSubmatch(g.ReadLog())
	if match == nil {
		return false
	}
	g.URL = match[1]
	response, err := httpClient.Get(g.URL + "/ready")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// KillProcess sends SIGKILL and waits for the process to exit.
func (g *Gateway) KillProcess() {
	_ = g.Process.Kill()
	<-g.Exited
}

// ReadLog returns what the gateway has written to stderr so far, the audit log included.
func (g *Gateway) ReadLog() string {
	text, _ := os.ReadFile(g.logPath)
	return string(text)
}

// Result is the result of a tool call.
type Result struct {
	// Text and Notes are the first and second text blocks.
	Text, Notes string
	Content     []jsontext.Value
	Structured  jsontext.Value
	IsError     bool
}

// StatusError is an HTTP response that contains no tool result.
type StatusError struct {
	Status int
	Header http.Header
	Body   string
}

func (e *StatusError) Error() string { return fmt.Sprintf("HTTP %d: %s", e.Status, e.Body) }

var httpClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000, IdleConnTimeout: 10 * time.Second}}

// TryTool calls a tool with one HTTP request, which is never retried. It is safe for concurrent use.
func (g *Gateway) TryTool(ctx context.Context, token, tool string, args any) (Result, error) {
	body, err := json.Marshal(map[string]any{
		"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": map[string]any{"name": tool, "arguments": args},
	})
	if err != nil {
		return Result{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, g.URL+"/mcp", bytes.NewReader(body))
	if err != nil {
		return Result{}, err
	}
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json"}, "Authorization": {"Bearer " + token},
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return Result{}, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return Result{}, err
	}
	var envelope struct {
		Result struct {
			Content    []jsontext.Value `json:"content"`
			Structured jsontext.Value   `json:"structuredContent"`
			IsError    bool             `json:"isError"`
		} `json:"result"`
	}
	if json.Unmarshal(body, &envelope) != nil || len(envelope.Result.Content) == 0 {
		return Result{}, &StatusError{response.StatusCode, response.Header, string(body)}
	}
	r := Result{
		Content: envelope.Result.Content, Structured: envelope.Result.Structured, IsError: envelope.Result.IsError,
	}
	for i, target := range []*string{&r.Text, &r.Notes}[:min(2, len(r.Content))] {
		var block struct {
			Text string `json:"text"`
		}
		_ = json.Unmarshal(r.Content[i], &block) // a block of another kind has no text
		*target = block.Text
	}
	return r, nil
}

// CallTool calls a tool with the gateway token and alternating argument names and values.
func (g *Gateway) CallTool(tool string, pairs ...string) Result {
	g.t.Helper()
	args := BuildArguments(pairs)
	result, err := g.TryTool(g.t.Context(), Token, tool, args)
	if err != nil {
		g.t.Fatalf("%s %q: %v", tool, args, err)
	}
	return result
}
