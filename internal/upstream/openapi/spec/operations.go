package spec

import (
	"cmp"
	"iter"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"

	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
	"harbor/internal/textutil"
)

const (
	maxSummaryBytes = 300
	// maxPathBytes is far past what servers take, and bounds the matching of a path to its parameters.
	maxPathBytes = 4096
)

// operationReader derives operations from a document in OpenAPI 3 shape.
type operationReader struct {
	dangling danglingRefs
	warnings warningList
	elementCounter
	// Most parameters, bodies and results are shared through $refs, and are read once.
	params  map[string]catalog.Param
	bodies  map[string]requestBody
	results map[string]resultContent
}

func (r *operationReader) readOperations(doc jsontree.Value) ([]*catalog.Operation, error) {
	r.params, r.bodies, r.results = map[string]catalog.Param{}, map[string]requestBody{}, map[string]resultContent{}
	var ops []*catalog.Operation
	for path, node := range iterateDistinctMembers(doc.GetMember("paths").ResolveRef()) {
		if strings.HasPrefix(path, "x-") {
			continue
		}
		if len(path) > maxPathBytes {
			r.warnings.addWarning(schema.TruncateQuote(path), "skipped: the path is over %d bytes; shorten it",
				maxPathBytes)
			continue
		}
		item := pathItem{node, r.resolveRef(node)}
		if item.resolved.GetKind() != jsontree.Object && node.GetKind() != jsontree.Null {
			r.warnings.addWarning(path, "skipped: %s", cmp.Or(r.dangling.findMessage(node), "it is not an object"))
		}
		for method, node := range item.iterateOperations(&r.elementCounter) {
			if op := r.readOperation(method, path, item, node); op != nil {
				ops = append(ops, op)
				r.addElements(len(op.Bodies))
			}
			if r.addElements(1); r.exceedsLimit() {
				break
			}
		}
		if r.exceedsLimit() {
			return nil, errTooManyElements
		}
	}
	if len(ops) == 0 {
		r.warnings.addWarning("paths", "there are no operations")
	}
	catalog.NameOperations(ops)
	r.warnOfDuplicateIDs(ops)
	return ops, nil
}

func (r *operationReader) readOperation(
	method, path string, item pathItem, unresolved jsontree.Value,
) *catalog.Operation {
	location, node := method+" "+path, r.resolveRef(unresolved)
	// Each operation of a path reads these again.
	for _, key := range []string{"parameters", "servers", "description", "summary"} {
		r.addTextElements(item.getField(key).GetRaw())
	}
	if node.GetKind() != jsontree.Object {
		r.warnings.addWarning(location, "skipped: %s",
			cmp.Or(r.dangling.findMessage(unresolved), "it is not an object"))
		return nil
	}
	if !httpguts.ValidHeaderFieldName(method) {
		r.warnings.addWarning(location, "skipped: the key is not a valid HTTP method")
		return nil
	}
	if message := r.dangling.findMessage(unresolved, item.getField("parameters")); message != "" {
		r.warnings.addWarning(location, "%s", message)
	}
	op := &catalog.Operation{
		ID:          strings.TrimSpace(r.resolveString(node, "operationId")),
		Method:      method,
		Path:        path,
		Description: cmp.Or(r.resolveString(node, "description"), item.getField("description").GetText()),
		Deprecated:  node.GetMember("deprecated").IsTrue(),
		Write:       !catalog.IsRead(method),
		Destructive: method == http.MethodDelete,
		Node:        node,
	}
	r.readResult(op)
	op.Summary = textutil.TruncateLine(r.resolveString(node, "summary"), maxSummaryBytes)
	if op.Summary == "" {
		op.Summary = catalog.SummarizeDescription(
			cmp.Or(r.resolveString(node, "description"), item.getField("summary").GetText(), op.Description))
	}
	for tag := range node.GetMember("tags").IterateItems() {
		op.Tags = append(op.Tags, tag.GetText())
	}
	r.addElements(len(op.Tags))
	for _, servers := range []jsontree.Value{item.getField("servers"), node.GetMember("servers")} {
		servers = r.resolveRef(servers)
		if servers.GetKind() == jsontree.Array && servers.CountElements() > 0 {
			op.Servers = servers
		}
	}
	body := readMemoized(r.bodies, node.GetMember("requestBody"), r.readBody)
	op.Bodies, op.BodyRequired = body.media, body.required
	op.Params = r.mergeParameters(op, location, item.getField("parameters"), node.GetMember("parameters"))
	return op
}

// readMemoized returns read(v), and caches the result if v is a $ref.
func readMemoized[T any](cache map[string]T, v jsontree.Value, read func(jsontree.Value) T) T {
	ref := v.GetRef()
	found, ok := cache[ref]
	if !ok {
		found = read(v)
		if ref != "" {
			cache[ref] = found
		}
	}
	return found
}

func (r *operationReader) warnOfDuplicateIDs(ops []*catalog.Operation) {
	uses := make(map[string]int, len(ops))
	for _, op := range ops {
		uses[op.ID]++
	}
	for _, op := range ops {
		if op.ID != "" && uses[op.ID] > 1 {
			r.warnings.addWarning(op.Method+" "+op.Path, "operationId %q is used %d times; this one is called %s",
				op.ID, uses[op.ID], op.Name)
		}
	}
}

// pathItem is a Path Item Object, whose own fields add to those behind its $ref.
type pathItem struct{ inline, resolved jsontree.Value }

func (p pathItem) getField(key string) jsontree.Value {
	if v := p.inline.GetMember(key); v.IsPresent() || p.inline == p.resolved {
		return v
	}
	return p.resolved.GetMember(key)
}

func (p pathItem) iterateFields() iter.Seq2[string, jsontree.Value] {
	return func(yield func(string, jsontree.Value) bool) {
		for key, v := range iterateDistinctMembers(p.resolved) {
			if (p.inline == p.resolved || !p.inline.GetMember(key).IsPresent()) && !yield(key, v) {
				return
			}
		}
		if p.inline == p.resolved {
			return
		}
		for key, v := range iterateDistinctMembers(p.inline) {
			if key != "$ref" && !yield(key, v) {
				return
			}
		}
	}
}

// iterateOperations yields each operation with its method in upper case.
func (p pathItem) iterateOperations(count *elementCounter) iter.Seq2[string, jsontree.Value] {
	return func(yield func(string, jsontree.Value) bool) {
		for key, node := range p.iterateFields() {
			if p.isMethod(key) && !yield(strings.ToUpper(key), node) {
				return
			}
		}
		for key, node := range iterateDistinctMembers(count.resolveRef(p.getField("additionalOperations"))) {
			if !p.getField(strings.ToLower(key)).IsPresent() && !yield(strings.ToUpper(key), node) {
				return
			}
		}
	}
}

func (p pathItem) isMethod(key string) bool {
	switch lower := strings.ToLower(key); lower {
	case "get", "put", "post", "delete", "options", "head", "patch", "trace", "query":
		return key == lower || !p.getField(lower).IsPresent()
	}
	return false
}

// iterateDistinctMembers walks an object as JSON.parse reads it: of repeated keys, the last counts.
func iterateDistinctMembers(object jsontree.Value) iter.Seq2[string, jsontree.Value] {
	return func(yield func(string, jsontree.Value) bool) {
		for key, v := range object.IterateMembers() {
			if object.GetMember(key) == v && !yield(key, v) {
				return
			}
		}
	}
}
