// Package jsdoc reads the JSDoc comment that begins a saved script, and describes the script's input.
package jsdoc

import (
	"regexp"
	"slices"
	"strings"
)

// maxPathDepth bounds the nesting of a name such as input.filter.label.
const maxPathDepth = 8

// Header is what a script declares about itself.
type Header struct {
	Description string
	input       parameter
	returnType  string
}

// parameter is the input, or one of its members at any depth.
type parameter struct {
	name, typeExpression, defaultValue, description string
	isOptional                                      bool
	// isArray is set if members are those of the items.
	isArray bool
	members []*parameter
}

var (
	// Only line comments, block comments and a directive may precede the header.
	headerPattern = regexp.MustCompile(
		`(?s)\A(?:\s|//[^\n]*\n|/\*[^*](?:[^*]|\*+[^*/])*\*+/|["']use strict["'];?)*/\*\*(.*?)\*/`)
	linePrefixPattern = regexp.MustCompile(`(?m)^[ \t]*\*`)
	tagPattern        = regexp.MustCompile(`(?m)^[ \t]*@\w+|[ \t]@(?:param|property|input|returns?)\b`)
)

// ParseHeader reads the header of code. It ignores what it does not recognize, so it never fails.
func ParseHeader(code string) *Header {
	header := &Header{}
	match := headerPattern.FindStringSubmatch(code)
	if match == nil {
		return header
	}
	text := linePrefixPattern.ReplaceAllString(match[1], "")
	end := len(text)
	var tags [][2]string
	for _, span := range slices.Backward(tagPattern.FindAllStringIndex(text, -1)) {
		tags = append(tags, [2]string{strings.TrimSpace(text[span[0]:span[1]]), collapseSpaces(text[span[1]:end])})
		end = span[0]
	}
	header.Description = collapseSpaces(text[:end])
	for _, tag := range slices.Backward(tags) {
		header.applyTag(tag[0], tag[1])
	}
	return header
}

func collapseSpaces(text string) string { return strings.Join(strings.Fields(text), " ") }

func (h *Header) applyTag(tag, text string) {
	typeExpression, rest := cutBrackets(text, '{', '}')
	switch tag {
	case "@description", "@desc", "@summary", "@file":
		h.Description = strings.TrimSpace(h.Description + " " + text)
	case "@returns", "@return":
		h.returnType = typeExpression
	case "@param", "@arg", "@argument", "@property", "@prop":
		h.addParameter(typeExpression, rest)
	case "@input":
		if rest == "" || strings.HasPrefix(typeExpression, "{") {
			rest = "input"
		}
		h.addParameter(typeExpression, rest)
	}
}

// cutBrackets splits text that begins with opening at the matching closing bracket.
func cutBrackets(text string, opening, closing byte) (inside, rest string) {
	if text == "" || text[0] != opening {
		return "", text
	}
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case opening:
			depth++
		case closing:
			if depth--; depth == 0 {
				return strings.TrimSpace(text[1:i]), strings.TrimSpace(text[i+1:])
			}
		}
	}
	return "", ""
}

// addParameter reads "name description" or "[name=default] description". The prefix "input." is optional.
func (h *Header) addParameter(typeExpression, text string) {
	path, description := cutBrackets(text, '[', ']')
	isOptional := path != ""
	if !isOptional {
		path, description, _ = strings.Cut(text, " ")
	}
	path, defaultValue, _ := strings.Cut(path, "=")
	names := strings.Split(strings.TrimSpace(path), ".")
	if len(names) > maxPathDepth || slices.Contains(names, "") {
		return
	}
	target := &h.input
	for i, name := range names {
		name, isArray := strings.CutSuffix(name, "[]")
		if i > 0 || name != "input" {
			target = target.getMember(name)
		}
		target.isArray = target.isArray || isArray
	}
	typeExpression, hasOptionalSuffix := strings.CutSuffix(typeExpression, "=")
	target.typeExpression, target.isOptional = typeExpression, isOptional || hasOptionalSuffix
	target.defaultValue, target.description = strings.TrimSpace(defaultValue), strings.TrimPrefix(description, "- ")
}

// getMember adds the member if p does not have it.
func (p *parameter) getMember(name string) *parameter {
	index := slices.IndexFunc(p.members, func(member *parameter) bool { return member.name == name })
	if index < 0 {
		index, p.members = len(p.members), append(p.members, &parameter{name: name})
	}
	return p.members[index]
}
