package toolset

import (
	"time"

	"harbor/internal/catalog/search"
	"harbor/internal/config"
	"harbor/internal/execution"
	"harbor/internal/service/discovery"
)

var executePrelude = getPrelude(toolExecute)

// What the descriptions of api_execute and execute share.
const (
	typedCalls = "harbor.<service>.<operation>(args) takes parameters and body fields in one object, and never " +
		"throws: it gives {ok:true, data, status, headers} or {ok:false, error:{code, message, hint}}. An MCP " +
		"tool's data is its structured result, else its text. A second argument {dryRun:true} sends nothing."
	scriptAdvice = "Loop, page and filter in the script, and return only what you need; only results.save(name, " +
		"data), " +
		"which gives a download url, outlives a run. " +
		"Return an image's bytes or content block to see it. On needs_approval, give the user its url, then " +
		"send its resume text as the code. Never retry a blocked call."
	untypedCalls = "api.request({service, method, path, params?, body?}) calls an API that has no spec. "
	typedExample = "Example: const r = await harbor.shop.listOrders({status:'paid'}); return r.ok ? r.data.map(o => " +
		"o.id) : r"
)

func defineUnified(s Options) definition {
	return definition{
		outputBytes:  getUnifiedLimits(s.Limits).OutputBytes,
		instructions: "Find operations and playbooks with search, then call them from a script with execute.",
		tools: []tool{{
			name: "search", params: []param{{name: "query"}}, handle: searchAll,
			description: "Start here. Finds operations, playbooks and other entries across all services. Each " +
				"result has a TypeScript signature and an example that execute can run; `needs` names the " +
				"operations that supply its ids.\n" +
				"Example: {\"query\":\"refund an order\"}",
		}, {
			name: toolExecute, params: []param{{name: "code"}, backgroundParam}, handle: runScript, executes: true,
			description: "Runs JavaScript or TypeScript (use await and return) that calls any of the services; " +
				"credentials are added for you.\n" +
				typedCalls + "\nhelp(service?, operation?) lists services or operations, or gives one's full types. " +
				"await harbor.skill.read({id}) gives a playbook as data.content; follow one if it fits the task.\n" +
				untypedCalls + scriptAdvice + " " + describeLimits(getUnifiedLimits(s.Limits)) + "\n" + typedExample,
		}},
	}
}

func getUnifiedLimits(configured config.Limits) execution.Limits {
	return applyLimitDefaults(configured, 10*time.Second, 30, 24<<10)
}

func searchAll(r *request) *Result {
	listing := r.listCatalogs()
	hits := search.FindHits(r.args.query, discovery.MaxSearchHits, listing.Scopes)
	if len(hits) == 0 {
		return newListingResult(listing, hits, "Nothing matches. Try other words, or a service's name.")
	}
	return newListingResult(listing, hits).
		withTruncationHint("Use a narrower query; help(service, operation) in execute gives the types.")
}

func (r *request) planExecute() *execution.Plan {
	return &execution.Plan{View: r.view, Prelude: executePrelude, Limits: getUnifiedLimits(r.opts.Limits),
		MakesCalls: true}
}
