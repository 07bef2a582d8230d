package toolset

import (
	_ "embed"
	"fmt"

	"harbor/internal/execution"
	"harbor/internal/execution/checkpoint"
)

//go:embed js/prelude.js
var preludes string

//go:embed js/pages.js
var pagesSource string

// The tools that run scripts.
const (
	toolSkills     = "discover_skills"
	toolSearchCode = "search_code"
	toolAPIExecute = "api_execute"
	toolExecute    = "execute"
	toolRunJS      = "run_js"
)

func getPrelude(tool string) string {
	boundPreludes := "((fetchAllPages) =>\n" + preludes + ")(\n" + pagesSource + ")"
	if tool == toolSkills || tool == toolSearchCode {
		return boundPreludes + "." + tool
	}
	return fmt.Sprintf("((preludes) => %s(%s(preludes.%s, preludes.execute)))(%s)",
		resultsDecorator, scriptsDecorator, tool, boundPreludes)
}

// buildPlan builds the run of a script. It goes by the script's own tool, since a
// paused run may be resumed on a gateway that serves another toolset.
func (r *request) buildPlan(script checkpoint.Script) (plan *execution.Plan, err error) {
	switch script.Tool {
	case toolExecute:
		plan = r.planExecute()
	case toolRunJS:
		plan, err = r.planRunJS(script)
	default:
		plan, err = r.planScoped(script)
	}
	if err != nil {
		return nil, err
	}
	plan.Script, plan.Report = script, r.report
	pinSavedScripts(plan)
	return plan, nil
}

// runScript is the handler of every tool that takes code.
func runScript(r *request) *Result {
	executes := r.tool != toolSkills && r.tool != toolSearchCode
	switch command, id := parseControlScript(r.args.code); {
	case executes && command == "resume":
		return r.resumeRun(id)
	case executes && command == "cancel":
		return r.cancelRun(id)
	}
	plan, err := r.buildPlan(checkpoint.Script{
		PrincipalID: r.view.Principal.ID, Tool: r.tool, Service: r.args.service,
		Code: r.args.code, Input: r.args.input.GetRaw(),
	})
	if err != nil {
		return r.newFailure(err)
	}
	if r.args.background {
		return r.startJob(plan)
	}
	outcome := r.opts.Executor.RunScript(r.ctx, plan)
	if found := outcome.Checkpoint; found != nil && outcome.Err == nil &&
		(found.Reason != checkpoint.ReasonApproval || found.JobTimeout > 0) {
		// The script has an unfinished run that its client lost, or that is a job.
		return r.resumeRun(found.ID)
	}
	return r.formatOutcome(plan, outcome)
}
