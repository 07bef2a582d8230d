package scaffold

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"harbor/internal/auth/oauthclient"
	"harbor/internal/invoke/policy"
	"harbor/internal/jsontree"
)

// clientCase is a client's file with one server.
type clientCase struct {
	path, text string
	// expected maps JSON pointers in config.json to their text, which is "" for an absent value.
	expected      map[string]string
	expectedNotes []string
}

var clientCases = map[string]clientCase{
	"Codex subprocess": {".codex/config.toml", `model = "any"
# A comment.
[mcp_servers.s]
command = "server"
args = ["${literal}"]
env_vars = ["REGION", {name = "ZONE"}]
enabled = false
required = true
startup_timeout_sec = 12.5
tool_timeout_sec = 90
enabled_tools = ["read", "drop", "send"]
disabled_tools = ["drop"]
env.API_KEY = "hush"
tools.send.approval_mode = "prompt"
tools.read.approval_mode = "approve"
`, map[string]string{
		"/enabled": "false", "/mcp/args/0": "$${literal}", "/mcp/env/ZONE": "${ZONE}", "/mcp/allowTools/1": "drop",
		"/mcp/env/API_KEY": "${S_API_KEY}", "/mcp/startTimeoutMs": "12500", "/mcp/requestTimeoutMs": "90000",
		"/policy/rules/0/when": "destructive", "/policy/rules/1/when": `path in ["drop"]`,
		"/policy/rules/1/effect": "block", "/policy/rules/2/when": `path in ["send"]`,
	}, []string{`"required"`, `"tools.read.approval_mode"`}},

	"Codex bearer": {"config.toml", `[mcp_servers.s]
url = "https://h/mcp"
bearer_token_env_var = "DOCS_TOKEN"
http_headers = {X-MCP-Readonly = "true", Accept = "text/plain"}
env_http_headers = {X-Tenant = "TENANT"}
`, map[string]string{
		"/credentials/token": "${DOCS_TOKEN}", "/mcp/headers/X-MCP-Readonly": "true",
		"/mcp/headers/X-Tenant": "${TENANT}", "/mcp/headers/Accept": "",
	}, []string{`"Accept"`}},

	"Codex OAuth": {"config.toml", `[mcp_servers.s]
url = "https://h/mcp"
scopes = ["read"]
oauth_resource = "https://h/"
`, map[string]string{
		"/credentials/type": "oauth", "/credentials/scopes/0": "read", "/credentials/resource": "https://h/",
	}, []string{"harbor auth login --server s"}},

	"VS Code": {".vscode/mcp.json", `{
		// A comment.
		"inputs": [{"id": "api-key", "description": "The key"}],
		"servers": {"s": {"command": "server", "sandboxEnabled": true, "dev": {"watch": "*.js"},
			"args": ["${workspaceFolderBasename}${/}a", "${config:a.b}", "${input:api-key}", "${UNSET:-}"],
			"env": {"KEY": "${input:api-key}", "REMOVED": null}, "envFile": "${workspaceFolder}/.env"}}}`,
		map[string]string{
			"/enabled": "false", "/mcp/args/0": "project/a", "/mcp/args/1": "${S_A_B}", "/mcp/args/2": "${S_API_KEY}",
			"/mcp/args/3": "", "/mcp/env/KEY": "${S_API_KEY}", "/mcp/env/PEM": "${S_PEM}", "/mcp/env/DB": "${S_DB}",
		}, []string{`"sandboxEnabled"`, `"dev"`}},

	"Claude Code": {".claude.json", `{"projects": {"/srv/app": {"disabledMcpServers": ["s"], "mcpServers": {"s": {
		"type": "sse", "url": "https://h/events", "headersHelper": "print-headers",
		"oauth": {"clientId": "1601185624273.8899143856786", "callbackPort": 3118, "scopes": "a b", "x": 1}}}}}}`,
		map[string]string{
			"/enabled": "false", "/mcp/transport": "sse", "/credentials/clientId": "1601185624273.8899143856786",
			"/credentials/redirectUri": "http://localhost:3118/callback", "/credentials/scopes/1": "b",
		}, []string{`"headersHelper"`, `"oauth.x"`}},

	"Claude Desktop proxy": {"claude_desktop_config.json", `{"mcpServers": {"s": {"command": "npx",
		"args": ["mcp-remote", "--header", "Authorization:${AUTH}"], "env": {"AUTH": "Bearer hush"}}}}`,
		map[string]string{"/mcp/args/2": "Authorization:$${AUTH}", "/mcp/env/AUTH": "${S_AUTH}"}, nil},

	"Cursor": {".cursor/mcp.json", `{"mcpServers": {"s": {"url": "https://h/sse",
		"auth": {"CLIENT_ID": "${env:ID}", "CLIENT_SECRET": "hush"}}}}`,
		map[string]string{
			"/mcp/transport": "sse", "/credentials/clientId": "${ID}",
			"/credentials/clientSecretEnv": "S_CLIENT_SECRET",
		}, nil},

	"Gemini CLI": {".gemini/settings.json", `{"mcp": {"excluded": ["s"]}, "mcpServers": {"s": {
		"httpUrl": "https://h/mcp", "timeout": 45000, "trust": true, "headers": {"X-Tenant": "$MY_TENANT"},
		"oauth": {"enabled": true, "clientId": "id", "clientSecret": "$MY_SECRET",
			"authorizationUrl": "https://id.test/authorize", "tokenUrl": "https://id.test/token"}}}}`,
		map[string]string{
			"/enabled": "false", "/mcp/requestTimeoutMs": "45000", "/mcp/headers/X-Tenant": "${MY_TENANT}",
			"/credentials/issuer": "https://id.test", "/credentials/clientSecretEnv": "MY_SECRET",
		}, []string{`"trust"`}},

	"Cline": {"settings.json", `{"mcpServers": {"s": {"command": "uvx server", "timeout": 60, "disabled": false,
		"description": "Notes", "autoApprove": ["read"]}}}`,
		map[string]string{
			"/enabled": "", "/mcp/command": "uvx", "/mcp/requestTimeoutMs": "60000", "/description": "Notes",
		}, []string{`"autoApprove"`}},

	"Copilot CLI": {"mcp-config.json", `{"mcpServers": {"s": {"type": "local", "command": "x", "tools": []}}}`,
		map[string]string{"/enabled": "false"}, []string{"empty"}},

	"OpenCode": {"opencode.json", `{"mcp": {"s": {"type": "local", "command": ["npx", "server"],
		"environment": {"KEY": "{env:MY_KEY}"}}}}`,
		map[string]string{"/mcp/args/0": "server", "/mcp/env/KEY": "${MY_KEY}"}, nil},

	"Zed": {"settings.json", `{"context_servers": {"s": {"command": {"path": "server", "args": ["a"]}}}}`,
		map[string]string{"/mcp/command": "server", "/mcp/args/0": "a"}, nil},

	"Goose": {"config.yaml", "extensions:\n  s:\n    type: stdio\n    cmd: server\n    env_keys: [MY_KEY]\n",
		map[string]string{"/mcp/command": "server", "/mcp/env/MY_KEY": "${MY_KEY}"}, nil},

	"Continue": {"config.yaml", "mcpServers:\n- name: s\n  command: server\n  env:\n    KEY: ${{ secrets.MY_KEY }}\n",
		map[string]string{"/mcp/env/KEY": "${MY_KEY}"}, nil},
}

func (c clientCase) importText(t *testing.T, workspace, text string) (*ServiceDirectory, jsontree.Value) {
	t.Helper()
	imported, err := ImportServers(writeFile(t, filepath.Join(workspace, c.path), text), lookupEmptyEnv)
	if err != nil || len(imported.Servers) != 1 || imported.Servers[0].Err != nil {
		t.Fatal(imported, err)
	}
	directory := imported.Servers[0].Directory
	written, err := encodeIndentedJSON(directory.config)
	if err != nil {
		t.Fatal(err)
	}
	return directory, jsontree.MustParse(string(written))
}

func TestImportConvertsOrReportsEachClientsKeys(t *testing.T) {
	for name, c := range clientCases {
		t.Run(name, func(t *testing.T) {
			workspace := filepath.Join(t.TempDir(), "project")
			writeFile(t, filepath.Join(workspace, ".env"), "PEM=\"a\r\nhush=\r\n\"\r\nexport DB=hush\r\n")
			directory, file := c.importText(t, workspace, c.text)
			for pointer, expected := range c.expected {
				if actual := file.GetByPointer(pointer).GetText(); actual != expected {
					t.Errorf("%s is %q, expected %q", pointer, actual, expected)
				}
			}
			for _, expected := range c.expectedNotes {
				if !hasNote(directory, expected) {
					t.Errorf("no note has %s: %q", expected, directory.Notes)
				}
			}
			if strings.Contains(file.GetRaw()+strings.Join(directory.Notes, ""), "hush") {
				t.Errorf("a secret is in %s or %q", file.GetRaw(), directory.Notes)
			}

			variant, variantFile := c.importText(t, workspace, "\uFEFF"+strings.ReplaceAll(c.text, "\n", "\r\n"))
			if variantFile.GetRaw() != file.GetRaw() || !slices.Equal(variant.Notes, directory.Notes) {
				t.Errorf("a byte-order mark and CRLF gave %s and %q", variantFile.GetRaw(), variant.Notes)
			}

			directory.config.Enabled = nil
			service, _ := writeAndLoadService(t, directory)
			if _, err := policy.CompilePolicy(service.Policy); err != nil {
				t.Error(err)
			}
			if service.Credentials.Type == "oauth" {
				resource := oauthclient.Resource{URL: service.MCP.EndpointURL}
				if _, err := oauthclient.NewClient(service, resource, lookupEmptyEnv); err != nil {
					t.Error(err)
				}
			}
		})
	}
}

func TestImportReportsGlobalSettingsAndRenamesDuplicates(t *testing.T) {
	imported, err := ImportServers(writeFile(t, filepath.Join(t.TempDir(), "mcp.json"), `{
		"theme": "dark", "permission": {"s_*": "deny"}, "mcpServers": {"s": {"command": "a"}},
		"projects": {"/srv": {"mcpServers": {"s": {"command": "b"}}}}}`), lookupEmptyEnv)
	if err != nil || !slices.Equal(imported.IgnoredKeys, []string{"permission"}) ||
		imported.Servers[1].Directory.Name != "s-2" {
		t.Errorf("actual %+v, %v", imported, err)
	}
}

func TestImportReportsSyntaxErrorsWithoutTheirText(t *testing.T) {
	for path, text := range map[string]string{"a.toml": "a = 1\nb = hush", "a.yaml": "a: 1\nb: hush: c"} {
		_, err := ImportServers(writeFile(t, filepath.Join(t.TempDir(), path), text), lookupEmptyEnv)
		if err == nil || !strings.Contains(err.Error(), "line 2") || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s gave %v", path, err)
		}
	}
}

func FuzzImportServers(f *testing.F) {
	for _, c := range clientCases {
		f.Add(c.text, filepath.Ext(c.path) == ".toml")
	}
	f.Fuzz(func(t *testing.T, text string, isTOML bool) {
		name := map[bool]string{true: "a.toml", false: "a.json"}[isTOML]
		imported, _ := ImportServers(writeFile(t, filepath.Join(t.TempDir(), name), text), lookupEmptyEnv)
		for _, server := range imported.Servers {
			if server.Directory != nil && len(server.Directory.config.Policy.Rules) == 0 {
				t.Errorf("%q has no policy", server.Key)
			}
		}
	})
}
