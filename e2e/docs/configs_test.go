package docs

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

const serviceDirectory = "services/example/"

var (
	originPattern   = regexp.MustCompile(`https?://[^/"'\s]+`)
	variablePattern = regexp.MustCompile(`\$\{(\w+)\}`)
)

// fixture is a workspace in which every host, file and command that a config refers to is a local fake.
type fixture struct {
	*harness.Workspace
	host *url.URL
	// operations are those that the config's policy names.
	operations     []string
	tokenFileCount int
}

func newFixture(t *testing.T) *fixture {
	host := testenv.MustValue(url.Parse(startFakeHost(t).URL))
	return &fixture{Workspace: harness.NewWorkspace(t, nil, "REDIS_URL=redis://"+host.Host), host: host}
}

// rewriteConfig changes a config's values, never its keys. resource is the URL that an OAuth token is issued for.
func (f *fixture) rewriteConfig(value any, resource string) {
	if list, ok := value.([]any); ok {
		for _, item := range list {
			f.rewriteConfig(item, resource)
		}
	}
	object, _ := value.(map[string]any)
	getString := func(key string) string { text, _ := object[key].(string); return text }
	api, _ := object["api"].(map[string]any)
	base, _ := api["baseUrl"].(string)
	resource = cmp.Or(getString("endpointUrl"), base, resource)
	for key, member := range object {
		switch key {
		case "host":
			object["host"], object["port"] = f.host.Hostname(), testenv.MustValue(strconv.Atoi(f.host.Port()))
		case "command":
			object["command"] = testenv.MustValue(os.Executable())
		case "sso":
			member.(map[string]any)["issuer"] = f.host.String() + "/sso"
			f.Env = append(f.Env, "HARBOR_PUBLIC_URL="+f.host.String())
		case "cwd":
			object["cwd"] = f.Dir
		case "traceLogPath":
			object[key] = filepath.Join(f.Dir, "trace.log")
		case "tokenEnv", "clientSecretEnv":
			f.Env = append(f.Env, getString(key)+"=placeholder")
		case "tokenFile":
			f.tokenFileCount++
			object[key] = f.WriteFile(fmt.Sprint("token", f.tokenFileCount),
				fmt.Sprintf(`{"access_token": "placeholder", "issuer": %q, "resource": %q}`, f.host, resource))
		case "operations":
			for _, glob := range member.([]any) {
				f.operations = append(f.operations, strings.ReplaceAll(glob.(string), "*", "Thing"))
			}
		default:
			f.rewriteConfig(member, resource)
		}
	}
	if getString("command") != "" {
		args, _ := object["args"].([]any)
		object["args"] = append([]any{fakeServerArgument}, args...)
	}
}

// runCheck returns the report on the example service.
func (f *fixture) runCheck(t *testing.T, args ...string) jsontree.Value {
	for service := range jsontree.MustParse(f.MustRun(append([]string{"check", "--json"}, args...)...)).IterateItems() {
		if service.GetMember("service").GetText() == "example" {
			return service
		}
	}
	t.Fatal(`"harbor check" does not report the service "example"`)
	return jsontree.Value{}
}

// checkConfig treats a block as a config.json, a gateway.json or an entries.json, depending on its structure.
func checkConfig(t *testing.T, b block) {
	f := newFixture(t)
	for _, match := range variablePattern.FindAllStringSubmatch(b.text, -1) {
		f.Env = append(f.Env, match[1]+"=placeholder")
	}
	var document any
	if err := json.Unmarshal([]byte(originPattern.ReplaceAllString(b.text, f.host.String())), &document); err != nil {
		t.Fatal(err)
	}
	f.rewriteConfig(document, "")
	text := string(testenv.MustValue(json.Marshal(document)))
	var args []string
	object, isObject := document.(map[string]any)
	switch {
	case !isObject:
		f.WriteFile(serviceDirectory+"entries.json", text)
	case object["servers"] != nil || object["defaults"] != nil:
		args = []string{"--config", f.WriteFile("gateway.json", text)}
	default:
		f.WriteFile(serviceDirectory+"config.json", text)
	}
	if object["graphql"] != nil {
		f.WriteFile(serviceDirectory+"schema.graphql", testenv.GraphQLSchema)
	} else if object["mcp"] == nil {
		f.WriteFile(serviceDirectory+"spec.json", buildSpec(f.host.String(), f.operations...))
	}
	if report := f.runCheck(t, args...); report.GetMember("operations").GetText() == "0" {
		t.Errorf("the service has no operations: %s", report.GetRaw())
	}
}

// checkSpec loads a spec.yaml, with a spec in each file that it refers to.
func checkSpec(t *testing.T, b block) {
	f := newFixture(t)
	f.WriteFile(serviceDirectory+"spec.yaml", originPattern.ReplaceAllString(b.text, f.host.String()))
	for _, match := range regexp.MustCompile(`\$ref: ([\w/]+\.yaml)`).FindAllStringSubmatch(b.text, -1) {
		f.WriteFile(serviceDirectory+match[1], buildSpec(f.host.String()))
	}
	if report := f.runCheck(t); report.GetMember("operations").GetText() == "0" {
		t.Errorf("the spec has no operations: %s", report.GetRaw())
	}
}

func checkSkill(t *testing.T, b block) {
	f := newFixture(t)
	f.WriteFile(serviceDirectory+"spec.json", buildSpec(f.host.String()))
	f.WriteFile(serviceDirectory+"config.json", `{"credentials": {"type": "none"}}`)
	f.WriteFile(serviceDirectory+"skills/example.md", b.text)
	report := f.runCheck(t)
	if report.GetMember("skills").GetText() != "1" || report.GetMember("warnings").CountElements() > 0 {
		t.Errorf("unexpected report: %s", report.GetRaw())
	}
}
