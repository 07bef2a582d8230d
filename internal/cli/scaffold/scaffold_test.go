package scaffold

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
	"harbor/internal/upstream/openapi/spec"
)

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	testenv.WriteFiles(t, filepath.Dir(path), map[string]string{filepath.Base(path): text})
	return path
}

func lookupEmptyEnv(string) (string, bool) { return "", false }

// writeAndLoadService writes a directory and loads it as a gateway would, with only the
// variables that the directory requires. Each holds a URL ending in its own name.
func writeAndLoadService(t *testing.T, f *ServiceDirectory) (*config.Service, jsontree.Value) {
	t.Helper()
	dir, err := f.WriteFiles(filepath.Join(t.TempDir(), "services"))
	if err != nil {
		t.Fatal(err)
	}
	settings := &config.Settings{LookupEnv: func(name string) (string, bool) {
		return "http://h/" + name, f.hasVariable(name)
	}}
	gateway, _ := settings.ReadGateway()
	service, err := gateway.ReadDirectory(dir)
	if err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(service.File)
	return service, jsontree.MustParse(string(text))
}

func formatSpec(top, operation string) string {
	return `{"openapi": "3.0.0", ` + top + ` "paths": {"/pets": {"delete": {` + operation + `}}}}`
}

func scaffoldFromSpec(t *testing.T, o SpecOptions, text string) *ServiceDirectory {
	t.Helper()
	o.Name = "my-api"
	if o.Location == "" {
		o.Location = writeFile(t, filepath.Join(t.TempDir(), "openapi.json"), text)
	}
	f, err := FromSpec(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func hasNote(f *ServiceDirectory, part string) bool {
	return strings.Contains(strings.Join(f.Notes, "\n"), part)
}

func TestCredentialsFollowTheSchemes(t *testing.T) {
	const key, basic = `"k": {"type": "apiKey", "in": "query", "name": "${HOME}"}`,
		`"b": {"type": "http", "scheme": "basic"}`
	const bearer = `"t": {"type": "http", "scheme": "Bearer"}`
	for _, c := range []struct{ schemes, security, expected string }{
		{basic + "," + key + "," + bearer, `[]`, `{"type":"bearer","token":"${MY_API_TOKEN}"}`},
		{
			bearer + "," + basic, `[{"b": []}]`,
			`{"type":"basic","username":"${MY_API_USERNAME}","password":"${MY_API_PASSWORD}"}`,
		},
		{basic + "," + key, `[]`, `{"type":"api-key","in":"query","name":"$${HOME}","value":"${MY_API_API_KEY}"}`},
		{`"o": {"type": "oauth2", "flows": {"implicit": {}}}`, `[]`, `{"type":"bearer","token":"${MY_API_TOKEN}"}`},
		{`"o": {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": "/token"}}}`, `[]`,
			`{"type":"client-credentials","tokenUrl":"https://h.test/token",` +
				`"clientId":"${MY_API_CLIENT_ID}","clientSecret":"${MY_API_CLIENT_SECRET}"}`},
		{
			`"o": {"type": "oauth2", "flows": {"implicit": {}}},` + basic, `[{"b": []}, {"o": []}]`,
			`{"type":"bearer","token":"${MY_API_TOKEN}"}`,
		},
		{``, `[]`, `{"type":"none"}`},
	} {
		fields := `"servers": [{"url": "https://h.test/v1"}], "components": {"securitySchemes": {` + c.schemes + `}},`
		f := scaffoldFromSpec(t, SpecOptions{}, formatSpec(fields, `"security": `+c.security))
		service, file := writeAndLoadService(t, f)
		if actual := strings.Join(strings.Fields(file.GetMember("credentials").GetRaw()), ""); actual != c.expected {
			t.Errorf("actual %s, expected %s", actual, c.expected)
		}
		if hasNote(f, "no security scheme") != (c.schemes == "") {
			t.Errorf("notes are %q", f.Notes)
		}
		if rule := service.Policy.Rules[0]; rule.When != "destructive" || rule.Effect != "approve" {
			t.Errorf("the rule is %+v", rule)
		}
	}
}

func TestOriginsArePinned(t *testing.T) {
	text := formatSpec(`"servers": [{"url": "https://{env}.test/v2/", "variables": {"env": {"default": "api"}}}],`,
		`"servers": [{"url": "https://uploads.test/x"}]`)
	service, _ := writeAndLoadService(t, scaffoldFromSpec(t, SpecOptions{}, text))
	if service.API.BaseURL != "https://api.test/v2" ||
		!slices.Equal(service.API.AllowedOrigins, []string{"https://uploads.test"}) {
		t.Errorf("actual %+v", service.API)
	}

	f := scaffoldFromSpec(t, SpecOptions{BaseURL: "https://staging.test", BearerEnv: "STAGING"}, text)
	service, file := writeAndLoadService(t, f)
	if service.API.BaseURL != "https://staging.test" || service.API.AllowedOrigins != nil ||
		!hasNote(f, "uploads.test") ||
		file.GetMember("credentials", "token").GetText() != "${STAGING}" {
		t.Errorf("another deployment's token must not reach the spec's hosts: %s", file.GetRaw())
	}

	f = scaffoldFromSpec(t, SpecOptions{}, formatSpec(`"servers": [{"url": "/v1"}],`, ""))
	if !hasNote(f, "names no host") {
		t.Errorf("notes are %q", f.Notes)
	}
}

func TestSpecFromURLOrManyFiles(t *testing.T) {
	dir := t.TempDir()
	root := writeFile(t, filepath.Join(dir, "openapi.yaml"),
		"openapi: 3.0.0\nservers: [{url: /v1}]\npaths:\n  /pets: {$ref: paths/pets.yaml}\n")
	writeFile(t, filepath.Join(dir, "paths/pets.yaml"), "get: {operationId: listPets}\n")
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()

	for location, expected := range map[string][2]string{
		root:                                  {"file", ""},
		server.URL + "/openapi.yaml":          {"url-with-fallback", server.URL + "/v1"},
		server.URL + "/openapi.yaml?key=hush": {"file", server.URL + "/v1"},
	} {
		service, file := writeAndLoadService(t, scaffoldFromSpec(t, SpecOptions{Location: location}, ""))
		if service.Spec.Source != expected[0] || service.API.BaseURL != expected[1] ||
			strings.Contains(file.GetRaw(), "hush") {
			t.Errorf("%s gave %s", location, file.GetRaw())
		}
		kept, err := spec.LoadSpec(t.Context(), spec.Origin{Dir: service.Dir})
		if err != nil || len(kept.Operations) != 1 || kept.Operations[0].Name != "listPets" {
			t.Errorf("the copy of %s gave %+v, %v", location, kept, err)
		}
	}
}

func TestWriteReplacesNothing(t *testing.T) {
	services := t.TempDir()
	mine := writeFile(t, filepath.Join(services, "my-api/config.json"), "mine")
	for _, name := range []string{"my-api", "myApi"} {
		f, _ := FromEndpoint(name, "http://h/mcp", "")
		if _, err := f.WriteFiles(services); err == nil || !strings.Contains(err.Error(), "already exists") {
			t.Errorf("%s gave %v", name, err)
		}
	}
	left, _ := os.ReadDir(services)
	if text, _ := os.ReadFile(mine); string(text) != "mine" || len(left) != 1 {
		t.Errorf("found %q in %v", text, left)
	}
	for _, c := range [][2]string{{"../up", ""}, {"console", ""}, {"ok", "HARBOR_TOKEN"}} {
		if _, err := FromEndpoint(c[0], "http://h/mcp", c[1]); err == nil {
			t.Errorf("%q was accepted", c)
		}
	}
}

func TestCommandKeepsItsRelativePaths(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "server.js"), "")
	t.Chdir(dir)
	f, err := FromCommand("local", []string{"./bin/node", "server.js", ""})
	if err != nil {
		t.Fatal(err)
	}
	service, _ := writeAndLoadService(t, f)
	m := service.MCP
	if m.Command != filepath.Join(dir, "bin/node") || m.Cwd != dir || !slices.Equal(m.Args, []string{"server.js", ""}) {
		t.Errorf("actual %+v", m)
	}
}

func TestConnect(t *testing.T) {
	services := filepath.Join(t.TempDir(), "it's here")
	writeFile(t, filepath.Join(services, "a/config.json"), `{"credentials": {"type": "bearer", "token": "${A_TOKEN}"}}`)
	launch, err := NewLaunch(LaunchOptions{
		Executable: "/bin/harbor", Tools: config.Scoped, ServicesDir: services, ExecutionEnabled: true,
		LookupEnv: func(name string) (string, bool) {
			return map[string]string{"A_TOKEN": "hunter2"}[name], name == "A_TOKEN"
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	for name, expected := range map[string]string{
		"claude-code": `--env 'A_TOKEN=${A_TOKEN}' -- /bin/harbor serve --stdio --tools scoped --services '` +
			strings.ReplaceAll(services, "'", `'\''`),
		"claude-desktop": `"A_TOKEN": "<value of A_TOKEN>"`,
		"cursor":         `"mcpServers"`,
		"vscode":         `"A_TOKEN": "${env:A_TOKEN}"`,
		"codex":          `env_vars = ["A_TOKEN"]`,
	} {
		text, err := Clients[name].FormatSetup(launch)
		if err != nil || !strings.Contains(text, expected) || strings.Contains(text, "hunter2") {
			t.Errorf("%s gave %s, %v", name, text, err)
		}
	}
}

func TestMostUsedSchemeIsChosenUnlessOneIsBearer(t *testing.T) {
	for rare, expected := range map[string]string{
		`{"type": "oauth2"}`: "api-key", `{"type": "http", "scheme": "bearer"}`: "bearer",
	} {
		f := scaffoldFromSpec(t, SpecOptions{}, `{"openapi": "3.0.0", "security": [{"key": []}],
			"components": {"securitySchemes": {
				"rare": `+rare+`, "key": {"type": "apiKey", "in": "header", "name": "K"}}},
			"paths": {"/a": {"get": {}, "put": {}, "post": {"security": [{"rare": []}]}}}}`)
		if actual := f.config.Credentials.Type; actual != expected {
			t.Errorf("beside %s actual %s, expected %s", rare, actual, expected)
		}
	}
}

func TestLaunchIncludesStoreSettings(t *testing.T) {
	state := t.TempDir()
	env := map[string]string{"XDG_STATE_HOME": state, "HARBOR_SECRET_KEY": "hush", "HARBOR_ADMIN_TOKEN": "hush"}
	l, err := NewLaunch(LaunchOptions{
		Executable: "/bin/harbor", StateDir: filepath.Join(state, "harbor"),
		LookupEnv: func(name string) (string, bool) { return env[name], env[name] != "" },
	})
	if err != nil || !slices.Equal(l.Variables, []string{"HARBOR_SECRET_KEY"}) ||
		l.Fixed["HARBOR_STATE_DIR"] != filepath.Join(state, "harbor") ||
		l.Fixed["HARBOR_MCP_EXECUTION_ENABLED"] != "false" {
		t.Errorf("actual %+v, %v", l, err)
	}
}
