package toolset

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"harbor/internal/catalog"
	"harbor/internal/catalog/search"
	"harbor/internal/config"
	"harbor/internal/execution"
	"harbor/internal/execution/checkpoint"
	"harbor/internal/jsontree"
	"harbor/internal/service/discovery"
)

var (
	skillsPrelude     = getPrelude(toolSkills)
	searchCodePrelude = getPrelude(toolSearchCode)
	apiExecutePrelude = getPrelude(toolAPIExecute)
)

func defineScoped(s Options) definition {
	script := []param{{name: "service"}, {name: "code"}}
	return definition{
		outputBytes: getScopedLimits(s.Limits).OutputBytes,
		instructions: "Start with discover_services and a query: its matches have signatures and examples that " +
			"api_execute can run. Read a service's skills before changing its data.",
		tools: []tool{{
			name:   "discover_services",
			params: []param{{name: "query", optional: true}, {name: "cursor", optional: true}},
			handle: discoverServices,
			description: "Start here. Lists the services. With a query it ranks them, each with its best matching " +
				"operations (signature and runnable example) and playbooks.\nExample: {\"query\":\"refund an order\"}",
		}, {
			name: toolSkills, params: script, handle: runScript,
			description: "Finds a service's playbooks: its team's rules for common tasks. Check before changing " +
				"data. Runs JavaScript over `skills`: [{id, filename, title, description, tags, content}]. Limits " +
				"as for search_code.\n" +
				"Example: return skills.map(s => [s.id, s.description])",
		}, {
			name: "get_skill_details", params: []param{{name: "service"}, {name: "skill_id"}}, handle: getSkill,
			description: "Returns one playbook's Markdown.\nExample: {\"service\":\"shop\",\"skill_id\":\"refunds\"}",
		}, {
			name: toolSearchCode, params: script, handle: runScript,
			description: "Runs JavaScript over `spec`, the service's OpenAPI 3 document with $refs resolved (for an " +
				"MCP server, spec.tools). It makes no calls. Each operation has an x-harbor-name, which api_execute " +
				"calls as harbor.<name>(args). help(name) gives its types, far shorter than its schemas; help() " +
				"lists operations. " +
				describeLimits(getReadingLimits(s.Limits)) +
				"\nExample: return Object.values(spec.paths).flatMap(Object.values).filter(o => " +
				"/refund/i.test(o.summary)).map(o => [o['x-harbor-name'], o.summary])",
		}, {
			name: toolAPIExecute, params: append(script, backgroundParam), handle: runScript, executes: true,
			description: "Runs JavaScript or TypeScript (use await and return) that calls one service; credentials " +
				"are added for you.\n" +
				typedCalls + "\napi.request({method, path, params?, body?, headers?}) gives {data, status, ok, " +
				"headers}; it throws on a 5xx or rejection. help is as in search_code.\n" +
				scriptAdvice + " " + describeLimits(getScopedLimits(s.Limits)) + "\n" + typedExample,
		}},
	}
}

func getScopedLimits(configured config.Limits) execution.Limits {
	return applyLimitDefaults(configured, 30*time.Second, 500, 96<<10)
}

func getReadingLimits(configured config.Limits) execution.Limits {
	l := getScopedLimits(configured)
	l.Timeout, l.MaxCalls = config.FromMilliseconds(cmp.Or(configured.SearchTimeoutMS, 3000)), 0
	l.TotalTimeout, l.TotalMaxCalls = l.Timeout, 0
	return l
}

func discoverServices(r *request) *Result {
	listing := r.listCatalogs()
	if strings.TrimSpace(r.args.query) == "" {
		return getServicePage(listing, r.args.cursor, r.getOutputLimit())
	}
	ranked := search.RankServices(r.args.query, listing.Scopes)
	if len(ranked) == 0 {
		return newListingResult(listing, ranked,
			"Nothing matches. Try other words, or leave out the query to list every service.")
	}
	return newListingResult(listing, ranked).
		withTruncationHint("Use a narrower query; help(name) in search_code gives an operation's types.")
}

func getSkill(r *request) *Result {
	access, err := r.view.GetService(r.ctx, r.args.service)
	if err != nil {
		return r.newFailure(err)
	}
	skill, err := discovery.FindSkill([]*catalog.Service{access.GetSkillCatalog(r.ctx)}, r.args.skill)
	if err != nil {
		return r.newFailure(err)
	}
	return &Result{Text: truncateSkill(skill, r.getOutputLimit())}
}

func (r *request) planScoped(script checkpoint.Script) (*execution.Plan, error) {
	getService := r.view.GetService
	if script.Tool == toolAPIExecute {
		getService = r.view.GetCallableService
	}
	access, err := getService(r.ctx, script.Service)
	if err != nil {
		return nil, err
	}
	configured := access.Config.Sandbox.WithDefaults(r.opts.Limits)
	plan := &execution.Plan{View: r.view.RestrictTo(access)}
	switch script.Tool {
	case toolAPIExecute:
		plan.Prelude, plan.Limits, plan.MakesCalls = apiExecutePrelude, getScopedLimits(configured), true
		return plan, nil
	case toolSkills:
		plan.Prelude, plan.Document = skillsPrelude, buildSkillsDocument(access.GetSkillCatalog(r.ctx))
	default:
		c, err := access.Upstream.GetCatalog(r.ctx)
		if err != nil && len(c.Operations) == 0 {
			return nil, err
		}
		plan.Prelude, plan.Document = searchCodePrelude, buildSpecDocument(c, access)
	}
	plan.Limits = getReadingLimits(configured)
	plan.Setup = jsontree.MustParse(fmt.Sprintf(`{"outputBytes":%d}`, plan.Limits.OutputBytes))
	return plan, nil
}
