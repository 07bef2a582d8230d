package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yosida95/uritemplate/v3"

	"harbor/internal/catalog"
	"harbor/internal/jsontree"
	"harbor/internal/textutil"
)

const (
	maxURIBytes         = 8 << 10
	maxDescriptionBytes = 500
)

// addResources adds the operations for resources, and a search entry for each resource and template.
func (b catalogBuilder) addResources(resources, templates []jsontree.Value) {
	if !b.addBuiltin(readResourceOperation) {
		return
	}
	if len(resources) > 0 {
		b.addBuiltin(listResourcesOperation)
	}
	if len(templates) > 0 {
		b.addBuiltin(listTemplatesOperation)
	}
	for _, resource := range resources {
		b.addResourceEntry("resource", resource, resource.GetMember("uri").GetText(), "")
	}
	for _, item := range templates {
		text := item.GetMember("uriTemplate").GetText()
		var variables jsontree.ObjectBuilder
		// Servers list templates that RFC 6570 does not allow, which a script can still expand itself.
		if template, err := uritemplate.New(text); err == nil {
			for _, name := range template.Varnames() {
				variables.AddMember(name, `"…"`)
			}
		}
		b.addResourceEntry("resource-template", item, text, ", variables: "+variables.String())
	}
}

func (b catalogBuilder) addResourceEntry(kind string, item jsontree.Value, uri, otherArgs string) {
	if uri == "" || len(uri) > maxURIBytes {
		return
	}
	description := item.GetMember("title").GetText() + " " + item.GetMember("description").GetText()
	entry := catalog.Entry{
		Kind:      kind,
		Name:      textutil.TruncateLine(cmp.Or(item.GetMember("name").GetText(), uri), maxDescriptionBytes),
		Summary:   strings.TrimSpace(textutil.TruncateLine(description, maxDescriptionBytes) + " (" + uri + ")"),
		Example:   b.formatBuiltinCall(readResourceOperation, "{uri: "+jsontree.MustEncode(uri)+otherArgs+"}"),
		Operation: readResourceOperation,
	}
	if mimeType := item.GetMember("mimeType").GetText(); mimeType != "" {
		entry.Tags = []string{textutil.TruncateLine(mimeType, maxDescriptionBytes)}
	}
	b.result.Entries = append(b.result.Entries, entry)
}

// resolveResourceURI returns the URI that the arguments of resources.read name.
func resolveResourceURI(args jsontree.Value) (uri string, err error) {
	uri = args.GetMember("uri").GetText()
	if variables := args.GetMember("variables"); variables.GetKind() == jsontree.Object && len(uri) <= maxURIBytes {
		if uri, err = expandTemplate(uri, variables); err != nil {
			return "", err
		}
	}
	// A server would resolve these to another URI than the one that policy evaluated.
	switch {
	case len(uri) > maxURIBytes:
		return "", fmt.Errorf("uri is over the limit of %d bytes", maxURIBytes)
	case uri == "" || uri != strings.TrimSpace(uri) || strings.ContainsFunc(uri, unicode.IsControl):
		return "", errors.New("uri must not be empty, or have control characters or surrounding spaces")
	case dotSegment.MatchString(uri):
		return "", errors.New(`uri must not have a "." or ".." segment; give the resolved URI`)
	}
	return uri, nil
}

var (
	dotSegment    = regexp.MustCompile(`(?i)(^|[:/\\]|%2f|%5c)(\.|%2e){1,2}($|[/\\?#]|%2f|%5c)`)
	percentEscape = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
	uriScheme     = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:`)
)

// normalizeURI returns uri as policy sees it: with a lower-case scheme, and percent-encoding as in RFC 3986, 6.2.2.
func normalizeURI(uri string) string {
	return percentEscape.ReplaceAllStringFunc(uriScheme.ReplaceAllStringFunc(uri, strings.ToLower),
		func(escape string) string {
			if character, err := url.PathUnescape(escape); err == nil && url.QueryEscape(character) == character {
				return character
			}
			return strings.ToUpper(escape)
		})
}

// expandTemplate expands an RFC 6570 template with variables, which are scalars or arrays of them.
func expandTemplate(text string, variables jsontree.Value) (string, error) {
	template, err := uritemplate.New(text)
	if err != nil {
		return "", fmt.Errorf("uri is not an RFC 6570 template (%w); give the expanded URI, without variables", err)
	}
	values := uritemplate.Values{}
	for name, value := range variables.IterateMembers() {
		if !slices.Contains(template.Varnames(), name) {
			return "", fmt.Errorf("variables has %.100q, but the variables of uri are %q", name, template.Varnames())
		}
		items := []jsontree.Value{value}
		if value.GetKind() == jsontree.Array {
			items = slices.Collect(value.IterateItems())
		}
		var texts []string
		for _, item := range items {
			if item.GetKind() == jsontree.Object || item.GetKind() == jsontree.Array {
				return "", fmt.Errorf("variables.%s must be a string, number, boolean or an array of them", name)
			}
			if !canExpandExactly(text, name, item.GetText()) {
				return "", fmt.Errorf("variables.%s has an escape under + or #, or non-ASCII text under a prefix "+
					"modifier, which is not supported; give the expanded URI, without variables", name)
			}
			if item.GetKind() != jsontree.Null {
				texts = append(texts, convertBytesToRunes(item.GetText()))
			}
		}
		if len(texts) == 1 {
			values.Set(name, uritemplate.String(texts[0]))
		} else if len(texts) > 1 {
			values.Set(name, uritemplate.List(texts...))
		}
	}
	for _, name := range template.Varnames() {
		// Without it, the URI would name another resource. Only variables with an operator are optional.
		isRequired := strings.Contains(text, "{"+name+"}") || strings.Contains(text, "{+"+name+"}")
		if isRequired && !values.Get(name).Valid() {
			return "", fmt.Errorf("variables.%s is required by the template in uri", name)
		}
	}
	return template.Expand(values)
}

// canExpandExactly reports whether uritemplate expands value as RFC 6570 does. It encodes a reserved expansion's
// escapes again, and its prefix modifier counts bytes.
func canExpandExactly(template, name, value string) bool {
	hasReservedExpansion := strings.Contains(template, "{+") || strings.Contains(template, "{#")
	isASCII := utf8.RuneCountInString(value) == len(value)
	return (!hasReservedExpansion || !percentEscape.MatchString(value)) &&
		(isASCII || !strings.Contains(template, name+":"))
}

// convertBytesToRunes makes uritemplate, which percent-encodes code points, encode the UTF-8 bytes of text.
func convertBytesToRunes(text string) string {
	runes := make([]rune, len(text))
	for index := range len(text) {
		runes[index] = rune(text[index])
	}
	return string(runes)
}

// convertResourceContents returns the contents of a resources/read result as content blocks.
func convertResourceContents(contents jsontree.Value) (blocks []string) {
	for item := range contents.IterateItems() {
		if item.GetMember("text").GetKind() == jsontree.String {
			blocks = append(blocks, setMember(item, "type", `"text"`))
		} else {
			blocks = append(blocks, `{"type":"resource","resource":`+item.GetRaw()+"}")
		}
	}
	return blocks
}

// setMember returns the JSON text of object with its member key set to value, which is JSON text too.
func setMember(object jsontree.Value, key, value string) string {
	var result jsontree.ObjectBuilder
	result.AddMember(key, value)
	for name, member := range object.IterateMembers() {
		if name != key {
			result.AddMember(name, member.GetRaw())
		}
	}
	return result.String()
}
