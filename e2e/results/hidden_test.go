package results

import (
	"strings"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

func TestBlockedServicesAreHidden(t *testing.T) {
	api := startUpstream(t)
	undocumentedAPI := strings.Replace(api, "{", `{"allowUndocumented":true,`, 1)
	const (
		stoppedServer = `"mcp":{"transport":"stdio","command":"false"}`
		blockByScope  = `"policy":{"rules":[{"name":"staff-only","when":"!('staff' in caller.scopes)",` +
			`"effect":"block"}]}`
		blockByName  = `"policy":{"rules":[{"name":"staff-only","operations":["*Item"],"effect":"block"}]}`
		allowPosts   = `"policy":{"default":"block","rules":[{"when":"method == 'POST'","effect":"allow"}]}`
		allowGetters = `"policy":{"default":"block","rules":[{"operations":["get*"],"effect":"allow"}]}`
		emptySpec    = `{"openapi":"3.1.0","info":{"title":"Empty","version":"1"},"paths":{}}`
	)
	services := map[string]struct{ config, spec string }{
		"hiddenscope":         {api + "," + blockByScope, itemsSpec},
		"hiddenname":          {undocumentedAPI + "," + blockByName, itemsSpec},
		"hiddenmethod":        {api + "," + allowPosts, itemsSpec},
		"hiddenskills":        {api + "," + blockByScope, emptySpec},
		"hiddenserver":        {stoppedServer + "," + blockByScope, ""},
		"visiblepartly":       {api + "," + allowGetters, itemsSpec},
		"visibleundocumented": {undocumentedAPI + "," + allowPosts, itemsSpec},
		"visibleskills":       {api + "," + allowGetters, emptySpec},
		"visibleserver":       {stoppedServer + "," + allowGetters, ""},
	}
	workspace := harness.NewWorkspace(t, nil)
	for name, service := range services {
		directory := "services/" + name
		workspace.WriteFile(directory+"/config.json", `{"description":"`+name+` text",`+service.config+"}")
		workspace.WriteFile(directory+"/skills/guide.md", "# Guide\n"+name+" text")
		workspace.WriteFile(directory+"/entries.json", `[{"kind":"note","name":"guide","summary":"`+name+` text"}]`)
		if service.spec != "" {
			workspace.WriteFile(directory+"/spec.json", service.spec)
		}
	}
	scoped, unified, runJS := workspace.ServeGateway(), workspace.ServeGateway("--tools", "unified"),
		workspace.ServeGateway("--tools", "run-js")

	for _, result := range []harness.Result{
		scoped.CallTool("discover_services"),
		scoped.CallTool("discover_services", "query", "guide"),
		scoped.CallTool("get_skill_details", "service", "zzz", "skill_id", "guide"),
		unified.CallTool("search", "query", "guide"),
		unified.CallTool("execute", "code", "help()"),
		unified.CallTool("execute", "code", "Object.keys(harbor)"),
		unified.CallTool("execute", "code", "harbor.skill.read({id: 'guide'})"),
		runJS.CallTool("run_js_help"),
		runJS.CallTool("run_js", "code", "Object.getOwnPropertyNames(globalThis)"),
	} {
		testenv.AssertContains(t, result.Text, "visiblepartly", "visibleundocumented", "visibleskills", "visibleserver")
		if strings.Contains(result.Text+result.Notes, "hidden") {
			t.Errorf("the result names a hidden service: %s\n%s", result.Text, result.Notes)
		}
	}
	for name := range services {
		skill := scoped.CallTool("get_skill_details", "service", name, "skill_id", "guide")
		if strings.HasPrefix(name, "visible") {
			testenv.AssertContains(t, skill.Text, name+" text")
			continue
		}
		for _, result := range []harness.Result{
			skill,
			scoped.CallTool("discover_skills", "service", name, "code", "skills"),
			scoped.CallTool("search_code", "service", name, "code", "spec"),
			scoped.CallTool("api_execute", "service", name, "code", "help()"),
			scoped.CallTool("api_execute", "service", name, "code", "harbor.skill.read({id: '"+name+"/guide'})"),
			unified.CallTool("execute", "code", "harbor."+name+".getItme()"),
			runJS.CallTool("run_js_help", "server", name),
		} {
			testenv.AssertContains(t, result.Text, "UNKNOWN_SERVICE")
		}
	}
	const call = "harbor.hiddenscope.getItem({id: 'a'})"
	testenv.AssertContains(t, scoped.CallTool("api_execute", "service", "hiddenscope", "code", call).Text, "staff-only")
	testenv.AssertContains(t, unified.CallTool("execute", "code", call).Text, "staff-only")
	nearRoute := scoped.CallTool("api_execute", "service", "hiddenscope",
		"code", "api.request({method: 'GET', path: '/itemz/a'})")
	testenv.AssertContains(t, nearRoute.Text, "UNKNOWN_SERVICE")
}
