package paging

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"harbor/internal/jsontree"
)

// maxDepth is how many levels of objects are searched for the items and the paging metadata.
const maxDepth = 3

// Normalized member names of a response.
var (
	itemsNames = []string{
		"data", "items", "results", "result", "entries", "value", "values", "records", "hits", "nodes", "edges",
	}
	// metadataNames are objects that describe the page.
	metadataNames = []string{
		"meta", "metadata", "pagination", "paging", "pageinfo", "resultinfo", "responsemetadata", "links", "pages",
		"cursors", "cursor", "page",
	}
	// auxiliaryNames are arrays that accompany the items.
	auxiliaryNames = []string{"errors", "messages", "warnings", "order", "included", "facets"}
	nextURLNames   = []string{"nextpageuri", "nextpageurl", "nexturl", "nextlink", "odatanextlink"}
	nextNames      = append([]string{
		"next", "nextcursor", "nextpagetoken", "nexttoken", "nextmarker", "nextpage", "nextpagecursor", "nextoffset",
		"nextcontinuationtoken", "continue", "endcursor",
	}, nextURLNames...)
	// ambiguousNextNames may instead repeat the request's own cursor.
	ambiguousNextNames = []string{"cursor", "after", "continuationtoken", "continuation", "bookmark"}
	hasMoreNames       = []string{"hasmore", "hasnextpage", "hasnext", "more", "moreresults", "istruncated"}
	totalNames         = []string{"total", "totalcount", "totalresults", "totalitems", "totalhits", "totalelements"}
	pageCountNames     = []string{"totalpages", "pages", "pagecount"}
	// descriptiveNames are strings that cannot be a cursor.
	descriptiveNames = []string{
		"object", "kind", "type", "status", "url", "self", "apiversion", "message", "query", "requestid", "etag",
	}
)

// metadata is what a response says about its position in the list.
type metadata struct {
	// next is a URL or a cursor. It is null or empty if the response says that there is none.
	next     jsontree.Value
	nextName string
	hasMore  jsontree.Value
	lastID   jsontree.Value
	// total, pageCount and pageNumber are -1 if the response does not give them.
	total, pageCount, pageNumber int
	totalName                    string
	// unknownName is a string member that may be a cursor under a name that is not recognized.
	unknownName string
}

// readMetadata reads the headers, then the objects from the root of data down to the items.
func readMetadata(header http.Header, data jsontree.Value, itemsPath []string) *metadata {
	m := &metadata{total: -1, pageCount: -1, pageNumber: -1}
	for name, values := range header {
		if suffix, ok := strings.CutPrefix(name, "X-"); ok && len(values) > 0 {
			m.readHeader(normalizeName(suffix), values[0])
		}
	}
	for depth := range max(len(itemsPath), 1) {
		m.readObject(data.GetMember(itemsPath[:depth]...), 0)
	}
	if values := header["Link"]; len(values) > 0 {
		targets := parseLinkHeader(values)
		if targets["next"] != "" || m.next.GetText() == "" && targets["prev"]+targets["first"] != "" {
			m.next, m.nextName = jsontree.MustParse(jsontree.MustEncode(targets["next"])), "link"
		}
	}
	return m
}

func (m *metadata) readHeader(name, text string) {
	switch {
	case slices.Contains(hasMoreNames, name) && (text == "true" || text == "false"):
		m.hasMore = jsontree.MustParse(text)
	case strings.HasPrefix(name, "next"), strings.HasPrefix(name, "total"):
		m.readMember(name, jsontree.MustParse(jsontree.MustEncode(text)))
	}
}

func (m *metadata) readObject(object jsontree.Value, depth int) {
	for key, value := range object.IterateMembers() {
		name := normalizeName(key)
		switch kind := value.GetKind(); {
		case kind == jsontree.Object && slices.Contains(nextNames, name):
			m.next, m.nextName = value, name
			for _, member := range []string{"after", "cursor", "uri", "url", "link", "href"} {
				if inner := value.GetMember(member); inner.GetText() != "" {
					m.next = inner
				}
			}
		case kind == jsontree.Object && depth < maxDepth && slices.Contains(metadataNames, name):
			m.readObject(value, depth+1)
		case kind < jsontree.Array:
			if !m.readMember(name, value) && kind == jsontree.String && value.GetText() != "" {
				m.unknownName = key
			}
		case kind == jsontree.Object && m.unknownName == "":
			m.unknownName = key
		}
	}
}

// readMember records a scalar, and reports whether its name is recognized.
func (m *metadata) readMember(name string, value jsontree.Value) bool {
	isBool := value.GetKind() == jsontree.Bool
	switch {
	case isBool && (slices.Contains(hasMoreNames, name) || slices.Contains(nextNames, name)):
		m.hasMore = value
	case slices.Contains(nextNames, name):
		if m.next.GetText() == "" || slices.Contains(ambiguousNextNames, m.nextName) {
			m.next, m.nextName = value, name
		}
	case slices.Contains(ambiguousNextNames, name):
		if !m.next.IsPresent() {
			m.next, m.nextName = value, name
		}
	case name == "lastid":
		m.lastID = value
	case slices.Contains(totalNames, name):
		m.total, m.totalName = parseCount(value), name
	case slices.Contains(pageCountNames, name):
		m.pageCount = parseCount(value)
	case name == "page" || name == "currentpage":
		m.pageNumber = parseCount(value)
	default:
		return slices.Contains(descriptiveNames, name)
	}
	return true
}

// parseCount returns -1 unless value is a non-negative integer.
func parseCount(value jsontree.Value) int {
	count, err := strconv.Atoi(value.GetText())
	if err != nil {
		return -1
	}
	return max(count, -1)
}

// listArrayPaths returns the paths of the arrays in object that may hold the items, and those that are auxiliary.
func listArrayPaths(object jsontree.Value, parent []string) (candidates, auxiliary [][]string) {
	for key, value := range object.IterateMembers() {
		kind := value.GetKind()
		if kind < jsontree.Array {
			continue
		}
		name, path := normalizeName(key), append(slices.Clip(parent), key)
		switch {
		case kind == jsontree.Array && (slices.Contains(auxiliaryNames, name) || slices.Contains(metadataNames, name)):
			auxiliary = append(auxiliary, path)
		case kind == jsontree.Array:
			candidates = append(candidates, path)
		case len(path) < maxDepth && !slices.Contains(metadataNames, name):
			nested, _ := listArrayPaths(value, path)
			candidates = append(candidates, nested...)
		}
	}
	return candidates, auxiliary
}

// findItemsPaths returns the paths in data that are most likely to be the items. Several are an ambiguity.
func findItemsPaths(data jsontree.Value) [][]string {
	if data.GetKind() == jsontree.Array {
		return [][]string{{}}
	}
	candidates, auxiliary := listArrayPaths(data, nil)
	if len(candidates) == 0 {
		// A list of messages, for example, is not auxiliary if it is the only array.
		if len(auxiliary) == 1 && auxiliary[0][0] != "errors" && auxiliary[0][0] != "warnings" {
			return auxiliary
		}
		return nil
	}
	minDepth := len(slices.MinFunc(candidates, func(a, b []string) int { return len(a) - len(b) }))
	for _, name := range itemsNames {
		matches := slices.DeleteFunc(slices.Clone(candidates), func(path []string) bool {
			return len(path) > minDepth || normalizeName(path[len(path)-1]) != name
		})
		if len(matches) > 0 {
			return matches
		}
	}
	return append(candidates, slices.DeleteFunc(auxiliary, func(path []string) bool {
		return path[0] != "messages" || data.GetMember(path...).CountElements() == 0
	})...)
}

// findFailureMember returns the member by which a response with a success status reports a failure, or "".
func findFailureMember(data jsontree.Value) string {
	for key, value := range data.IterateMembers() {
		isFalse := value.GetRaw() == "false"
		hasContent := value.CountElements() > 0 || value.GetKind() == jsontree.String && value.GetText() != ""
		if isFalse && (key == "ok" || key == "success") || hasContent && (key == "error" || key == "errors") ||
			value.IsTrue() && (key == "incomplete_results" || key == "timed_out") {
			return key
		}
	}
	return ""
}

// parseTextAsJSON returns the JSON within data if data is a tool's text, and otherwise data.
func parseTextAsJSON(data jsontree.Value) jsontree.Value {
	if data.GetKind() == jsontree.String {
		if parsed, err := jsontree.ParseJSON([]byte(data.GetText())); err == nil && parsed.GetKind() >= jsontree.Array {
			return parsed
		}
	}
	return data
}

// splitPath returns the keys of a dotted path within data. A key of data that contains dots is not split.
func splitPath(data jsontree.Value, path string) []string {
	if data.GetMember(path).IsPresent() {
		return []string{path}
	}
	return strings.Split(path, ".")
}
