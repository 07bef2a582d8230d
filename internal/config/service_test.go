package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"harbor/internal/jsontree"
)

func readTestGateway(t testing.TB, text string, env variables) *Gateway {
	t.Helper()
	s, err := LoadSettings(Flags{Config: writeFile(t, filepath.Join(t.TempDir(), "gateway.json"), text)},
		env.lookupVariable)
	if err != nil {
		t.Fatal(err)
	}
	g, err := s.ReadGateway()
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// readServiceConfig loads services/shop beside gateway.json.
func readServiceConfig(t testing.TB, g *Gateway, text string) (*Service, error) {
	t.Helper()
	path := writeFile(t, filepath.Join(filepath.Dir(g.settings.ConfigFile), "services/shop/config.json"), text)
	return g.ReadDirectory(filepath.Dir(path))
}

func mustReadServiceConfig(t *testing.T, g *Gateway, text string) *Service {
	t.Helper()
	s, err := readServiceConfig(t, g, text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func decodeFields(t *testing.T, s Strategy) map[string]any {
	t.Helper()
	all := map[string]any{}
	if err := s.DecodeSettings(&all); err != nil {
		t.Fatal(err)
	}
	return all
}

func TestDirectoryWithoutConfig(t *testing.T) {
	s, err := readTestGateway(t, `{}`, nil).ReadDirectory(filepath.Join(t.TempDir(), "shop"))
	if err != nil || s.Name != "shop" || !s.Enabled || s.MCP != nil || s.Spec.Source != "file" ||
		s.API.MaxRetries != 1 ||
		s.API.GetURL() != "" || s.CircuitBreaker.Type != "count-based" || s.Idempotency.Type != "noop" ||
		s.Auth.Type != "" {
		t.Errorf("actual %+v, %v", s, err)
	}
}

func TestConfigErrorNamesFileAndKey(t *testing.T) {
	g := readTestGateway(t, `{}`, variables{"SECRET": "hunter2", "HARBOR_TOKEN": "hunter2"})
	for _, c := range [][2]string{
		{"{\n\"api\": {\n\"baseURL\": \"x\"}}", "config.json:3: api.baseURL: unknown key. Did you mean baseUrl"},
		{"{\r\n\"api\": {\"host\": \"h\",\r\n\r\n\"port\": \"80\"}}",
			"config.json:4: api.port: must be a whole number, but is a JSON string"},
		{`{"api": {"host": "h", "port": 65536}}`, "from 1 to 65535"},
		{`{"api": {"maxRetries": 1.5}}`, "whole number"},
		{`{"sandbox": {"zzz": 1}}`, "Known keys: executeTimeoutMs,"},
		{`{"enabled": "no"}`, "true or false"},
		{`{"auth": null}`, "auth: must be an object"},
		{`{"auth": {"token": "x"}}`, `auth: needs a "type"`},
		{`{"policy": {}, "policy": {}}`, "given twice"},
		{`{"policy": {"rules": [{"effect": "aprove"}]}}`,
			"policy.rules[0].effect: must be one of allow, approve, block. Did you mean approve?"},
		{`{"policy": {"rules": [{"name": "x"}]}}`, `needs an "effect"`},
		{`{"api": {"baseUrl": "${SECRET}"}}`, "api.baseUrl: must be a URL"},
		{`{"api": {"baseUrl": "http://u:${SECRET}@h"}}`, "no user"},
		{`{"api": {"baseUrl": "http://h", "port": 1}}`, "give either"},
		{`{"api": {"host": "https://h"}}`, "host name alone"},
		{`{"api": {"host": "h:80"}}`, "host name alone"},
		{`{"api": {"basePath": "/v1"}}`, `needs "host"`},
		{`{"api": {"allowedOrigins": ["http://h/x"]}}`, "allowedOrigins[0]"},
		{`{"api": {"headers": {"X": "${SECRET}\n"}}}`, "api.headers.X"},
		{`{"api": {"tls": {"keyPath": "k"}}}`, "go together"},
		{`{"spec": {"source": "url"}}`, "spec.url"},
		{`{"mcp": {}}`, "mcp.command: is required"},
		{`{"mcp": {"command": "x"}, "spec": {}}`, "not both"},
		{`{"credentials": {"type": "bearer", "token": "${NOPE}"}}`, "credentials.token: the variable NOPE is not set"},
		{`{"credentials": {"type": "bearer", "token": "${SECRET"}}`, "${VARIABLE}"},
		{`{"credentials": {"type": "bearer", "token": "${file:none}"}}`, "none"},
		{`{"credentials": {"type": "bearer", "token": "${HARBOR_TOKEN}"}}`, "own secrets"},
		{`{"credentials": {"type": "bearer", "tokenEnv": "HARBOR_ADMIN_TOKEN"}}`, "own secrets"},
		{`{"mcp": {"command": "x", "env": {"A": "${MCP_TOKEN}"}}}`, "own secrets"},
	} {
		_, err := readServiceConfig(t, g, c[0])
		assertErrorContains(t, err, "config.json:", c[1])
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("a secret is in %q", err)
		}
	}
}

func TestBaseURL(t *testing.T) {
	g := readTestGateway(t, `{"defaults": {"api": {"protocol": "https", "port": 8443}}}`, nil)
	for api, expected := range map[string]string{
		`{}`:                               "",
		`{"baseUrl": "http://h/v1/"}`:      "http://h/v1",
		`{"host": "h", "basePath": "v1/"}`: "https://h:8443/v1",
		`{"host": "::1", "port": 80}`:      "https://[::1]:80",
	} {
		if actual := mustReadServiceConfig(t, g, `{"api": `+api+`}`).API.GetURL(); actual != expected {
			t.Errorf("%s gave %q, expected %q", api, actual, expected)
		}
	}
}

func TestExpansion(t *testing.T) {
	g := readTestGateway(t, `{"defaults": {"api": {"headers": {"Shared": "${file:shared}"}}}}`,
		variables{"A": `"${B}\`, "B": "no"})
	root := filepath.Dir(g.settings.ConfigFile)
	writeFile(t, filepath.Join(root, "shared"), "beside the gateway\n")
	writeFile(t, filepath.Join(root, "services/shop/key"), "\uFEFF${B}\r\n")
	s := mustReadServiceConfig(t, g, `{"description": "${A}", `+
		`"credentials": {"type": "bearer", "token": "${A}|${file:key}|$${A}|$A"}}`)
	if actual := decodeFields(t, s.Credentials)["token"]; actual != `"${B}\|${B}|${A}|$A` {
		t.Errorf("token is %q", actual)
	}
	if s.Description != "${A}" || s.API.Headers["Shared"] != "beside the gateway" || len(s.Files) != 2 {
		t.Errorf("actual %+v", s)
	}
}

func TestAnyValueSurvivesExpansion(t *testing.T) {
	env := variables{}
	g := readTestGateway(t, `{"servers": [{"alias": "a", "command": "x", "args": ["<${V}>"]}]}`, env)
	rapid.Check(t, func(t *rapid.T) {
		env["V"] = rapid.String().Draw(t, "value")
		if s, err := g.ReadServer("a"); err != nil || s.MCP.Args[0] != "<"+env["V"]+">" {
			t.Fatalf("actual %+v, %v", s, err)
		}
	})
}

func TestGeneratedSecretsCannotBeRead(t *testing.T) {
	dir := t.TempDir()
	g := readTestGateway(t, `{}`, variables{"HARBOR_STATE_DIR": dir})
	secret := writeFile(t, filepath.Join(dir, AdminTokenFile), "x")
	link := filepath.Join(t.TempDir(), "symlink")
	if err := os.Symlink(secret, link); err != nil {
		t.Skip(err)
	}
	for _, path := range []string{secret, link, filepath.Join(dir, SecretKeyFile)} {
		for key, value := range map[string]string{"token": "${file:" + path + "}", "tokenFile": path} {
			_, err := readServiceConfig(t, g,
				`{"credentials": {"type": "bearer", "`+key+`": `+string(jsontree.AppendString(nil, value))+`}}`)
			assertErrorContains(t, err, "own secrets")
		}
	}
}

const gatewayWithDefaults = `{"defaults": {
	"api": {"maxRetries": 3, "headers": {"A": "1", "B": "1"}},
	"auth": {"type": "jwt-validation", "issuer": "i", "audience": "all"},
	"credentials": {"type": "bearer", "token": "${SHARED}"},
	"idempotency": {"type": "in-memory", "idempotencyKeyTtlMs": 5},
	"sandbox": {"maxApiCalls": 9},
	"policy": {"default": "block", "rules": [{"name": "shared", "effect": "approve"}]}
}, "servers": [
	{"alias": "docs", "endpointUrl": "http://h/mcp", "auth": {"type": "oauth", "tokenFile": "t.json"}},
	{"alias": "unset", "command": "x"},
	{"alias": "off", "command": "${NOPE}", "enabled": false}
]}`

func TestInvalidTypeErrorNamesVariable(t *testing.T) {
	g := readTestGateway(t, `{}`, variables{"IDEMPOTENCY_TYPE": "reddis"})
	for text, namesVariable := range map[string]bool{`{}`: true, `{"idempotency": {"type": "own"}}`: false} {
		_, err := SelectStrategy(mustReadServiceConfig(t, g, text).Idempotency, map[string]bool{"redis": true})
		if err == nil || strings.HasPrefix(err.Error(), "IDEMPOTENCY_TYPE: ") != namesVariable {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func TestDefaultsMerge(t *testing.T) {
	g := readTestGateway(t, gatewayWithDefaults, variables{"IDEMPOTENCY_TYPE": "redis"})
	s := mustReadServiceConfig(t, g, `{"api": {"maxRetries": 0, "headers": {"B": "2"}},
		"auth": {"audience": "shop"}, "credentials": {"type": "none"},
		"sandbox": {"memoryLimitMb": 8}, "policy": {"rules": [{"name": "own", "effect": "allow"}]}}`)

	if s.API.MaxRetries != 0 || s.API.Headers["A"] != "1" || s.API.Headers["B"] != "2" {
		t.Errorf("api is %+v", s.API)
	}
	auth := decodeFields(t, s.Auth)
	if s.Auth.Type != "jwt-validation" || auth["issuer"] != "i" || auth["audience"] != "shop" {
		t.Errorf("a block without a type should amend: %v", auth)
	}
	if s.Credentials.Type != "none" || len(decodeFields(t, s.Credentials)) != 0 {
		t.Error("a block with a type should replace")
	}
	if s.Idempotency.Type != "redis" || decodeFields(t, s.Idempotency)["idempotencyKeyTtlMs"] != 5.0 {
		t.Errorf("the variable should pick the type and keep the rest: %+v", s.Idempotency)
	}
	if actual := s.Sandbox.WithDefaults(g.settings.Sandbox); actual != (Limits{MemoryLimitMB: 8, MaxAPICalls: 9}) {
		t.Errorf("limits are %+v", actual)
	}
	rules := s.Policy.Rules
	if s.Policy.Default != "block" || len(rules) != 2 || !rules[0].Shared || rules[1].Shared || rules[1].Name != "own" {
		t.Errorf("policy is %+v", s.Policy)
	}
	own := mustReadServiceConfig(t, g, `{"credentials": {"type": "none"}, "idempotency": {"type": "noop"}}`)
	if own.Idempotency.Type != "noop" {
		t.Error("a service should beat the environment")
	}
}

func TestServers(t *testing.T) {
	g := readTestGateway(t, gatewayWithDefaults, nil)
	s, err := g.ReadServer("docs")
	if err != nil {
		t.Fatal(err)
	}
	if s.MCP.Transport != "http" || s.Auth.Type != "jwt-validation" || s.Credentials.Type != "oauth" ||
		len(s.Policy.Rules) != 1 ||
		decodeFields(t, s.Credentials)["tokenFile"] != filepath.Join(s.Dir, "t.json") {
		t.Errorf("actual %+v", s)
	}
	_, err = g.ReadServer("unset")
	assertErrorContains(t, err, "gateway.json:4: defaults.credentials.token: the variable SHARED is not set")
	if s, err := g.ReadServer("off"); err != nil || s.Enabled {
		t.Errorf("actual %+v, %v", s, err)
	}
	if names, _ := ListVariables(g.settings.ConfigFile); !slices.Equal(names, []string{"SHARED", "MCP_TOKEN"}) {
		t.Errorf("variables are %v", names)
	}
}

func TestEncodingsAndLineEndings(t *testing.T) {
	g := readTestGateway(t, "\uFEFF{\r\n\"$schema\": \"x\"}\r\n", nil)
	const clean = "{\n\t\"$schema\": \"x\",\n\t\"description\": \"Café\"\n}\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	expected := mustReadServiceConfig(t, g, clean)
	for _, text := range []string{"\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), wide} {
		actual := mustReadServiceConfig(t, g, text)
		if actual.Description != "Café" || actual.Digest != expected.Digest {
			t.Errorf("%q gave %+v", text, actual)
		}
	}
	_, err := readServiceConfig(t, g, strings.Repeat(" ", MaxFileBytes)+"{}")
	assertErrorContains(t, err, "over the limit")
}

func TestStrategy(t *testing.T) {
	g := readTestGateway(t, `{}`, nil)
	parse := func(block string) Strategy {
		return mustReadServiceConfig(t, g, "{\"circuitBreaker\":\n"+block+"}").CircuitBreaker
	}
	options := struct {
		Threshold int `json:"failureThreshold" range:"1,"`
		Recovery  int `json:"recoveryTimeMs"`
	}{5, 30}
	err := parse(`{"failureThreshold": 2}`).DecodeSettings(&options)
	if err != nil || options.Threshold != 2 || options.Recovery != 30 {
		t.Errorf("actual %+v, %v", options, err)
	}
	assertErrorContains(t, parse("{\n\"failureTreshold\": 2}").DecodeSettings(&options),
		"config.json:3: circuitBreaker.failureTreshold", "Did you mean failureThreshold?")
	assertErrorContains(t, parse(`{"failureThreshold": 0}`).DecodeSettings(&options), "from 1 to")
	assertErrorContains(t, parse(`{"type": "x"}`).NewKeyError("type", "no"), "config.json:2: circuitBreaker.type: no")

	same := parse(`{"type": "x", "a": 1}`).GetFingerprint()
	if parse(`{"a":1,"type":"x"}`).GetFingerprint() != same || parse(`{"type": "x", "a": 2}`).GetFingerprint() == same {
		t.Error("a fingerprint should follow content alone")
	}
}

func FuzzReadDirectory(f *testing.F) {
	f.Add(`{"api": {"host": "${A}", "headers": {"a~/b": "$${"}}, "auth": {"type": "x", "y": [{}]}}`)
	f.Add(`{"mcp": {"command": "x", "args": ["\ud800"]}, "policy": {"rules": [{"effect": "block"}]}}`)
	g := readTestGateway(f, gatewayWithDefaults, variables{"A": "a", "SHARED": "s"})
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "file:") {
			t.Skip("it could name any file")
		}
		if _, err := readServiceConfig(t, g, text); err != nil && !strings.Contains(err.Error(), ".json") {
			t.Errorf("%q names no file", err)
		}
	})
}
