package paging

import (
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
	"harbor/internal/redact"
)

// maxQueryParameters bounds the work of converting a query to arguments.
const maxQueryParameters = 100

// parseLinkHeader returns the target of each relation type in the values of a Link header (RFC 8288).
func parseLinkHeader(values []string) map[string]string {
	targets := map[string]string{}
	rest := strings.Join(values, ",")
	for {
		_, link, hasStart := strings.Cut(rest, "<")
		target, parameters, hasEnd := strings.Cut(link, ">")
		if !hasStart || !hasEnd {
			return targets
		}
		for separator := byte(';'); separator == ';'; {
			var parameter string
			parameter, separator, parameters = cutLinkParameter(parameters)
			if name, value, _ := strings.Cut(parameter, "="); strings.EqualFold(strings.TrimSpace(name), "rel") {
				for relation := range strings.FieldsSeq(strings.ToLower(strings.Trim(value, "\"' \t"))) {
					targets[relation] = target
				}
			}
		}
		rest = parameters
	}
}

// cutLinkParameter splits text at its first semicolon or comma outside quotes. separator is 0 if there is none.
func cutLinkParameter(text string) (parameter string, separator byte, rest string) {
	isQuoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && isQuoted:
			i++
		case c == '"':
			isQuoted = !isQuoted
		case !isQuoted && (c == ';' || c == ','):
			return text[:i], c, text[i+1:]
		}
	}
	return text, 0, ""
}

func isURL(text string) bool {
	return strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://") ||
		strings.Contains(text, "?") && strings.Contains(text, "=")
}

// convertNextURL returns the request's arguments with the query of target applied. Nothing else of target is
// used, so the next page is a call to the same operation on the same server.
func (r *reader) convertNextURL(target string) (jsontree.Value, error) {
	parsed, err := url.Parse(target)
	if err != nil {
		return jsontree.Value{}, r.newSchemeError("the next page's URL is not valid")
	}
	// Only the last segment must match, since a server may name the same list by its id, or from behind a proxy.
	if parsed.Path != "" && path.Base(parsed.Path) != path.Base(r.Path) {
		return jsontree.Value{}, r.newSchemeError("the next page's URL is outside the operation")
	}
	query, err := url.ParseQuery(strings.ReplaceAll(parsed.RawQuery, ";", "%3B"))
	if err != nil || len(query) > maxQueryParameters {
		return jsontree.Value{}, r.newSchemeError("the query of the next page's URL is not valid")
	}
	args, hasAdvanced := r.Args, false
	for _, name := range slices.Sorted(maps.Keys(query)) {
		a, text := r.findQueryArgument(name), query.Get(name)
		if a == nil || len(query[name]) > 1 || text == r.getArgumentText(a) || redact.ContainsMarker([]byte(text)) {
			continue
		}
		args, hasAdvanced = r.setArgument(args, a, text, false), hasAdvanced || a != r.Scheme.size
	}
	if !hasAdvanced {
		return jsontree.Value{}, r.newSchemeError("the next page's URL changes no parameter of the operation")
	}
	for _, a := range []*argument{r.Scheme.cursor, r.Scheme.page, r.Scheme.offset} {
		if r.getArgumentText(a) != "" && !query.Has(a.name) {
			args = SetMember(args, r.getArgumentPath(a), "")
		}
	}
	return args, nil
}

// findQueryArgument returns the argument that a next URL may set by name, or nil.
func (r *reader) findQueryArgument(name string) *argument {
	if r.IsRoute && !isPagingName(name) && strings.Contains(r.Args.GetMember("path").GetText(), name+"=") {
		return nil // it would be sent twice
	}
	a := r.Scheme.findArgumentByName(name)
	switch {
	case a == nil && r.IsRoute && (isPagingName(name) || r.isUndocumented):
		return &argument{name: name, key: name, schema: &schema.Schema{}}
	case a != nil && a.isScalar():
		return a
	}
	return nil
}
