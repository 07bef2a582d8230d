package cli

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestConsoleServesItselfOrFindsAGateway(t *testing.T) {
	// Another program listens on the configured port.
	otherServer := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/console/api/ping" || r.Header.Get("Authorization") != "" {
			t.Errorf("the other server was sent %s with %v", r.URL, r.Header)
		}
	}))
	defer otherServer.Close()
	_, port, _ := net.SplitHostPort(otherServer.Listener.Addr().String())
	variables := map[string]string{"HARBOR_STATE_DIR": t.TempDir(), "SERVICES_DIR": t.TempDir(), "MCP_PORT": port}
	harbor := func(ctx context.Context, stdout io.Writer, args ...string) int {
		e := &environment{stdout: stdout, stderr: io.Discard, lookupEnv: func(name string) (string, bool) {
			value, ok := variables[name]
			return value, ok
		}}
		return e.executeCommand(ctx, args)
	}
	signsIn := func(link string) {
		t.Helper()
		jar, _ := cookiejar.New(nil)
		response, err := (&http.Client{Jar: jar}).Get(strings.TrimSpace(link))
		if err != nil || response.StatusCode != http.StatusOK || response.Request.URL.Path != "/console" {
			t.Fatalf("%s: actual %v, %v", link, response, err)
		}
		response.Body.Close()
	}

	ctx, interrupt := context.WithCancel(t.Context())
	printed, stdout := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer stdout.Close()
		status <- harbor(ctx, stdout, "console", "--no-browser")
	}()
	defer func() {
		if interrupt(); <-status != exitOK {
			t.Error("an interrupt should end the console cleanly")
		}
	}()
	link, _ := bufio.NewReader(printed).ReadString('\n')
	signsIn(link)

	targetURL, _, _ := strings.Cut(link, "/console")
	var out bytes.Buffer
	if harbor(ctx, &out, "console", "--no-browser", "--url", targetURL+"/mcp") != exitOK {
		t.Fatal("the gateway was not recognised")
	}
	signsIn(out.String())
	if harbor(ctx, &out, "approvals", "list", "--url", targetURL) != exitOK ||
		!strings.Contains(out.String(), "Nothing is waiting") {
		t.Errorf("actual %s", &out)
	}
	if harbor(ctx, io.Discard, "console", "--no-browser", "--url", otherServer.URL) != exitFailure {
		t.Error("another server at --url should be an error")
	}
}
