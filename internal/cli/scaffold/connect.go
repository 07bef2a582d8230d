package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"harbor/internal/config"
	"harbor/internal/jsontree"
)

// Launch is how a client starts the gateway.
type Launch struct {
	Command string
	Args    []string
	// Variables are passed on by name; their values are never printed.
	Variables []string
	// Fixed are variables whose values are not secret.
	Fixed map[string]string
}

// LaunchOptions are the settings that a client must reproduce when it starts the gateway.
type LaunchOptions struct {
	Executable, Tools       string
	ServicesDir, ConfigFile string
	StateDir, Store         string
	ExecutionEnabled        bool
	LookupEnv               func(string) (string, bool)
	// ConfiguredOutputBytes is the gateway's output limit, and ClientOutputBytes is the client's; 0 is unset.
	ConfiguredOutputBytes, ClientOutputBytes int
}

// NewLaunch describes a stdio gateway that has the settings in opts, whatever its working directory.
func NewLaunch(opts LaunchOptions) (Launch, error) {
	l := Launch{Command: opts.Executable, Fixed: map[string]string{}}
	// ServicesDir is passed even if it does not exist, or the client's ./services would be read.
	l.Args = []string{"serve", "--stdio", "--tools", opts.Tools, "--services", opts.ServicesDir}
	var files []string
	if opts.ConfigFile != "" {
		l.Args = append(l.Args, "--config", opts.ConfigFile)
		files = append(files, opts.ConfigFile)
	}
	directories, _ := os.ReadDir(opts.ServicesDir) // there may be none yet
	for _, directory := range directories {
		dir := filepath.Join(opts.ServicesDir, directory.Name())
		if info, err := os.Stat(dir); err == nil && info.IsDir() && directory.Name()[0] != '.' {
			files = append(files, filepath.Join(dir, "config.json"))
		}
	}
	for _, file := range files {
		names, err := config.ListVariables(file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return l, err
		}
		l.Variables = append(l.Variables, names...)
	}
	l.addSettings(opts)
	l.applyOutputLimit(opts)
	slices.Sort(l.Variables)
	l.Variables = slices.Compact(l.Variables)
	return l, nil
}

// addSettings passes on settings for clients that start a server with an empty environment. The gateway must
// use the same store as "harbor approvals".
func (l *Launch) addSettings(opts LaunchOptions) {
	isSet := func(name string) bool { value, _ := opts.LookupEnv(name); return value != "" }
	if isSet("HARBOR_STATE_DIR") || isSet("XDG_STATE_HOME") {
		l.Fixed["HARBOR_STATE_DIR"] = opts.StateDir
	}
	if !opts.ExecutionEnabled {
		l.Fixed["HARBOR_MCP_EXECUTION_ENABLED"] = "false"
	}
	l.Variables = append(l.Variables, listSetVariables(opts)...)
	if strings.Contains(opts.Store, "://") { // a gateway on Redis does not start without it
		l.Variables = append(l.Variables, "HARBOR_ADMIN_TOKEN")
	}
}

// Client is an MCP client that Harbor knows the setup for.
type Client struct {
	// Instructions tells the user where to put the text.
	Instructions string
	FormatSetup  func(Launch) (string, error)
	// MaxOutputBytes is the largest result that the client shows whole; 0 is no limit.
	MaxOutputBytes int
}

// Clients are by the name that "harbor connect" takes.
var Clients = map[string]Client{
	"claude-code": {"Run this command", formatClaudeCodeCommand, 0},
	"claude-desktop": {
		"Add this to claude_desktop_config.json (Settings, Developer, Edit Config) and fill in each <value>",
		newJSONFormatter("mcpServers", "", "<value of %s>"), 0,
	},
	"cursor": {
		"Add this to ~/.cursor/mcp.json, or to a project's .cursor/mcp.json",
		newJSONFormatter("mcpServers", "", "${env:%s}"), 0,
	},
	"vscode": {"Add this to .vscode/mcp.json", newJSONFormatter("servers", "stdio", "${env:%s}"), 0},
	"codex":  {"Add this to ~/.codex/config.toml", formatCodexConfig, codexOutputBytes},
}

// formatEnvironment returns the launch's environment, with format applied to the name of each of Variables.
func (l Launch) formatEnvironment(format string) map[string]string {
	env := map[string]string{}
	for _, name := range l.Variables {
		env[name] = fmt.Sprintf(format, name)
	}
	maps.Copy(env, l.Fixed)
	return env
}

func newJSONFormatter(key, kind, variable string) func(Launch) (string, error) {
	type server struct {
		Type    string            `json:"type,omitempty"`
		Command string            `json:"command"`
		Args    []string          `json:"args"`
		Env     map[string]string `json:"env,omitempty"`
	}
	return func(l Launch) (string, error) {
		text, err := encodeIndentedJSON(map[string]map[string]server{
			key: {"harbor": {kind, l.Command, l.Args, l.formatEnvironment(variable)}},
		})
		return string(text), err
	}
}

var shellSafe = regexp.MustCompile(`^[\w./:=@-]+$`)

// QuoteShellWord quotes a word for a POSIX shell, if it needs that.
func QuoteShellWord(word string) string {
	if shellSafe.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func formatClaudeCodeCommand(l Launch) (string, error) {
	words := []string{"claude", "mcp", "add", "harbor"}
	env := l.formatEnvironment("${%s}")
	for _, name := range slices.Sorted(maps.Keys(env)) {
		words = append(words, "--env", name+"="+env[name])
	}
	words = append(append(words, "--", l.Command), l.Args...)
	for i, word := range words {
		words[i] = QuoteShellWord(word)
	}
	return strings.Join(words, " ") + "\n", nil
}

// formatCodexConfig writes TOML, whose basic strings are written as JSON's are.
func formatCodexConfig(l Launch) (string, error) {
	quote := func(items ...string) string {
		var quoted []string
		for _, item := range items {
			quoted = append(quoted, string(jsontree.AppendString(nil, item)))
		}
		return strings.Join(quoted, ", ")
	}
	var text strings.Builder
	fmt.Fprintf(&text, "[mcp_servers.harbor]\ncommand = %s\nargs = [%s]\n", quote(l.Command), quote(l.Args...))
	if len(l.Variables) > 0 {
		fmt.Fprintf(&text, "env_vars = [%s]\n", quote(l.Variables...))
	}
	for _, name := range slices.Sorted(maps.Keys(l.Fixed)) {
		fmt.Fprintf(&text, "env.%s = %s\n", name, quote(l.Fixed[name]))
	}
	return text.String(), nil
}
