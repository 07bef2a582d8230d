package toolset

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/catalog/signature"
	"harbor/internal/config"
	"harbor/internal/execution"
	"harbor/internal/execution/checkpoint"
	"harbor/internal/jsontree"
)

var runJSPrelude = getPrelude(toolRunJS)

func defineRunJS(s Options) definition {
	return definition{
		outputBytes:     getRunJSLimits(s).OutputBytes,
		instructions:    "See the servers and their tools with run_js_help, then call them from a script with run_js.",
		decorateFailure: addErrorCategory,
		tools: []tool{{
			name: toolRunJS, params: []param{{name: "code"}, {name: inputParam, optional: true}, backgroundParam},
			handle:   runScript,
			executes: true,
			description: "Runs JavaScript or TypeScript (use await and return) that calls the servers that " +
				"run_js_help lists. Each server is a global: await server.tool(args), or mcp.call(server, tool, " +
				"args), gives {content, structuredContent?} and throws if the tool fails. An API's response is its " +
				"structuredContent. `input` is this call's input, and help(server?, tool?) is run_js_help.\n" +
				untypedCalls + scriptAdvice + " " + describeLimits(getRunJSLimits(s)) +
				"\nExample: const r = await echo.echo({text: 'hi'}); return r.structuredContent ?? r.content[0].text",
		}, {
			name: "run_js_help", params: []param{{name: "server", optional: true}, {name: "tool", optional: true}},
			handle: showRunJSHelp,
			description: "Start here. Lists the servers and tools that run_js can call. With a server, lists its " +
				"tools with their types. `tool` is a name, for its inputSchema; or a few words, to search for " +
				"one.\nExample: {\"server\":\"echo\",\"tool\":\"echo\"}",
		}},
	}
}

func getRunJSLimits(s Options) execution.Limits {
	configured := s.Limits
	if s.RunTimeout != config.DefaultRunTimeout {
		configured.ExecuteTimeoutMS = cmp.Or(configured.ExecuteTimeoutMS, int(s.RunTimeout.Milliseconds()))
	}
	return applyLimitDefaults(configured, config.DefaultRunTimeout, 500, 1<<20)
}

func (r *request) planRunJS(script checkpoint.Script) (*execution.Plan, error) {
	text := `{"servers":` + jsontree.MustEncode(r.findReferencedServers(script.Code))
	if script.Input != "" {
		text += `,"input":` + script.Input
	}
	parsed, err := jsontree.ParseJSON([]byte(text + "}"))
	if err != nil {
		return nil, apierror.New(apierror.InvalidArguments, "input cannot be read: %w", err)
	}
	return &execution.Plan{
		Prelude:     runJSPrelude,
		Setup:       parsed,
		Limits:      getRunJSLimits(r.opts),
		View:        r.view,
		ResultStyle: signature.ToolResult,
		MakesCalls:  true,
	}, nil
}

// findReferencedServers returns the servers' globals that code can reach, so that a run's cost does not grow with
// the services.
func (r *request) findReferencedServers(code string) []string {
	var servers []string
	usesDynamicLookup := strings.Contains(code, "scripts.run") // A saved script may name any server.
	for word := range strings.FieldsFuncSeq(code, endsIdentifier) {
		switch {
		case word == "globalThis", word == "eval", word == "Function":
			usesDynamicLookup = true
		case r.view.HasService(word) && !slices.Contains(servers, word):
			servers = append(servers, word)
		}
	}
	// One whose identity provider is down stays, so that its calls say so.
	servers = slices.DeleteFunc(servers, func(name string) bool {
		_, err := r.view.GetCallableService(r.ctx, name)
		return apierror.GetKind(err) == apierror.UnknownService
	})
	if !usesDynamicLookup {
		return servers
	}
	visible := r.listServerGlobals()
	hidden := slices.DeleteFunc(servers, func(name string) bool { return slices.Contains(visible, name) })
	return append(visible, hidden...)
}

func endsIdentifier(r rune) bool {
	return r != '_' && r != '$' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

// listServerGlobals returns the name and the identifier of each visible server.
func (r *request) listServerGlobals() []string {
	var servers []string
	for _, access := range r.view.ListServices(r.ctx) {
		servers = append(servers, catalog.ToIdentifier(access.Config.Name), access.Config.Name)
	}
	return slices.Compact(servers)
}
