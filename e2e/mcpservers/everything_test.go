package mcpservers

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"harbor/internal/app/apptest"
	"harbor/internal/testenv"
)

func getEverythingPath(t *testing.T) string {
	return filepath.Join(testenv.GetNodeModules(t), "@modelcontextprotocol/server-everything/dist/index.js")
}

// startEverything runs server-everything on the HTTP transport named by mode, and returns its origin.
func startEverything(t *testing.T, mode string) string {
	port := testenv.FindFreePort(t)
	command := exec.CommandContext(t.Context(), testenv.FindNode(t), getEverythingPath(t), mode)
	command.Env = []string{"PORT=" + port}
	testenv.RequireNoError(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // The context kills it.
	testenv.WaitUntil(t, "server-everything listens", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
	return "http://127.0.0.1:" + port
}

func formatStdioKeys(t *testing.T) string {
	return fmt.Sprintf(`"command": %q, "args": [%q]`, testenv.FindNode(t), getEverythingPath(t))
}

func startEverythingGateway(t *testing.T, tools, mcpKeys, rules string) *apptest.Gateway {
	gateway := apptest.StartGateway(t, tools, map[string]string{
		"demo/config.json": `{"mcp": {"startTimeoutMs": 60000, ` + mcpKeys + `}, "policy": {"rules": [` + rules + "]}}",
	})
	testenv.WaitUntil(t, "the server is connected", func() bool {
		return gateway.Registry.ListStatuses(t.Context())[0].Operations > 0
	})
	return gateway
}

func TestEverythingOnEveryTransport(t *testing.T) {
	for name, formatKeys := range map[string]func(*testing.T) string{
		"stdio": formatStdioKeys,
		"http": func(t *testing.T) string {
			return `"endpointUrl": "` + startEverything(t, "streamableHttp") + `/mcp"`
		},
		"sse": func(t *testing.T) string {
			return `"transport": "sse", "endpointUrl": "` + startEverything(t, "sse") + `/sse"`
		},
		"sse detected": func(t *testing.T) string { return `"endpointUrl": "` + startEverything(t, "sse") + `/sse"` },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			gateway := startEverythingGateway(t, "unified", formatKeys(t), "")
			assertScripts(t, gateway,
				`(await harbor.demo.echo({message: "<é>"})).data`, "Echo: <é>",
				`(await harbor.demo.simulateResearchQuery({topic: "moss"})).data`, "~Research Report: moss",
				`const {resources} = (await harbor.demo.resources.list()).data;
				(await harbor.demo.resources.read({uri: resources[0].uri})).content[0].mimeType`, "text/markdown",
				`(await harbor.demo.resources.read({uri: "demo://resource/dynamic/text/{resourceId}",
					variables: {resourceId: 7}})).data`, "~Resource 7",
				`atob((await harbor.demo.resources.read({uri: "demo://resource/dynamic/blob/2"}))
					.content[0].resource.blob)`, "~Resource 2",
				`(await harbor.demo.resources.read({uri: "demo://missing"})).error.message`, "~not found",
				`(await harbor.skill.read({id: "demo/simple-prompt"})).data.content`,
				"This is a simple prompt without arguments.",
				`(await harbor.skill.read({id: "args-prompt"})).data.content`, "~`city` (required)",
				`(await harbor.demo.prompts.get({name: "args-prompt", arguments: {city: "Oslo"}})).data`,
				"What's weather in Oslo?")
			testenv.AssertContains(t, gateway.CallWithArguments("search", "query", "dynamic text resource").Text,
				`"kind":"resource-template"`, "harbor.demo.resources.read(")
		})
	}
}

func TestPolicyAppliesToResourcesAndPrompts(t *testing.T) {
	t.Parallel()
	gateway := startEverythingGateway(t, "unified", formatStdioKeys(t), `
		{"operations": ["resources.read"], "when": "args.uri.startsWith('demo://resource/dynamic/')",
			"effect": "block"},
		{"operations": ["prompts.get"], "when": "args.name == 'simple-prompt'", "effect": "block"}`)
	for args, expected := range map[string]string{
		`{uri: "demo://resource/dynamic/text/1"}`:                              "PERMISSION_DENIED",
		`{uri: "DEMO://resource/%64ynamic/text/1"}`:                            "PERMISSION_DENIED",
		`{uri: "demo://resource/{kind}/text/1", variables: {kind: "dynamic"}}`: "PERMISSION_DENIED",
		`{uri: "demo://resource/static/%2e./dynamic/text/1"}`:                  "INVALID_ARGUMENTS",
		`{uri: "demo://resource/dyn\tamic/text/1"}`:                            "INVALID_ARGUMENTS",
		`{uri: "demo://resource/{kind}", variables: {}}`:                       "INVALID_ARGUMENTS",
	} {
		assertScripts(t, gateway, "(await harbor.demo.resources.read("+args+")).error.code", expected)
	}
	assertScripts(t, gateway, `(await harbor.skill.read({id: "simple-prompt"})).error.code`, "PERMISSION_DENIED")
}

func TestBlockedResourcesAndPromptsAreHidden(t *testing.T) {
	t.Parallel()
	gateway := startEverythingGateway(t, "unified", formatStdioKeys(t),
		`{"operations": ["resources.*", "prompts.*"], "effect": "block"}`)
	for _, query := range []string{"dynamic text resource", "arguments prompt"} {
		actual := gateway.CallWithArguments("search", "query", query).Text
		if strings.Contains(actual, "demo://") || strings.Contains(actual, "args-prompt") {
			t.Errorf("the search for %q returned %s", query, actual)
		}
	}
	assertScripts(t, gateway, `(await harbor.skill.read({id: "args-prompt"})).error.code`, "UNKNOWN_SKILL")
}

func TestRunJSFindsResourcesAndInstructions(t *testing.T) {
	t.Parallel()
	gateway := startEverythingGateway(t, "run-js", formatStdioKeys(t), "")
	actual := gateway.CallWithArguments("run_js", "code", `return [help("demo").instructions.length > 500,
		help("demo", "dynamic text resource").tools.some(tool => tool.description.includes("demo://")),
		(await demo.resources.read({uri: "demo://resource/dynamic/text/3"})).content[0].text.slice(0, 10)]`).Text
	testenv.AssertContains(t, actual, `[true,true,"Resource 3"]`)
}
