package mcp

import (
	"sync"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
	"harbor/internal/upstream"
)

// argumentLists maps a catalog's operations to their *schema.Args, built on first use.
type argumentLists struct{ sync.Map }

func (s *Upstream) getArguments(op *catalog.Operation) *schema.Args {
	lists := catalog.GetDerived(s.state.Load().catalog, func(*catalog.Service) *argumentLists {
		return new(argumentLists)
	})
	args, ok := lists.Load(op)
	if !ok {
		args, _ = lists.LoadOrStore(op, schema.BuildArguments(op))
	}
	return args.(*schema.Args)
}

// PrepareRequest checks args against the tool's input schema.
func (s *Upstream) PrepareRequest(
	op *catalog.Operation, args jsontree.Value, contentType string,
) (*upstream.Request, error) {
	if contentType != "" && schema.GetFormat(contentType) != schema.JSON {
		var problems schema.Problems
		problems.AddProblem("a tool of the MCP server %q takes only JSON; leave out contentType", s.Config.Name)
		return nil, problems.ToError(apierror.InvalidArguments)
	}
	list := s.getArguments(op)
	call, err := list.CheckArguments(args, nil)
	var uri string
	if err == nil && op == readResourceOperation {
		uri, err = resolveResourceURI(call.Body)
		call.Body = jsontree.MustParse(`{"uri":` + jsontree.MustEncode(uri) + "}")
	}
	if err != nil {
		rejection := apierror.FromError(err, apierror.InvalidArguments)
		return nil, rejection.WithMessage("%s on the MCP server %q: %s", op.ID, s.Config.Name, rejection.GetMessage())
	}
	if text := schema.EncodeBlobsAsBase64(call.Body); text != call.Body.GetRaw() {
		call.Body = jsontree.MustParse(text)
	}
	return &upstream.Request{
		Operation: op, Method: catalog.CallMethod, Path: op.ID, URL: op.ID, DisplayName: s.Config.Name + "." + op.ID,
		Body:  []byte(call.Body.GetRaw()),
		Write: op.Write, Destructive: op.Destructive,
		Values: func() (upstream.Values, error) {
			var problems schema.Problems
			body := schema.ConvertValue("", list.GetBodySchema(), call.Body, &problems)
			named, _ := body.(map[string]any)
			if uri != "" && named != nil {
				named["uri"] = normalizeURI(uri)
			}
			values := upstream.Values{Args: named, Params: map[string]any{}, Body: body}
			return values, problems.ToError(apierror.InvalidArguments)
		},
	}, nil
}
