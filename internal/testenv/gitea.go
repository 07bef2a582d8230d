package testenv

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// giteaConfig takes the port. It turns off everything that would contact another host.
const giteaConfig = `RUN_MODE = prod
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[1]s
ROOT_URL = http://127.0.0.1:%[1]s/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = warn
`

// Gitea is a Gitea server with an empty SQLite database.
type Gitea struct {
	*Server
	// URL has no path. The API is at URL + "/api/v1", and its spec at URL + "/swagger.v1.json".
	URL string

	program, directory string
}

// GiteaUser is an account that is not an administrator. Its Token has every scope.
type GiteaUser struct{ Name, Password, Token string }

// StartGitea starts a Gitea on a loopback port.
func StartGitea(t testing.TB) *Gitea {
	t.Helper()
	addr := FindFreeAddress(t)
	_, port, _ := net.SplitHostPort(addr)
	g := &Gitea{URL: "http://" + addr, program: FindProgram(t, "gitea"), directory: t.TempDir()}
	if err := os.WriteFile(g.getConfigPath(), fmt.Appendf(nil, giteaConfig, port), 0o600); err != nil {
		t.Fatal(err)
	}
	g.runCommand(t, "migrate")
	g.Server = startCommand(t, g.newCommand("web"), addr)
	return g
}

// CreateUser adds an account and an access token for it.
func (g *Gitea) CreateUser(t testing.TB, name string) GiteaUser {
	t.Helper()
	user := GiteaUser{Name: name, Password: "test-password-of-" + name}
	g.runCommand(t, "admin", "user", "create", "--username", name, "--password", user.Password,
		"--email", name+"@example.test", "--must-change-password=false")
	output := g.runCommand(t, "admin", "user", "generate-access-token", "--username", name, "--scopes", "all", "--raw")
	// Gitea's warnings come before the token on stdout.
	user.Token = output[strings.LastIndexByte(output, '\n')+1:]
	return user
}

// GetJSON decodes the response to user's GET of path, which is below /api/v1, into target.
func (g *Gitea) GetJSON(t testing.TB, user GiteaUser, path string, target any) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, g.URL+"/api/v1"+path, nil)
	RequireNoError(t, err)
	request.Header.Set("Authorization", "token "+user.Token)
	response, err := http.DefaultClient.Do(request)
	RequireNoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil {
		err = json.Unmarshal(body, target)
	}
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("GET %s: status %d, error %v, body %s", path, response.StatusCode, err, body)
	}
}

func (g *Gitea) getConfigPath() string { return filepath.Join(g.directory, "app.ini") }

func (g *Gitea) newCommand(args ...string) *exec.Cmd {
	cmd := exec.Command(g.program,
		append([]string{"--work-path", g.directory, "--config", g.getConfigPath()}, args...)...)
	cmd.Dir, cmd.Env = g.directory, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + g.directory}
	return cmd
}

// runCommand returns the command's stdout, trimmed.
func (g *Gitea) runCommand(t testing.TB, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := g.newCommand(args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("gitea %q: %v\n%s%s", args, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}
