package scaffold

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func importServer(t *testing.T, server string) *ServiceDirectory {
	t.Helper()
	imported, err := ImportServers(writeFile(t, filepath.Join(t.TempDir(), "mcp.json"),
		`{"mcpServers": {"s": `+server+`}}`), lookupEmptyEnv)
	all := imported.Servers
	if err != nil || all[0].Err != nil {
		t.Fatal(err, all)
	}
	return all[0].Directory
}

func TestImportOmitsSecrets(t *testing.T) {
	for _, server := range []string{
		`{"command": "x", "env": {"API_KEY": "hush"}}`,
		`{"command": "x", "env": {"INNOCENT": "hush-42"}}`,
		`{"command": "x", "env": {"DB": "postgres://me:hush@db/app"}}`,
		`{"command": "x", "env": {"A_TOKEN": "${A:-hush}"}}`,
		`{"command": "x", "env": {"HEADERS": "{\"X\": \"hush\"}"}}`,
		`{"command": "x", "args": ["--api-key", "hush"]}`,
		`{"command": "x", "args": ["--password=hush"]}`,
		`{"command": "x", "args": ["-e", "GITHUB_PAT=hush"]}`,
		`{"command": "x", "args": ["--header", "X-Thing: hush"]}`,
		`{"command": "x", "args": ["postgres://me:hush@db/app"]}`,
		`{"command": "x", "args": ["Server=db;Password=hush"]}`,
		`{"command": "x", "args": ["--config", "{\"apiKey\":\"hush\"}"]}`,
		`{"command": "x", "args": ["hush9f8e7d6c5b4a39281706"]}`,
		`{"command": "x", "args": ["sk-hush"]}`,
		`{"command": "x --token hush"}`,
		`{"url": "https://h/mcp?apiKey=hush"}`,
		`{"url": "https://h/s/hush9f8e7d6c5b4a39281706/mcp"}`,
		`{"url": "https://h/mcp", "headers": {"Authorization": "Bearer hush"}}`,
		`{"url": "https://h/mcp", "headers": {"Authorization": "Basic hush", "X-Api-Key": "hush"}}`,
	} {
		f := importServer(t, server)
		_, file := writeAndLoadService(t, f)
		if len(f.Variables) == 0 || strings.Contains(file.GetRaw()+f.Variables[0].Description, "hush") {
			t.Errorf("%s gave %s", server, file.GetRaw())
		}
	}
}

func TestImportKeepsNonSecretValues(t *testing.T) {
	f := importServer(t, `{"command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem",
		"/home/me/My Documents", "--port=80", "-e", "GITHUB_TOKEN"],
		"env": {"LOG": "debug", "REGION": "eu-west-1", "PORT": 80, "HOST": "https://h/api",
			"EMPTY": "", "TOKEN": "${env:MINE}"}}`)
	service, _ := writeAndLoadService(t, f)
	m := service.MCP
	if len(f.Variables) != 1 || m.Env["TOKEN"] != "http://h/MINE" || m.Env["PORT"] != "80" || len(m.Args) != 6 {
		t.Errorf("actual %+v and %+v", m, f.Variables)
	}
}

func TestImportFromVSCode(t *testing.T) {
	workspace := t.TempDir()
	imported, err := ImportServers(writeFile(t, filepath.Join(workspace, ".vscode/mcp.json"), "\uFEFF"+`{
		// comments and trailing commas are allowed
		"servers": {
			"My Docs": {"type": "http", "url": "https://h/mcp",
				"headers": {"Authorization": "Bearer ${input:docs-token}"}},
			"fetch": {"command": "x", "args": ["${workspaceFolder}/a"],},
			"socket": {"type": "ws", "url": "wss://h/mcp"},
			"me": {"command": "/bin/harbor"},
		},
	} // the end`), lookupEmptyEnv)
	all := imported.Servers
	if err != nil || len(all) != 4 {
		t.Fatal(all, err)
	}
	if service, file := writeAndLoadService(t, all[0].Directory); service.Name != "My-Docs" ||
		file.GetMember("credentials", "token").GetText() != "${MY_DOCS_DOCS_TOKEN}" {
		t.Errorf("actual %s", file.GetRaw())
	}
	if service, _ := writeAndLoadService(t, all[1].Directory); service.Name != "fetch-mcp" ||
		!slices.Equal(service.MCP.Args, []string{workspace + "/a"}) {
		t.Errorf("actual %+v", service.MCP)
	}
	if all[2].Err == nil || all[3].Directory != nil || all[3].Err != nil {
		t.Errorf("actual %+v", all[2:])
	}
}

func TestImportRejectsInvalidFiles(t *testing.T) {
	for text, expected := range map[string]string{"{\n\"a\": hush}": "line 2", `{"servers": []}`: "no servers"} {
		_, err := ImportServers(writeFile(t, filepath.Join(t.TempDir(), "mcp.json"), text), lookupEmptyEnv)
		if err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s gave %v", text, err)
		}
	}
}
