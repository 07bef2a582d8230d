package schema

import (
	"encoding/json/jsontext"
	"slices"
	"strings"

	"harbor/internal/jsontree"
)

// checker reports missing, unknown and mistyped values. It leaves ranges, lengths and patterns to the upstream.
type checker struct {
	Problems
	// isTextEncoded is set where values are sent as text, so that 7 and "7" are equivalent.
	isTextEncoded bool
}

func (c *checker) checkValue(s *Shape, v jsontree.Value) {
	actual := getValueType(v)
	switch {
	case c.isOverCountLimit(), s.enum.hasValue(v):
		return
	case actual == Object && IsBlob(v):
		if s.Types != 0 && !s.Types.HasType(String) && !s.Binary && (s.Types != Object || len(s.fields) > 0) {
			c.addProblemAtPath("must be %s, not bytes", s.Types)
		}
	case !c.matchesType(s.Types, v):
		c.addProblemAtPath("must be %s, not %s", s.Types, describeValue(v))
	case actual == Object:
		c.checkObject(s, v, nil)
	case actual == Array:
		i := 0
		for item := range v.IterateItems() {
			c.pushPath(pathSegment{index: i})
			c.checkValue(s.GetItemShape(), item)
			c.popPath()
			i++
		}
	case actual != Null && len(s.enum.values) > 0 && !c.matchesType(s.unrestrictedTypes|Null, v):
		c.addProblemAtPath("must be one of %s, not %s", &s.enum, describeValue(v))
	}
}

func (c *checker) matchesType(expected Types, v jsontree.Value) bool {
	actual := getValueType(v)
	switch {
	case expected == 0 || expected.HasType(actual) || actual == Integer && expected.HasType(Number):
		return true
	case !c.isTextEncoded:
		return false
	case actual == String:
		return isExactDigits(expected, v.GetText())
	}
	return actual.HasType(numeric|Boolean) && expected.HasType(String)
}

// isExactDigits accepts a number given as a string where a JavaScript number
// could change its digits: a decimal such as "1503435956.000200", or a long id.
func isExactDigits(expected Types, text string) bool {
	const safeDigits = 15
	if !isNumber(text) {
		return false
	}
	if strings.Contains(text, ".") {
		return expected.HasType(Number)
	}
	return expected.HasType(numeric) && len(text) > safeDigits
}

func isNumber(text string) bool {
	raw := jsontext.Value(text)
	return raw.Kind() == '0' && raw.IsValid() && strings.TrimSpace(text) == text
}

// checkObject checks v's properties. Those for which isOptional returns true may be absent.
func (c *checker) checkObject(s *Shape, v jsontree.Value, isOptional func(name string) bool) {
	for name, member := range v.IterateMembers() {
		c.pushPath(pathSegment{name: name, index: -1})
		// Null clears a field in many APIs whose specs never say "nullable".
		if f := s.byName[name]; f == nil && s.closed {
			c.addUnknownName(name, s.iterateNames())
		} else if member.GetKind() != jsontree.Null || s.isAlwaysRequired(name) {
			c.checkValue(s.GetPropertyShape(name), member)
		}
		c.popPath()
	}
	for _, name := range s.listMissingProperties(v, isOptional) {
		c.pushPath(pathSegment{name: name, index: -1})
		c.addProblemAtPath("is required")
		c.popPath()
	}
}

// listMissingProperties returns the required properties that v lacks, for the closest alternative.
func (s *Shape) listMissingProperties(v jsontree.Value, isOptional func(string) bool) []string {
	isMissing := func(f *field) bool {
		return !v.GetMember(f.name).IsPresent() && (isOptional == nil || !isOptional(f.name))
	}
	isSatisfied := func(required []*field) bool { return !slices.ContainsFunc(required, isMissing) }
	if slices.ContainsFunc(s.requiredSets, isSatisfied) {
		return nil
	}
	var fewest []string
	for _, required := range s.requiredSets {
		var missing []string
		for _, f := range required {
			if isMissing(f) {
				missing = append(missing, f.name)
			}
		}
		if fewest == nil || len(missing) < len(fewest) {
			fewest = missing
		}
	}
	return fewest
}

func describeValue(v jsontree.Value) string {
	if v.GetKind() == jsontree.Null || v.GetKind() >= jsontree.Array {
		return v.GetKind().String()
	}
	return v.GetKind().String() + " " + TruncateQuote(v.GetRaw())
}
