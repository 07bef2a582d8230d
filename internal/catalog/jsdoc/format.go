package jsdoc

import (
	"cmp"
	"regexp"
	"strings"

	"harbor/internal/jsontree"
	"harbor/internal/textutil"
)

const (
	maxCommentBytes   = 120
	maxSignatureBytes = 4 << 10
)

var (
	identifierPattern = regexp.MustCompile(`^[\pL_$][\pL\pN_$]*$`)
	literalPattern    = regexp.MustCompile(`^(?:"[^"\\]*"|'[^'\\]*'|-?\d+(?:\.\d+)?)`)
	memberPattern     = regexp.MustCompile(`^\s*([\pL_$][\pL\pN_$]*)\s*:\s*(.*)$`)
)

// FormatSignature returns the script's TypeScript function type.
func (h *Header) FormatSignature() string {
	input := ""
	if h.input.typeExpression != "" || len(h.input.members) > 0 {
		input = "input: " + h.input.formatType()
	}
	result := cmp.Or(h.returnType, "unknown")
	if !strings.HasPrefix(result, "Promise<") {
		result = "Promise<" + result + ">"
	}
	return textutil.TruncateText("("+input+") => "+result, maxSignatureBytes)
}

func (p *parameter) formatType() string {
	if len(p.members) == 0 {
		if p.typeExpression == "" || p.typeExpression == "*" {
			return "unknown"
		}
		return p.typeExpression
	}
	members := make([]string, len(p.members))
	for i, member := range p.members {
		separator := ": "
		if member.isOptional {
			separator = "?: "
		}
		members[i] = member.formatKey() + separator + member.formatType() + member.formatComment()
	}
	if p.isArray {
		return "{" + strings.Join(members, "; ") + "}[]"
	}
	return "{" + strings.Join(members, "; ") + "}"
}

func (p *parameter) formatKey() string {
	if identifierPattern.MatchString(p.name) {
		return p.name
	}
	return jsontree.MustEncode(p.name)
}

func (p *parameter) formatComment() string {
	comment := textutil.TruncateLine(p.description, maxCommentBytes)
	if p.defaultValue != "" {
		comment = strings.TrimSpace(comment + " (default " + p.defaultValue + ")")
	}
	if comment == "" {
		return ""
	}
	return " /* " + comment + " */"
}

// FormatExample returns an input that has the required members, as JavaScript.
func (h *Header) FormatExample() string {
	if example := h.input.formatExample(maxPathDepth); example != "null" && len(example) <= maxSignatureBytes {
		return example
	}
	return "{}"
}

func (p *parameter) formatExample(depth int) string {
	members, typeExpression := p.members, p.typeExpression
	if len(members) == 0 && depth > 0 {
		members = listInlineMembers(typeExpression)
	}
	switch {
	case p.isArray || strings.HasSuffix(typeExpression, "[]") || strings.HasPrefix(typeExpression, "Array"):
		return "[]"
	case len(members) > 0:
		var examples []string
		for _, member := range members {
			if !member.isOptional {
				examples = append(examples, member.formatKey()+": "+member.formatExample(depth-1))
			}
		}
		return "{" + strings.Join(examples, ", ") + "}"
	}
	firstType, _, _ := strings.Cut(strings.ToLower(typeExpression), "|")
	examples := map[string]string{
		"string": jsontree.MustEncode(cmp.Or(p.name, "text")), "number": "1", "integer": "1", "bigint": "1n",
		"boolean": "true", "object": "{}",
	}
	return cmp.Or(literalPattern.FindString(typeExpression), examples[strings.TrimSpace(firstType)], "null")
}

// listInlineMembers returns the required members of a type such as {repo: string, days?: number}.
func listInlineMembers(typeExpression string) (members []*parameter) {
	inside, _ := cutBrackets(typeExpression, '{', '}')
	start, depth := 0, 0
	for i, character := range inside + ";" {
		switch {
		case strings.ContainsRune("{[(<", character):
			depth++
		case strings.ContainsRune("}])>", character):
			depth--
		case depth == 0 && (character == ',' || character == ';'):
			if match := memberPattern.FindStringSubmatch(inside[start:i]); match != nil {
				members = append(members, &parameter{name: match[1], typeExpression: strings.TrimSpace(match[2])})
			}
			start = i + 1
		}
	}
	return members
}
