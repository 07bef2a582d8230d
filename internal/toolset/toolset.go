// Package toolset holds the three sets of tools that a gateway can serve. A
// toolset is only names, descriptions, limits, globals and a result format.
package toolset

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/config"
	"harbor/internal/execution"
	"harbor/internal/service"
	"harbor/internal/telemetry"
)

// Options configure a Toolset.
type Options struct {
	// Name is "scoped", "unified" or "run-js".
	Name string
	// ExecutionEnabled is false to remove the tool that calls upstreams.
	ExecutionEnabled bool
	// Limits are the gateway-wide limits that the operator has set.
	Limits config.Limits
	// RunTimeout is the default deadline of a run_js script.
	RunTimeout time.Duration
	Executor   *execution.Executor
	Jobs       *JobRunner
	// JobWaitTimeout, if it is set, replaces the tool's deadline as the wait for a job.
	JobWaitTimeout time.Duration
	Telemetry      *telemetry.Telemetry
}

// Tool is a tool as a client sees it.
type Tool struct {
	Name, Description string
	InputSchema       jsontext.Value
	ReadOnly          bool
}

// tool is a Tool with what it does.
type tool struct {
	name, description string
	params            []param
	// executes marks the one tool of a set that calls upstreams.
	executes bool
	handle   func(*request) *Result
}

// definition is one toolset.
type definition struct {
	instructions string
	tools        []tool
	// outputBytes is the gateway-wide output limit.
	outputBytes int
	// decorateFailure writes an error as the set's clients expect it.
	decorateFailure func(*Result, *apierror.Error)
}

var definitions = map[string]func(Options) definition{
	"scoped":  defineScoped,
	"unified": defineUnified,
	"run-js":  defineRunJS,
}

// Toolset answers tool calls. It is safe for concurrent use.
type Toolset struct {
	opts Options
	definition
}

// NewToolset returns the toolset that opts names.
func NewToolset(opts Options) (*Toolset, error) {
	build, ok := definitions[opts.Name]
	if !ok {
		return nil, fmt.Errorf("there is no toolset %q: use scoped, unified or run-js", opts.Name)
	}
	t := &Toolset{opts, build(opts)}
	if !opts.ExecutionEnabled {
		t.tools = slices.DeleteFunc(t.tools, func(each tool) bool { return each.executes })
		t.instructions = "This gateway is search-only: execution is disabled, so its tools describe services and " +
			"cannot call them."
	}
	return t, nil
}

// GetInstructions is what the server tells a client about using the tools.
func (t *Toolset) GetInstructions() string { return t.instructions }

// ListTools lists the tools. They never change.
func (t *Toolset) ListTools() []Tool {
	tools := make([]Tool, len(t.tools))
	for i, each := range t.tools {
		tools[i] = Tool{each.name, each.description, buildInputSchema(each.params), !each.executes}
	}
	return tools
}

// request is one tool call.
type request struct {
	*Toolset
	ctx    context.Context
	view   *service.View
	tool   string
	args   arguments
	report *telemetry.Run
}

// CallTool runs a tool for the principal of view.
func (t *Toolset) CallTool(ctx context.Context, view *service.View, name string, args []byte) *Result {
	index := slices.IndexFunc(t.tools, func(each tool) bool { return each.name == name })
	if index < 0 {
		return NewFailureResult(apierror.New(apierror.UnknownOperation, "this gateway has no tool %.100q", name))
	}
	r := &request{Toolset: t, ctx: ctx, view: view, tool: name}
	var err error
	r.args, err = parseArguments(t.tools[index].params, args)
	r.report = t.opts.Telemetry.StartRun(ctx, telemetry.RunInfo{
		Tool: name, Service: r.args.service, Caller: view.Principal.ID, Code: r.args.code, Input: r.args.input.GetRaw(),
	})
	var result *Result
	if err != nil {
		result = r.newFailure(err)
	} else {
		result = t.tools[index].handle(r)
	}
	format := resultFormat{outputBytes: r.outputBytes, isRunJS: t.opts.Name == config.RunJS}
	if result.isJSON || result.IsError || result.Notes != "" {
		format.outputBytes = r.getOutputLimit()
	}
	if result.suspended != nil {
		result.suspended.format, result.suspended.notes = format, result.Notes
	}
	format.finalizeResult(result)
	r.report.EndRun(result.getRunOutcome())
	return result
}
