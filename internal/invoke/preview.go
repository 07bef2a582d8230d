package invoke

import (
	"slices"
	"strings"
	"unicode/utf8"

	"harbor/internal/apierror"
	"harbor/internal/invoke/policy"
	"harbor/internal/jsontree"
)

// Preview is the result of a dry run.
type Preview struct {
	Request struct {
		Method  string            `json:"method"`
		URL     string            `json:"url"`
		Headers map[string]string `json:"headers,omitempty"`
		Body    any               `json:"body,omitzero"`
	} `json:"request"`
	Preflight []Check `json:"preflight"`
}

// Check is the outcome of one stage in a dry run.
type Check struct {
	Check  string `json:"check"`
	Pass   bool   `json:"pass"`
	Detail string `json:"detail,omitempty"`
}

// buildPreview describes the request without its credential, and what each stage would do with it.
func (c *Call) buildPreview() *Preview {
	var p Preview
	p.Request.Method, p.Request.URL, p.Request.Headers = c.prepared.Method, c.prepared.URL, map[string]string{}
	for name, values := range c.prepared.Header {
		p.Request.Headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	if body, err := jsontree.ParseJSON(c.prepared.Body); err == nil {
		p.Request.Body = body
	} else if !utf8.Valid(c.prepared.Body) {
		p.Request.Body = map[string]int{"bytes": len(c.prepared.Body)}
	} else if len(c.prepared.Body) > 0 {
		p.Request.Body = string(c.prepared.Body)
	}

	decision := Check{Check: "policy", Pass: c.decision.Effect == policy.Allow, Detail: "allow"}
	switch c.decision.Effect {
	case policy.Block:
		decision.Detail = "blocked: " + apierror.FormatRules(c.decision.Rules)
	case policy.Approve:
		decision.Detail = "needs approval: " + apierror.FormatRules(c.decision.Rules)
	}
	p.Preflight = []Check{
		{Check: "arguments", Pass: true},
		decision,
		{Check: "circuit", Pass: !slices.Contains(c.access.Breaker.ListOpenCircuits(), c.getOperationName())},
	}
	return &p
}
