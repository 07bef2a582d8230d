package openapi

import (
	"cmp"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
	"harbor/internal/upstream"
)

// operationPlan caches the per-operation data that is too slow to compute for every call.
type operationPlan struct {
	// args is for the default media type, or for no body.
	args *schema.Args
	// bodies is indexed like Operation.Bodies.
	bodies  []bodyPlan
	baseURL string
}

type bodyPlan struct {
	essence      string
	getArguments func() *schema.Args
}

func (s *Upstream) getPlan(e *endpoint) (*operationPlan, error) {
	e.once.Do(func() {
		e.plan = &operationPlan{args: schema.BuildArguments(e.op)}
		for i := range e.op.Bodies {
			media, args := &e.op.Bodies[i], func() *schema.Args { return e.plan.args }
			if i > 0 {
				args = sync.OnceValue(func() *schema.Args { return schema.BuildArgumentsFor(e.op, media) })
			}
			e.plan.bodies = append(e.plan.bodies, bodyPlan{schema.GetMediaTypeEssence(media.Type), args})
		}
		e.plan.baseURL, _ = s.servers.resolveBaseURL(e.op.Servers)
	})
	if e.plan.baseURL == "" {
		_, err := s.servers.resolveBaseURL(e.op.Servers) // the plan does not cache the error
		return nil, err
	}
	return e.plan, nil
}

// selectArguments returns the arguments that go with contentType, and whether the spec offers it.
func (p *operationPlan) selectArguments(contentType string) (*schema.Args, bool) {
	if contentType == "" || p.args.Media == nil {
		return p.args, contentType == ""
	}
	expected := schema.GetMediaTypeEssence(contentType)
	kind, _, _ := strings.Cut(expected, "/")
	for _, pattern := range []string{expected, kind + "/*", "application/*+json", "*/*"} {
		for _, body := range p.bodies {
			if body.essence == pattern &&
				(pattern != "application/*+json" || schema.GetFormat(expected) == schema.JSON) {
				return body.getArguments(), true
			}
		}
	}
	return p.args, false
}

// PrepareRequest checks a typed call's arguments and encodes them.
func (s *Upstream) PrepareRequest(
	op *catalog.Operation, args jsontree.Value, contentType string,
) (*upstream.Request, error) {
	e := s.getRoutes().byOperation[routeKey{op.Method, op.Path}]
	if e == nil {
		return nil, newRequestError("%s is not an operation of %s", op.Name, s.catalog.Name)
	}
	b, err := s.newBuilder(e, apierror.InvalidArguments)
	if err != nil {
		return nil, err
	}
	var isDeclared bool
	b.args, isDeclared = b.plan.selectArguments(contentType)
	// A binary body's type is the file's own, which a spec cannot list.
	if b.args.Media != nil && !isDeclared && !b.args.GetBodySchema().Binary ||
		!httpguts.ValidHeaderFieldValue(contentType) {
		b.problems.AddProblem("contentType must be one of %s, not %q", formatMediaTypes(op),
			schema.TruncateQuote(contentType))
		return nil, b.problems.ToError(b.errorKind)
	}
	call, err := b.args.CheckArguments(args, s.reserved.isSuppliedByCredential)
	if err != nil {
		return nil, err
	}
	for i, v := range call.Params {
		// CheckArguments treats null as absent, but a write must reject it.
		if op.Write && args.GetMember(e.params[i].Arg).GetKind() == jsontree.Null {
			v = args.GetMember(e.params[i].Arg)
		}
		b.addParam(i, v)
	}
	if call.Body.IsPresent() {
		b.addBody(call.Body, cmp.Or(contentType, b.args.Media.Type), contentType != "")
	}
	return b.buildRequest()
}

func formatMediaTypes(op *catalog.Operation) string {
	var types []string
	for _, media := range op.Bodies {
		types = append(types, media.Type)
	}
	return strings.Join(types, ", ")
}
