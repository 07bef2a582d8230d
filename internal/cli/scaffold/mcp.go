package scaffold

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"harbor/internal/config"
)

type mcpBlock struct {
	Transport   string            `json:"transport,omitempty"`
	Command     string            `json:"command,omitempty"`
	Args        []string          `json:"args,omitempty"`
	Env         map[string]string `json:"env,omitempty"`
	Cwd         string            `json:"cwd,omitempty"`
	EndpointURL string            `json:"endpointUrl,omitempty"`
	Headers     map[string]string `json:"headers,omitempty"`
	AllowTools  []string          `json:"allowTools,omitempty"`

	RequestTimeoutMS int `json:"requestTimeoutMs,omitzero"`
	StartTimeoutMS   int `json:"startTimeoutMs,omitzero"`
}

// FromEndpoint makes the directory for an MCP server on HTTP. bearerEnv may be empty.
func FromEndpoint(name, endpoint, bearerEnv string) (*ServiceDirectory, error) {
	f, err := newServiceDirectory(name, bearerEnv)
	if err != nil {
		return nil, err
	}
	if err := config.CheckURL(endpoint); err != nil {
		return nil, fmt.Errorf("--mcp: %w", err)
	}
	f.config.MCP = mcpBlock{Transport: "http", EndpointURL: endpoint}
	if bearerEnv == "" {
		f.omitCredentials()
	}
	return f, nil
}

// loginTokenFile is the token file of an "oauth" credential, relative to its service directory.
const loginTokenFile = ".token.json"

// omitCredentials configures an HTTP server that is not known to need a credential.
func (f *ServiceDirectory) omitCredentials() {
	f.config.Credentials.Type = "none"
	f.addNote(`If the server needs a login, set "credentials" to `+
		`{"type": "oauth", "tokenFile": %q} and run: harbor auth login --server %s`, loginTokenFile, f.Name)
}

// FromCommand makes the directory for an MCP server that runs as a child process.
func FromCommand(name string, command []string) (*ServiceDirectory, error) {
	f, err := newServiceDirectory(name, "")
	if err != nil {
		return nil, err
	}
	workingDirectory, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	f.config.MCP = mcpBlock{Transport: "stdio", Command: command[0], Args: command[1:]}
	f.config.MCP.resolveRelativePaths(workingDirectory)
	if _, err := exec.LookPath(f.config.MCP.Command); err != nil {
		f.addNote(`There is no program %s here. Install it, or correct "mcp.command" in config.json.`,
			f.config.MCP.Command)
	}
	f.addNote(`The server does not inherit your environment; give it variables under "mcp.env".`)
	return f, nil
}

// resolveRelativePaths resolves paths that are relative to dir, so that they do not depend on the gateway's working
// directory.
func (m *mcpBlock) resolveRelativePaths(dir string) {
	isRelative := func(path string) bool {
		return path != "" && !filepath.IsAbs(path) && !strings.HasPrefix(path, "${")
	}
	if isRelative(m.Cwd) {
		m.Cwd = filepath.Join(dir, m.Cwd)
	}
	if m.Cwd != "" {
		dir = m.Cwd
	}
	if isRelative(m.Command) && filepath.Base(m.Command) != m.Command {
		m.Command = filepath.Join(dir, m.Command)
	}
	for _, arg := range m.Args {
		if _, value, isFlag := strings.Cut(arg, "="); isFlag {
			arg = value
		}
		if _, err := os.Stat(filepath.Join(dir, arg)); isRelative(arg) && err == nil {
			m.Cwd = dir
		}
	}
}
