package config

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"harbor/internal/testenv"
)

type variables map[string]string

func (v variables) lookupVariable(name string) (string, bool) {
	value, ok := v[name]
	return value, ok
}

func writeFile(t testing.TB, path, text string) string {
	t.Helper()
	testenv.WriteFiles(t, filepath.Dir(path), map[string]string{filepath.Base(path): text})
	return path
}

func assertErrorContains(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, expected one with %q", err, part)
		}
	}
}

func loadTestSettings(t *testing.T, flags Flags, env variables) *Settings {
	t.Helper()
	s, err := LoadSettings(flags, env.lookupVariable)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestDefaults(t *testing.T) {
	s := loadTestSettings(t, Flags{}, nil)
	if s.Listen != "127.0.0.1:3333" || s.Stdio || s.Tools != Scoped || !s.ExecutionEnabled || !s.Audit ||
		s.RunTimeout != 30*time.Second || s.TokenCacheTTL != 5*time.Minute || s.ApprovalTTL != time.Hour ||
		s.TokenCache.Type != "in-memory" || s.AgentName != "mcp-agent" || s.Sandbox != (Limits{}) {
		t.Errorf("unexpected defaults: %+v", s)
	}
}

func TestPrecedence(t *testing.T) {
	file := writeFile(t, filepath.Join(t.TempDir(), "gateway.json"),
		`{"runTimeoutMs": 5, "traceLogPath": "trace.log", `+
			`"defaults": {"sandbox": {"memoryLimitMb": 8, "maxApiCalls": 9}}}`)
	env := variables{
		"MCP_HOST": "::1", "MCP_PORT": "1", "MCP_TRANSPORT": "stdio", "SANDBOX_MEMORY_MB": "16", "SERVICES_DIR": "env",
	}

	s := loadTestSettings(t, Flags{Config: file}, env)
	if s.Listen != "[::1]:1" || !s.Stdio || filepath.Base(s.ServicesDir) != "env" ||
		s.RunTimeout != 5*time.Millisecond ||
		s.Sandbox != (Limits{MemoryLimitMB: 16, MaxAPICalls: 9}) ||
		s.TraceLogPath != filepath.Join(filepath.Dir(file), "trace.log") {
		t.Errorf("the environment should beat the file: %+v", s)
	}
	s = loadTestSettings(t, Flags{Listen: ":2", Services: "flag"}, env)
	if s.Listen != ":2" || s.Stdio || filepath.Base(s.ServicesDir) != "flag" {
		t.Errorf("flags should beat the environment: %+v", s)
	}
}

func TestDefaultServicesDirectory(t *testing.T) {
	file := writeFile(t, filepath.Join(t.TempDir(), "gateway.json"), `{}`)
	if s := loadTestSettings(t, Flags{}, nil); !filepath.IsAbs(s.ServicesDir) || s.ServicesOptional {
		t.Errorf("alone it is required: %+v", s)
	}
	if s := loadTestSettings(t, Flags{Config: file}, nil); s.ServicesDir == "" || !s.ServicesOptional {
		t.Errorf("beside --config it is optional: %+v", s)
	}
	if s := loadTestSettings(t, Flags{Config: file, Bare: true}, nil); s.ServicesDir != "" {
		t.Errorf("the bare form read %s", s.ServicesDir)
	}
	if s := loadTestSettings(t, Flags{Config: file, Bare: true}, variables{"SERVICES_DIR": "x"}); s.ServicesDir == "" {
		t.Error("the bare form ignored SERVICES_DIR")
	}
}

func TestExecutionNeedsExactlyTrue(t *testing.T) {
	for value, expected := range map[string]bool{"true": true, "": false, "1": false, "TRUE": false, "false": false} {
		actual := loadTestSettings(t, Flags{}, variables{"HARBOR_MCP_EXECUTION_ENABLED": value}).ExecutionEnabled
		if actual != expected {
			t.Errorf("%q gave %v", value, actual)
		}
	}
}

func TestBadSettingsAreReportedTogether(t *testing.T) {
	_, err := LoadSettings(Flags{Tools: "runjs"}, variables{
		"MCP_PORT": "http", "SANDBOX_MEMORY_MB": "0", "ENABLE_AUDIT": "perhaps", "HARBOR_PUBLIC_URL": "example.com",
		"HARBOR_STORE": "redis://:hunter2@cache", "HARBOR_TOKEN": "hunter2", "HARBOR_ADMIN_TOKEN": "hunter2",
	}.lookupVariable)
	assertErrorContains(t, err, "Did you mean run-js?", "MCP_PORT: must be a whole number", "SANDBOX_MEMORY_MB",
		"ENABLE_AUDIT",
		"HARBOR_PUBLIC_URL", "HARBOR_SECRET_KEY", "HARBOR_ADMIN_TOKEN: must differ")
	if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a secret is in %q", err)
	}
}

func TestBadGatewayFile(t *testing.T) {
	for text, expected := range map[string]string{
		"{\n\"runTimeoutMS\": 1}": "gateway.json:2: runTimeoutMS: unknown key. " +
			"Did you mean runTimeoutMs?",
		`{"runTimeoutMs": 60001}`:                       "runTimeoutMs: must be a whole number from 1 to 60000",
		`{"runTimeoutMs": 0}`:                           "from 1 to 60000",
		`{"mcpServers": {}}`:                            "harbor import",
		`{"defaults": {"name": "x"}}`:                   "defaults.name",
		`{"defaults": {"polcy": {}}}`:                   "Did you mean policy?",
		`{"servers": [{}]}`:                             "servers[0].alias: is required",
		`{"servers": [{"alias": "a"}, {"alias": "a"}]}`: `servers[1].alias: "a" is used twice`,
		`{"servers": [{"alias": "a", "comand": "x"}]}`:  "Did you mean command?",
		`{"servers": [{"alias": "a", "auth": {"type": "bearer", "token": "t"}}]}`:   "${NAME}",
		`{"servers": [{"alias": "a", "auth": {"type": "basic", "password": "p"}}]}`: "auth.password: this file holds",
		`{"servers": [{"alias": "a", "auth": {"type": "api-key", "value": "k"}}]}`:  "auth.value: this file holds",
		"{\n\n,}": "line 3",
		`[]`:      "must be an object",
	} {
		_, err := LoadSettings(Flags{Config: writeFile(t, filepath.Join(t.TempDir(), "gateway.json"), text)},
			variables{}.lookupVariable)
		assertErrorContains(t, err, expected)
	}
}
