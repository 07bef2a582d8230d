package scaffold

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v4"

	"harbor/internal/config"
	"harbor/internal/jsontree"
)

// maxBrackets bounds the recursion of hujson, which has no limit of its own.
const maxBrackets = 100_000

// serverListPaths are the locations of the servers in each client's file.
var serverListPaths = [][]string{
	// Claude Desktop and Code, Cursor, Windsurf, Cline, Gemini CLI, Copilot CLI and Continue
	{"mcpServers"},
	{"servers"},                    // VS Code's mcp.json
	{"mcp", "servers"},             // VS Code's settings.json
	{"mcp.servers"},                // the same, as one key
	{"mcp_servers"},                // Codex
	{"context_servers"},            // Zed
	{"amp.mcpServers"},             // Amp
	{"extensions"},                 // Goose
	{"settings", "mcp", "servers"}, // a VS Code workspace file
	{"customizations", "vscode", "mcp", "servers"}, // devcontainer.json
}

// clientFile is a client's configuration file.
type clientFile struct {
	path string
	root jsontree.Value
}

// clientServer is one server of a clientFile.
type clientServer struct {
	key   string
	value jsontree.Value
	// workspace is the directory that relative paths and ${workspaceFolder} refer to.
	workspace string
	// isDisabled is set if a list outside value disables the server.
	isDisabled bool
}

func readClientFile(path string) (*clientFile, error) {
	text, err := config.ReadText(path)
	if err != nil {
		return nil, err
	}
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxBrackets {
		return nil, fmt.Errorf("%s has more than %d objects and arrays; copy its servers to a file of their own",
			path, maxBrackets)
	}
	if text, err = convertToJSON(text, strings.ToLower(filepath.Ext(path))); err != nil {
		return nil, fmt.Errorf("%s is %w", path, err)
	}
	file := &clientFile{}
	if file.root, err = jsontree.ParseJSON(text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	file.path, err = filepath.Abs(path)
	return file, err
}

var position = regexp.MustCompile(`line \d+(, column \d+)?|L\d+\.C\d+`)

// convertToJSON reports only the position of a syntax error, because a parser's message may quote a secret.
func convertToJSON(text []byte, extension string) ([]byte, error) {
	var document map[string]any
	switch extension {
	case ".toml":
		err := toml.Unmarshal(text, &document)
		if syntaxError, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := syntaxError.Position()
			return nil, fmt.Errorf("not valid TOML: line %d, column %d", line, column)
		} else if err != nil {
			return nil, errors.New("not valid TOML: a key or table is defined twice")
		}
	case ".yaml", ".yml":
		if err := yaml.Unmarshal(text, &document); err != nil {
			return nil, fmt.Errorf("not valid YAML: %s", position.FindString(err.Error()))
		}
	default:
		// The line feed ends a comment on the last line.
		standard, err := hujson.Standardize(append(text, '\n'))
		if err != nil {
			return nil, fmt.Errorf("not valid JSON: %s; a TOML or YAML file needs its extension",
				position.FindString(err.Error()))
		}
		return standard, nil
	}
	text, err := json.Marshal(document, json.Deterministic(true))
	if err != nil {
		return nil, errors.New("not supported: it has a key or value that JSON cannot represent")
	}
	return text, nil
}

// listServers returns the servers at every known location.
func (f *clientFile) listServers() (servers []clientServer) {
	workspace := filepath.Dir(f.path)
	clientDirectories := []string{".vscode", ".cursor", ".codex", ".gemini", ".roo", ".zed", ".devcontainer"}
	if slices.Contains(clientDirectories, filepath.Base(workspace)) {
		workspace = filepath.Dir(workspace)
	}
	for _, path := range serverListPaths {
		list := f.root.GetMember(path...)
		for key, value := range list.IterateMembers() {
			// VS Code's "extensions" has lists of recommendations.
			if path[0] != "extensions" || value.GetKind() == jsontree.Object {
				servers = append(servers, clientServer{key, value, workspace, f.isExcluded(key)})
			}
		}
		for value := range list.IterateItems() {
			if name := value.GetMember("name").GetText(); name != "" {
				servers = append(servers, clientServer{name, value, workspace, false})
			}
		}
	}
	// OpenCode and Crush have their servers directly under "mcp", where other clients have settings.
	for key, value := range f.root.GetMember("mcp").IterateMembers() {
		if isTypedServer(value) {
			servers = append(servers, clientServer{key, value, workspace, false})
		}
	}
	// Claude Code's ~/.claude.json has more servers for each project.
	for directory, project := range f.root.GetMember("projects").IterateMembers() {
		disabled := listStrings(project.GetMember("disabledMcpServers"))
		for key, value := range project.GetMember("mcpServers").IterateMembers() {
			servers = append(servers, clientServer{key, value, directory, slices.Contains(disabled, key)})
		}
	}
	return servers
}

func isTypedServer(value jsontree.Value) bool { return value.GetMember("type").GetText() != "" }

// isExcluded applies Gemini CLI's lists of server names.
func (f *clientFile) isExcluded(key string) bool {
	allowed := f.root.GetMember("mcp", "allowed")
	return slices.Contains(listStrings(f.root.GetMember("mcp", "excluded")), key) ||
		allowed.GetKind() == jsontree.Array && !slices.Contains(listStrings(allowed), key)
}

// globalSetting matches the top-level keys that can affect a client's servers or tools.
var globalSetting = regexp.MustCompile(`(?i)mcp|tools$|^permissions?$|^sandbox$`)

// listGlobalSettings returns the top-level keys that can affect the servers and are not imported.
func (f *clientFile) listGlobalSettings() (keys []string) {
	for key, value := range f.root.IterateMembers() {
		isServerList := slices.ContainsFunc(serverListPaths, func(path []string) bool { return path[0] == key })
		if globalSetting.MatchString(key) && !isServerList && !isEmpty(value) {
			keys = append(keys, key)
		}
	}
	for key, value := range f.root.GetMember("mcp").IterateMembers() {
		if !slices.Contains([]string{"servers", "inputs", "allowed", "excluded"}, key) && !isTypedServer(value) {
			keys = append(keys, "mcp."+key)
		}
	}
	return keys
}

// findInput returns the definition of VS Code's ${input:id}.
func (f *clientFile) findInput(id string) jsontree.Value {
	for _, inputs := range []jsontree.Value{f.root.GetMember("inputs"), f.root.GetMember("mcp", "inputs")} {
		for input := range inputs.IterateItems() {
			if input.GetMember("id").GetText() == id {
				return input
			}
		}
	}
	return jsontree.Value{}
}

func listStrings(array jsontree.Value) (items []string) {
	for item := range array.IterateItems() {
		items = append(items, item.GetText())
	}
	return items
}

func isEmpty(value jsontree.Value) bool { return value.GetText() == "" && value.CountElements() == 0 }

// trackedObject records which members of an object were imported, so that the rest can be reported.
type trackedObject struct {
	value    jsontree.Value
	consumed []string
}

// consumeMember returns the first member of keys, which are clients' names for one setting, that is not null.
func (o *trackedObject) consumeMember(keys ...string) jsontree.Value {
	for _, key := range keys {
		if member := o.value.GetMember(key); member.IsPresent() && member.GetKind() != jsontree.Null {
			o.consumed = append(o.consumed, key)
			return member
		}
	}
	return jsontree.Value{}
}

func (o *trackedObject) listUnconsumedKeys() (keys []string) {
	for key, member := range o.value.IterateMembers() {
		if !slices.Contains(o.consumed, key) && !isEmpty(member) {
			keys = append(keys, key)
		}
	}
	return keys
}
