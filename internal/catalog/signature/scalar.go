package signature

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

const (
	// maxCandidateBytes excludes a spec's long examples, such as certificates.
	maxCandidateBytes = 120
	maxStringBytes    = 4096
	// maxEnumValueBytes bounds an enum's value. At two bytes a level, it leaves half of the nesting to the example.
	maxEnumValueBytes = jsontree.MaxDepth
	// maxCandidates bounds the values of one list that are tried.
	maxCandidates = 64
)

// selectEnumValue prefers a candidate, and returns null or "" only if the enum has no other usable value.
func (g *generator) selectEnumValue(rules constraints, candidates []jsontree.Value) string {
	enumValues := rules[slices.IndexFunc(rules, func(s *schema.Schema) bool { return len(s.Enum) > 0 })].Enum
	if g.itemIndex > 0 {
		candidates = enumValues[g.itemIndex%len(enumValues):]
	}
	candidates = candidates[:min(len(candidates), maxCandidates)]
	for _, v := range slices.Concat(candidates, enumValues[:min(len(enumValues), maxCandidates)]) {
		if len(v.GetRaw()) <= maxEnumValueBytes && v.GetText() != "" && rules.allowsScalar(v) {
			return v.GetRaw()
		}
	}
	if len(enumValues[0].GetRaw()) > maxEnumValueBytes {
		return "null"
	}
	return enumValues[0].GetRaw()
}

func (g *generator) generateScalar(rules constraints, candidates []jsontree.Value) string {
	types := rules.getTypes()
	for _, v := range candidates {
		if g.itemIndex == 0 && g.isUsableCandidate(v) && rules.allowsScalar(v) {
			return v.GetRaw()
		}
	}
	switch {
	case types == 0, types.HasType(schema.String):
		return quoteString(rules.generateString(g.itemIndex, candidates))
	case types.HasType(schema.Integer | schema.Number):
		return rules.generateNumber(g.itemIndex)
	}
	return strconv.FormatBool(g.itemIndex == 0)
}

// isUsableCandidate reports whether a candidate is short, and safe in a path or a header if it goes there.
func (g *generator) isUsableCandidate(v jsontree.Value) bool {
	text := getCandidateText(v)
	if text == "" || len(text) > maxCandidateBytes {
		return false
	}
	return !g.inURL || strings.Trim(text, ". ") != "" && !strings.ContainsFunc(text, unicode.IsControl)
}

// getCandidateText does not decode what is too long for any example.
func getCandidateText(v jsontree.Value) string {
	if len(v.GetRaw()) > maxExampleBytes {
		return ""
	}
	return v.GetText()
}

// allowsScalar reports whether a scalar satisfies every constraint.
func (rules constraints) allowsScalar(v jsontree.Value) bool {
	for _, s := range rules {
		isEqual := func(e jsontree.Value) bool { return e.GetKind() == v.GetKind() && e.GetText() == v.GetText() }
		if len(s.Enum) > 0 && !slices.ContainsFunc(s.Enum, isEqual) {
			return false
		}
	}
	types := rules.getTypes()
	switch v.GetKind() {
	case jsontree.String:
		return (types == 0 || types.HasType(schema.String)) && rules.allowsString(v.GetText())
	case jsontree.Number:
		n, err := strconv.ParseFloat(v.GetRaw(), 64)
		isInteger := !strings.ContainsAny(v.GetRaw(), ".eE")
		matchesType := types == 0 || types.HasType(schema.Number) || isInteger && types.HasType(schema.Integer)
		return err == nil && matchesType && rules.allowsNumber(n)
	case jsontree.Bool:
		return types == 0 || types.HasType(schema.Boolean)
	}
	return v.GetKind() == jsontree.Null && (types == 0 || types.HasType(schema.Null))
}

// getBound reads "minimum" or "maximum", with either version's way of excluding it.
func (rules constraints) getBound(inclusive, exclusive string, fallback float64) (limit float64, excluded bool) {
	if n, err := strconv.ParseFloat(rules.getKeyword(exclusive).GetText(), 64); err == nil {
		return n, true
	}
	if n, err := strconv.ParseFloat(rules.getKeyword(inclusive).GetText(), 64); err == nil {
		return n, rules.getKeyword(exclusive).IsTrue()
	}
	return fallback, false
}

func (rules constraints) getMinimum() (float64, bool) {
	return rules.getBound("minimum", "exclusiveMinimum", math.Inf(-1))
}

func (rules constraints) getMaximum() (float64, bool) {
	return rules.getBound("maximum", "exclusiveMaximum", math.Inf(1))
}

func (rules constraints) getMultipleOf() float64 {
	step, _ := strconv.ParseFloat(rules.getKeyword("multipleOf").GetText(), 64)
	return step
}

func (rules constraints) allowsNumber(n float64) bool {
	low, aboveLow := rules.getMinimum()
	high, belowHigh := rules.getMaximum()
	if n < low || n > high || aboveLow && n == low || belowHigh && n == high {
		return false
	}
	if rules.getKeyword("format").GetText() == "int32" && math.Abs(n) > math.MaxInt32 {
		return false
	}
	step := rules.getMultipleOf()
	return step <= 0 || n/step == math.Round(n/step)
}

// generateNumber returns 1 if it can, and else the allowed number nearest to a bound.
func (rules constraints) generateNumber(itemIndex int) string {
	low, _ := rules.getMinimum()
	high, _ := rules.getMaximum()
	step, offset := rules.getMultipleOf(), float64(itemIndex)
	if step <= 0 {
		step = 1
	}
	above, below := math.Ceil(low/step)+offset, math.Floor(high/step)-offset
	for _, n := range []float64{
		1 + offset, step * (1 + offset), step * above, step * (above + 1),
		step * below, step * (below - 1), (low + high) / 2,
	} {
		usable := !math.IsInf(n, 0) && !math.IsNaN(n) && (n == math.Trunc(n) || rules.getTypes().HasType(schema.Number))
		if usable && rules.allowsNumber(n) {
			return strconv.FormatFloat(n+0, 'f', -1, 64)
		}
	}
	return "1"
}

func (rules constraints) allowsString(text string) bool {
	if n := utf8.RuneCountInString(text); n < rules.getCount("minLength", 0) || n > rules.getCount("maxLength", n) {
		return false
	}
	if !matchesFormat(rules.getKeyword("format").GetText(), text) {
		return false
	}
	pattern := compilePattern(rules.getKeyword("pattern").GetText())
	return pattern == nil || pattern.MatchString(text)
}

// generateString makes a string from the format, the lengths or the pattern.
func (rules constraints) generateString(itemIndex int, candidates []jsontree.Value) string {
	minLength := min(rules.getCount("minLength", 0), maxStringBytes)
	placeholder := sampleText + strings.Repeat("x", max(minLength-len(sampleText), 0))
	placeholder = placeholder[:min(len(placeholder), rules.getCount("maxLength", len(placeholder)))]
	if suffix := strconv.Itoa(itemIndex); itemIndex > 0 && len(suffix) <= len(placeholder) {
		placeholder = placeholder[:len(placeholder)-len(suffix)] + suffix
	}
	texts := []string{formatSamples[rules.getKeyword("format").GetText()], placeholder}
	if pattern := rules.getKeyword("pattern").GetText(); pattern != "" {
		texts = append(texts, generateFromPattern(pattern, minLength, itemIndex))
		for _, v := range candidates { // They were skipped as too long, or as not strings.
			texts = append(texts, getCandidateText(v))
		}
	}
	for _, text := range texts {
		if text != "" && len(text) <= maxStringBytes && rules.allowsString(text) {
			return text
		}
	}
	return placeholder
}
