package schema

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"harbor/internal/jsontree"
)

// ConvertValue returns v as Go data of the declared types, with defaults applied, for policy evaluation. Any value that
// an upstream could parse in more than one way is added to problems, under name ("" for a body).
func ConvertValue(name string, s *Shape, v jsontree.Value, problems *Problems) any {
	return converter{Problems: problems}.convertNamedValue(name, s, v)
}

// ConvertText is ConvertValue for a value that was read from a URL, header or form,
// where every scalar is a string and a one-item array is encoded as its item.
func ConvertText(name string, s *Shape, v jsontree.Value, problems *Problems) any {
	return converter{Problems: problems, isTextEncoded: true}.convertNamedValue(name, s, v)
}

type converter struct {
	*Problems
	isTextEncoded bool
	// depth is the nesting level of the default being converted, or 0 outside one.
	depth int
	// expansion is shared by all defaults nested in the outermost one.
	expansion *defaultExpansion
}

type defaultExpansion struct {
	count    int
	tooLarge bool
}

// These limits terminate the expansion of a recursive schema's defaults.
const (
	maxDefaultDepth = 4
	maxDefaultCount = 10_000
)

func (c converter) convertNamedValue(name string, s *Shape, v jsontree.Value) any {
	c.pushPath(pathSegment{name: name, index: -1})
	defer c.popPath()
	return c.convertValue(s, v)
}

func (c converter) convertValue(s *Shape, v jsontree.Value) any {
	kind := v.GetKind()
	switch {
	case kind <= jsontree.Null:
		return nil
	case s.overBudget:
		c.reportSchemaTooLarge()
		return nil
	case kind == jsontree.Object && IsBlob(v):
		blob, err := ReadBlob(v)
		if err != nil {
			c.addProblemAtPath("has bytes that are not valid base64")
		}
		if s.Types.HasType(String) && !s.Binary {
			return string(blob.Bytes)
		}
		if s.Binary || s.Types == 0 || s.Types == Object && len(s.fields) == 0 {
			return blob.Bytes
		}
	case kind == jsontree.Object && (s.Types == 0 || s.Types.HasType(Object)):
		return c.convertObject(s, v)
	case kind == jsontree.Array && (s.Types == 0 || s.Types.HasType(Array)):
		items := []any{}
		for item := range v.IterateItems() {
			c.pushPath(pathSegment{index: len(items)})
			items = append(items, c.convertValue(s.GetItemShape(), item))
			c.popPath()
		}
		return items
	case kind < jsontree.Array:
		if value, ok := c.convertScalar(s, v); ok {
			return value
		}
	}
	if c.isTextEncoded && kind != jsontree.Array && s.Types.HasType(Array) && !s.GetItemShape().Types.HasType(Array) {
		return []any{c.convertValue(s.GetItemShape(), v)}
	}
	c.addProblemAtPath("must be %s, not %s", s.Types, describeValue(v))
	return nil
}

func (c converter) convertScalar(s *Shape, v jsontree.Value) (any, bool) {
	expected, text := s.Types, FormatText(v)
	// A value keeps its JSON type where the schema allows it. A text-encoded value has no JSON type.
	if actual := getValueType(v); expected == 0 || !c.isTextEncoded && expected.HasType(actual) {
		expected = actual
	}
	switch {
	case expected.HasType(numeric) && isNumber(text) && (expected.HasType(Number) || isInteger(text)):
		return parseNumber(text, expected.HasType(Integer)), true
	case expected.HasType(Boolean) && (text == "true" || text == "false"):
		return text == "true", true
	case !expected.HasType(String) && !s.enum.hasValue(v):
		return nil, false
	case s.Binary:
		return []byte(text), true
	}
	if !s.unrestrictedTypes.HasType(String) && !s.enum.hasValue(v) {
		if listed := s.enum.findIgnoringCase(text); listed.IsPresent() {
			c.addProblemAtPath("must be spelled %s", formatEnumValue(listed))
		}
	}
	return text, true
}

// parseNumber returns a float64, unless preferInteger is set or digits would be lost.
func parseNumber(text string, preferInteger bool) any {
	const maxExactInteger = 1 << 53
	if digits, ok := formatInteger(text); ok {
		text = digits
	}
	i, err := strconv.ParseInt(text, 10, 64)
	if err == nil && (preferInteger || i > maxExactInteger || i < -maxExactInteger) {
		return i
	}
	if u, err := strconv.ParseUint(text, 10, 64); err == nil && u > math.MaxInt64 {
		return u
	}
	f, _ := strconv.ParseFloat(text, 64) // out of range gives an infinity, which compares correctly
	if preferInteger && f == math.Trunc(f) && math.Abs(f) <= maxExactInteger {
		return int64(f)
	}
	return f
}

func (c converter) convertObject(s *Shape, v jsontree.Value) map[string]any {
	object := map[string]any{}
	undeclared := map[string]string{}
	for name, member := range v.IterateMembers() {
		c.pushPath(pathSegment{name: name, index: -1})
		if _, repeated := object[name]; repeated {
			c.addProblemAtPath("is given twice")
		} else if !s.DeclaresProperty(name) {
			// Some upstreams match keys without regard to case.
			folded := foldCase(name)
			if other := cmp.Or(undeclared[folded], s.getFoldedNames()[folded]); other != "" {
				c.addProblemAtPath("differs from %s only in case", TruncateQuote(other))
			}
			undeclared[folded] = name
		}
		object[name] = c.convertValue(s.GetPropertyShape(name), member)
		c.popPath()
	}
	for _, f := range s.defaulted {
		if c.depth == maxDefaultDepth || c.isOverCountLimit() || c.depth > 0 && c.expansion.tooLarge {
			break
		}
		if _, isPresent := object[f.name]; !isPresent {
			if value, ok := c.convertDefault(f.name, f.getShape()); ok {
				object[f.name] = value
			}
		}
	}
	return object
}

// ConvertDefault returns the default of s as ConvertValue would, or false if it has no valid default.
func ConvertDefault(name string, s *Shape, problems *Problems) (any, bool) {
	return converter{Problems: problems}.convertDefault(name, s)
}

func (c converter) convertDefault(name string, s *Shape) (value any, ok bool) {
	if s.Default.GetKind() <= jsontree.Null && !s.overBudget {
		return nil, false
	}
	inner := converter{Problems: &Problems{}, depth: c.depth + 1, expansion: c.expansion}
	if c.depth == 0 {
		inner.expansion = &defaultExpansion{}
	}
	if inner.expansion.count++; s.overBudget || inner.expansion.count > maxDefaultCount {
		inner.reportSchemaTooLarge()
	} else {
		value = inner.convertValue(s, s.Default)
	}
	if inner.expansion.tooLarge {
		c.pushPath(pathSegment{name: name, index: -1})
		c.reportSchemaTooLarge()
		c.popPath()
	}
	return value, len(inner.messages) == 0
}

// reportSchemaTooLarge rejects a value, since policy would otherwise miss its types and defaults.
func (c converter) reportSchemaTooLarge() {
	if c.expansion != nil {
		c.expansion.tooLarge = true
	}
	c.addProblemAtPath("has a schema that is too large to read for the policy; shorten it in the spec")
}

func foldCase(name string) string { return strings.ToLower(strings.ToUpper(name)) }
