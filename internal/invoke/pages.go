package invoke

import (
	"cmp"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/catalog/paging"
	"harbor/internal/upstream"
)

// defaultPagingKey is the key in a service's "paging" for the operations that have no rule of their own.
const defaultPagingKey = "*"

// BuildExchange describes a resolved call, and its response if it has one, to package paging.
func (c *Call) BuildExchange() paging.Exchange {
	exchange := paging.Exchange{
		Name: cmp.Or(c.getOperationName(), defaultPagingKey), Args: c.request.Args, IsRoute: c.request.IsRoute,
		Path: c.prepared.Path,
	}
	if c.Result != nil && c.Result.Response != nil {
		exchange.Header, exchange.Data = c.Result.Response.Header, c.Result.Response.Data
	}
	rules := c.access.Config.Paging
	rule := rules[defaultPagingKey]
	if operation := c.prepared.Operation; operation != nil {
		exchange.Scheme = paging.GetScheme(c.access.GetCurrentCatalog(), operation)
		if rule.Parameter != "" && !exchange.Scheme.HasArgument(rule.Parameter) {
			rule.Scheme = ""
		}
		rule = cmp.Or(rules[operation.Name], rules[operation.ID], rule)
	}
	if rule.Scheme != "" {
		exchange.Rule = paging.Rule(rule)
	}
	return exchange
}

// IsAllPages reports whether the call is one page of a list that the script reads whole.
func (c *Call) IsAllPages() bool { return c.request.AllPages }

// addPageInfo returns the selection of request, with the fields that allPages needs if operation is a connection.
func addPageInfo(operation *catalog.Operation, request Request) string {
	if !request.AllPages || request.Selection == "" || !strings.Contains(operation.DefaultSelection, "endCursor") {
		return request.Selection
	}
	const pageInfo = "pageInfo { hasNextPage endCursor } "
	if fields, hasBraces := strings.CutPrefix(strings.TrimSpace(request.Selection), "{"); hasBraces {
		return "{ " + pageInfo + fields
	}
	return pageInfo + request.Selection
}

// checkPagedWrite rejects allPages on a write that has no pages, which would otherwise fail only after its effect.
func (c *Call) checkPagedWrite() error {
	if !c.request.AllPages || !c.IsWrite {
		return nil
	}
	// A mutation's "offset" is more likely data than a position, and each page would repeat the mutation.
	if _, isSelector := c.access.Upstream.(upstream.Selector); isSelector {
		return apierror.New(apierror.InvalidArguments, "allPages would send the mutation once for each page").
			WithHint("Call it without allPages, and read the list with a query.").WithUnsent(true)
	}
	return paging.CheckScheme(c.BuildExchange())
}
