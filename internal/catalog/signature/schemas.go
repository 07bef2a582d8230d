package signature

import (
	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

// schemaCache flattens each schema once, however many $refs lead to it.
type schemaCache struct {
	byNode map[jsontree.Value]*schema.Schema
	byRef  map[reference]*schema.Schema
	budget *schema.Budget
}

// reference includes the document, since a tool's input and output each have their own.
type reference struct {
	root jsontree.Value
	ref  string
}

func newSchemaCache() schemaCache {
	return schemaCache{map[jsontree.Value]*schema.Schema{}, map[reference]*schema.Schema{}, &schema.Budget{}}
}

func (c schemaCache) flattenSchema(v jsontree.Value) *schema.Schema {
	if s := c.getCachedSchema(v); c.chargeTraversal(s) {
		return s
	}
	return &schema.Schema{}
}

// chargeTraversal charges the budget for one full traversal of s, and reports whether the budget allows it.
func (c schemaCache) chargeTraversal(s *schema.Schema) bool {
	const traversalsPerEntry = 4
	return c.budget.SpendSteps(s.Size / traversalsPerEntry)
}

func (c schemaCache) getCachedSchema(v jsontree.Value) *schema.Schema {
	s := c.byNode[v]
	if s != nil {
		return s
	}
	if key := (reference{v.GetRoot(), v.GetRef()}); key.ref == "" || v.CountElements() > 1 {
		s = c.budget.FlattenSchema(v)
	} else if s = c.byRef[key]; s == nil {
		s = c.budget.FlattenSchema(v)
		c.byRef[key] = s
	}
	c.byNode[v] = s
	return s
}
