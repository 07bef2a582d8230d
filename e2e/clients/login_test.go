package clients_test

import (
	"bufio"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"harbor/internal/auth/oauthclient/oauthtest"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

func TestOAuthLoginWhileServing(t *testing.T) {
	api := oauthtest.NewServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header.Get("Authorization"))
	}))
	api.Secret = "registered-client-secret"
	const credentials = `"credentials":{"type":"oauth","tokenFile":"../../token.json"}`
	workspace := newWorkspace(t, map[string]string{
		"services/crm/config.json": "{" + credentials + "}",
		"services/crm/spec.yaml": fmt.Sprintf(
			"{openapi: 3.0.3, servers: [{url: %q}], paths: {/me: {get: {operationId: me}}}}", api.Resource),
	})
	for _, args := range [][]string{{"check"}, {"auth", "login", "--server", "crm"}} {
		stdout, stderr, status := workspace.RunCommand(args...)
		testenv.RequireEqual(t, 1, status)
		testenv.AssertContains(t, stdout+stderr, `copy the URL from the spec's "servers" to api.baseUrl`)
	}
	workspace.WriteFile("services/crm/config.json", fmt.Sprintf(`{"api":{"baseUrl":%q},%s}`, api.Resource, credentials))
	stdout := workspace.MustRun("run", "-e", "(await harbor.crm.me()).error")
	testenv.AssertContains(t, stdout, "SESSION_EXPIRED", "harbor auth login --server crm")

	trace := filepath.Join(workspace.Dir, "trace.log")
	gateway := workspace.ServeGateway("--config",
		workspace.WriteFile("gateway.json", jsontree.MustEncode(object{"traceLogPath": trace})))

	// No input is needed: Harbor registers a client and receives the redirect itself.
	login := workspace.NewCommand("auth", "login", "--server", "crm")
	stdoutPipe, err := login.StdoutPipe()
	testenv.RequireNoError(t, err)
	testenv.RequireNoError(t, login.Start())
	for lines := bufio.NewScanner(stdoutPipe); lines.Scan(); {
		if printedURL := strings.TrimSpace(lines.Text()); strings.HasPrefix(printedURL, api.Issuer) {
			page, err := http.Get(printedURL)
			testenv.RequireNoError(t, err)
			page.Body.Close()
		}
	}
	testenv.RequireNoError(t, login.Wait())

	run := newScriptRunner(gateway, "api_execute", "service", "crm")
	const me = "const response = await harbor.crm.me(); response.data ?? response.error"
	expectResult(t, "after login", run(me), "Bearer [redacted-by-harbor]")
	testenv.AssertContains(t, workspace.MustRun("auth", "refresh", "--server", "crm"), "It expires at")
	expectResult(t, "after another process refreshed", run(me), "Bearer [redacted-by-harbor]")
	if n := len(api.ListGrants("refresh_token")); n != 1 {
		t.Errorf("%d refreshes, expected only the command's", n)
	}

	logs := testenv.ReadFile(t, trace) + gateway.ReadLog()
	testenv.AssertContains(t, logs, "call 1 crm.me GET /me", "Bearer [redacted-by-harbor]")
	if found := regexp.MustCompile(`(access|refresh)-[A-Z0-9]{20}|` + api.Secret).FindString(logs); found != "" {
		t.Errorf("the logs contain %s", found)
	}
}
