package cli

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"harbor/internal/auth/oauthclient/oauthtest"
	"harbor/internal/testenv"
)

// fakeTerminal is a terminal whose user opens any URL that it shows.
type fakeTerminal struct {
	text bytes.Buffer
	show func(string)
}

func (s *fakeTerminal) Write(p []byte) (int, error) {
	if targetURL := regexp.MustCompile(`http://\S+/authorize\S+`).Find(p); targetURL != nil {
		s.show(string(targetURL))
	}
	return s.text.Write(p)
}

func runAuth(t *testing.T, args ...string) (status int, output string) {
	terminal := &fakeTerminal{}
	var pasted io.Reader
	terminal.show, pasted = oauthtest.SimulateUser(nil)
	e := &environment{stdin: pasted, stdout: terminal, stderr: terminal, lookupEnv: func(string) (string, bool) {
		return "", false
	}}
	return e.executeCommand(t.Context(), append([]string{"auth"}, args...)), terminal.text.String()
}

func TestAuthCommands(t *testing.T) {
	server, dir := oauthtest.NewServer(t, nil), t.TempDir()
	credential := `{"type":"oauth","tokenFile":"token.json","clientId":"c"}`
	testenv.WriteFiles(t, dir, map[string]string{
		"gateway.json": fmt.Sprintf(`{"servers":[
			{"alias":"docs","endpointUrl":%[1]q,"auth":%[2]s},
			{"alias":"open","endpointUrl":%[1]q},
			{"alias":"off","enabled":false,"endpointUrl":%[1]q,"auth":%[2]s}]}`, server.Resource, credential),
		"services/old/config.json": fmt.Sprintf(
			`{"enabled":false,"api":{"baseUrl":%q},"credentials":%s}`, server.Resource, credential),
		"services/crm/config.json": fmt.Sprintf(
			`{"name":"sales","api":{"baseUrl":%q},"credentials":%s}`, server.Resource, credential),
	})
	for _, step := range []struct {
		args     string
		status   int
		expected string
	}{
		{"refresh --server docs", 1, "harbor auth login --server docs"},
		{"login --server docs", 0, "The tokens are in " + filepath.Join(dir, "token.json")},
		{"refresh --server docs", 0, "It expires at"},
		{"login --server sales --catch --scope a,b", 0, "scope=a+b"},
		{"refresh --server sales", 0, "Refreshed"},
		{"login --server doks", 1, "Did you mean docs?"},
		{"login --server open", 1, "does not use OAuth"},
		{"login --server off", 1, "off is disabled"},
		{"refresh --server old", 1, `set "enabled" to true in ` + filepath.Join(dir, "services", "old", "config.json")},
		{"login", 2, "--server is missing"},
	} {
		status, output := runAuth(t, append(strings.Fields(step.args), "--config",
			filepath.Join(dir, "gateway.json"), "--services", filepath.Join(dir, "services"))...)
		if status != step.status || !strings.Contains(output, step.expected) ||
			regexp.MustCompile(`(access|refresh)-[A-Z0-9]{20}`).MatchString(output) {
			t.Errorf("auth %s: status %d, output:\n%s", step.args, status, output)
		}
	}
}
