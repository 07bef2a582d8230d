package console

import (
	"errors"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/catalog/search"
	"harbor/internal/config"
	"harbor/internal/execution/approval"
	"harbor/internal/execution/checkpoint"
	"harbor/internal/invoke/grant"
	"harbor/internal/jsontree"
	"harbor/internal/service"
	"harbor/internal/telemetry"
	"harbor/internal/testenv"
)

// branchAction matches an action that begins a template or one of its branches.
var branchAction = regexp.MustCompile(`\{\{-? ?(define|if|else|with|range)\b.*?\}\}`)

// parseInstrumentedTemplates returns the console's templates and the set of their branches.
// Executing a branch removes it from the set.
func parseInstrumentedTemplates() (*template.Template, map[string]bool) {
	unreached := map[string]bool{}
	templates := template.New("").Funcs(templateFuncs).Funcs(template.FuncMap{
		"markReached": func(branch string) bool {
			delete(unreached, branch)
			return true
		},
	})
	for _, name := range testenv.MustValue(fs.Glob(web, "web/*.html")) {
		lines := strings.Split(string(testenv.MustValue(web.ReadFile(name))), "\n")
		for i, line := range lines {
			actionCount := 0
			lines[i] = branchAction.ReplaceAllStringFunc(line, func(action string) string {
				actionCount++
				branch := fmt.Sprintf("%s:%d, branch %d: %s", name, i+1, actionCount, action)
				unreached[branch] = true
				return fmt.Sprintf("%s{{$_ := markReached %q}}", action, branch)
			})
		}
		template.Must(templates.New(name).Parse(strings.Join(lines, "\n")))
	}
	return templates, unreached
}

// Templates access fields and methods by reflection, so only executing a branch detects a renamed one.
func TestEveryTemplateBranchRenders(t *testing.T) {
	templates, unreached := parseInstrumentedTemplates()
	if len(unreached) == 0 {
		t.Fatal("branchAction matches no action")
	}
	samples := map[string][]any{
		"signin":  {signInData{Problem: "rejected"}, signInData{SSOURL: "/auth/console"}},
		"problem": {"not found"},
	}
	maps.Copy(samples, newServiceSamples())
	maps.Copy(samples, newApprovalSamples())
	maps.Copy(samples, newRunSamples())
	for name, values := range samples {
		for i, data := range values {
			for _, section := range []string{"", "services", "approvals", "runs", "playground"} {
				if err := templates.ExecuteTemplate(io.Discard, name, page{Section: section, Data: data}); err != nil {
					t.Fatalf("template %s, sample %d: %v", name, i, err)
				}
			}
		}
	}
	for _, branch := range slices.Sorted(maps.Keys(unreached)) {
		t.Errorf("no sample reaches %s", branch)
	}
}

// The samples leave the first operand of each "or" empty, so that the other operands are evaluated too.

func newServiceSamples() map[string][]any {
	skill := &catalog.Skill{ID: "refunds", Tags: []string{"billing"}}
	operation := operationView{&catalog.Operation{Name: "list", Summary: "Lists orders", Deprecated: true}, "shop"}
	newView := func(rules ...config.Rule) serviceView {
		return serviceView{Status: service.Status{
			Catalog: &catalog.Service{},
			Service: &service.Service{Config: &config.Service{Policy: config.Policy{Rules: rules}}},
		}}
	}
	healthy, tripped, failed := newView(), newView(), serviceView{Status: service.Status{Err: errors.New("no spec")}}
	tripped.OpenCircuits = []string{"list", "get"}
	degraded := newView(
		config.Rule{Effect: "approve", Operations: []string{"a*", "b*"}, When: "destructive"},
		config.Rule{Effect: "block"},
	)
	degraded.Err, degraded.Warnings = errors.New("reload failed"), []string{"unresolved $ref"}
	degraded.Catalog.Skills = []catalog.Skill{*skill}
	return map[string][]any{
		"services": {
			serviceListData{},
			serviceListData{Ready: true},
			serviceListData{Services: []serviceView{healthy, tripped, failed, degraded}},
		},
		"service": {
			serviceData{Service: healthy},
			serviceData{Service: tripped, Query: "refund"},
			serviceData{Service: failed},
			serviceData{Service: degraded, Operations: []operationView{operation}, Previous: 1, Next: 3},
		},
		"operation": {operation},
		"skill":     {skillData{skill, "shop"}},
	}
}

func newApprovalSamples() map[string][]any {
	rules := []apierror.Rule{{Rule: "large-refund"}}
	call := grant.Call{Operation: "refund", Header: map[string][]string{"A": {"b"}}, Body: []byte("{}"), Rules: rules}
	single := &approval.Approval{
		Calls: []grant.Call{call}, Rules: rules, Script: checkpoint.Script{Service: "shop", Input: "{}"},
	}
	multiple := &approval.Approval{Calls: []grant.Call{call, call}}
	approved := &approval.Approval{Decision: grant.Approved, RestOfRun: true}
	denied := &approval.Approval{Decision: grant.Denied, Finished: true}
	completedCalls := []jsontree.Value{
		jsontree.MustParse(`{"ok":true,"status":201,"ids":{"id":7}}`),
		jsontree.MustParse(`{"ok":false,"error":"timeout"}`),
	}
	return map[string][]any{
		"approvals": {
			approvalListData{},
			approvalListData{[]*approval.Approval{single, multiple}, []*approval.Approval{approved, denied}},
		},
		"approval": {
			approvalData{Approval: single, Superseded: true, Done: completedCalls},
			approvalData{Approval: multiple},
			approvalData{Approval: approved},
			approvalData{Approval: approved, Resume: "resume()"},
			approvalData{Approval: denied},
		},
	}
}

func newRunSamples() map[string][]any {
	failed := runView{telemetry.RunRecord{
		Service: "shop", Code: "return 1", Duration: time.Second, ErrorCode: "TIMEOUT", Error: "timeout", CallCount: 4,
		Calls: []telemetry.CallRecord{{Operation: "list", Replayed: true}, {Write: true}, {ErrorCode: "TIMEOUT"}},
	}}
	runs := []runView{failed, {telemetry.RunRecord{Status: "ok"}}, {telemetry.RunRecord{Status: "needs_approval"}}}
	return map[string][]any{
		"runs": {runListData{}, runListData{runs, errors.New("connection reset")}},
		"run":  {failed},
		"playground": {
			playgroundView{SearchError: "failed", Outcome: &scriptOutcome{Failed: true, Notes: "a note"}},
			playgroundView{Query: "refund", Outcome: &scriptOutcome{ApprovalID: "a-1"}},
			playgroundView{Query: "refund", Hits: []search.Hit{{Example: "help()"}}, Outcome: &scriptOutcome{}},
		},
	}
}
