package openapi

import (
	"slices"
	"strings"

	"harbor/internal/auth/credential"
	"harbor/internal/catalog"
	"harbor/internal/config"
)

// reservedHeaders carry identity, framing, routing or tracing, whatever the service.
var reservedHeaders = []string{
	"authorization", "cookie", "host",
	"connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade",
	"content-length", "expect", "accept-encoding",
	"x-http-method", "x-http-method-override", "x-method-override", "x-original-url", "x-rewrite-url",
	"forwarded", "x-real-ip",
	"x-correlation-id", "x-request-source", "traceparent", "tracestate",
}

var (
	reservedHeaderPrefixes = []string{"proxy-", "x-forwarded-", "x-mcp-"}
	idempotencyHeaders     = []string{"Idempotency-Key", "X-Idempotency-Key"}
)

// methodOverrideField is the field with which several frameworks let a POST be another method.
const methodOverrideField = "_method"

// reservedNames holds the header, query and cookie names that a script may not set.
type reservedNames struct {
	// in and name are the credential's slot.
	in             catalog.Location
	name           string
	additionalKeys []config.APIKey
	// headers are the service's additions to reservedHeaders.
	headers []string
}

func newReservedNames(c *config.Service, cred credential.Credential) reservedNames {
	in, name := cred.GetSlot()
	r := reservedNames{in: catalog.Location(in), name: name, additionalKeys: c.API.AdditionalKeys}
	for _, key := range r.additionalKeys {
		if catalog.Location(key.In) == catalog.InHeader {
			r.headers = append(r.headers, normalizeHeaderName(key.Name))
		}
	}
	if r.in == catalog.InHeader {
		r.headers = append(r.headers, normalizeHeaderName(name))
	}
	for name := range c.API.Headers {
		if key := normalizeHeaderName(name); key != "accept" && key != "content-type" {
			r.headers = append(r.headers, key)
		}
	}
	if c.Idempotency.Type != "" && c.Idempotency.Type != "noop" {
		for _, name := range idempotencyHeaders {
			r.headers = append(r.headers, normalizeHeaderName(name))
		}
	}
	return r
}

// normalizeHeaderName also folds "_" into "-", as servers behind CGI do.
func normalizeHeaderName(name string) string {
	return strings.ReplaceAll(strings.ToLower(name), "_", "-")
}

func (r *reservedNames) containsName(in catalog.Location, name string) bool {
	if in != catalog.InHeader {
		root, _, _ := strings.Cut(name, "[")
		isSlot := func(key config.APIKey) bool {
			return in == catalog.Location(key.In) &&
				(strings.EqualFold(name, key.Name) || strings.EqualFold(strings.TrimSpace(root), key.Name))
		}
		return isSlot(config.APIKey{In: string(r.in), Name: r.name}) || slices.ContainsFunc(r.additionalKeys, isSlot)
	}
	key := normalizeHeaderName(name)
	return slices.Contains(reservedHeaders, key) || slices.Contains(r.headers, key) ||
		slices.ContainsFunc(reservedHeaderPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// isSuppliedByCredential reports whether the credential makes the required argument name unnecessary, as when a
// spec requires "token" but also accepts a bearer token.
func (r *reservedNames) isSuppliedByCredential(name string) bool {
	return r.name != "" && (strings.EqualFold(name, r.name) || name == "token" || name == "access_token")
}

// removeReservedParams returns ops without the parameters that a script may not set, so that
// no signature offers them. It copies only the operations that change.
func (r *reservedNames) removeReservedParams(ops []*catalog.Operation) []*catalog.Operation {
	hidden := func(p catalog.Param) bool { return r.containsName(p.In, p.Name) }
	ops = slices.Clone(ops)
	for i, op := range ops {
		_, fixed, _ := strings.Cut(op.Path, "?")
		waived := func(p catalog.Param) bool {
			return p.Required && p.In != catalog.InPath &&
				(r.isSuppliedByCredential(p.Name) || fixed != "" && isFixedByQuery(fixed, p))
		}
		if !slices.ContainsFunc(op.Params, hidden) && !slices.ContainsFunc(op.Params, waived) {
			continue
		}
		trimmed := *op
		trimmed.Params = slices.DeleteFunc(slices.Clone(op.Params), hidden)
		for j, p := range trimmed.Params {
			trimmed.Params[j].Required = p.Required && !waived(p)
		}
		ops[i] = &trimmed
	}
	return ops
}

// isFixedByQuery reports whether the query in a path key already gives p its value.
func isFixedByQuery(query string, p catalog.Param) bool {
	pairs, _ := parsePairs(query)
	return p.In == catalog.InQuery && slices.ContainsFunc(pairs, func(fixed pair) bool {
		return fixed.name == p.Name && !strings.HasPrefix(fixed.value, "{")
	})
}
