package spec

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

// producesKey keeps a Swagger operation's "produces", which a response without a schema has no content to hold.
const producesKey = "x-harbor-produces"

// resultContent describes a successful response as a script receives it.
type resultContent struct {
	schema jsontree.Value
	// mediaType is the declared type that a script reads most easily.
	mediaType string
	// isSequence is set if schema describes one item of the result.
	isSequence bool
}

// readResult sets the result fields of op from the lowest success that has a schema, or else a media type.
// "default" counts only where no success is listed: beside one, it describes errors.
func (r *operationReader) readResult(op *catalog.Operation) {
	responses := r.resolveRef(op.Node.GetMember("responses"))
	var best resultContent
	lowest, listed := "", false
	for status, response := range responses.IterateMembers() {
		if !strings.HasPrefix(status, "2") {
			continue
		}
		listed = true
		content := readMemoized(r.results, response, r.readResultContent)
		if content.schema.IsPresent() && (lowest == "" || status < lowest) {
			best, lowest = content, status
		}
		best.mediaType = cmp.Or(best.mediaType, content.mediaType)
	}
	if !listed {
		best = readMemoized(r.results, responses.GetMember("default"), r.readResultContent)
	}
	op.Result, op.ResultIsSequence = best.schema, best.isSequence
	mediaType := cmp.Or(best.mediaType, op.Node.GetMember(producesKey).GetByPointer("/0").GetText())
	if strings.Contains(mediaType, "/") && httpguts.ValidHeaderFieldValue(mediaType) {
		op.ResultType = mediaType
	}
}

func (r *operationReader) readResultContent(response jsontree.Value) resultContent {
	all := r.readMediaTypes(r.resolveRef(response).GetMember("content"))
	if len(all) == 0 {
		return resultContent{}
	}
	// One JSON document is preferred to a stream, and a type without parameters to a variant of it.
	slices.SortStableFunc(all, func(a, b catalog.Media) int {
		return cmp.Compare(rankResultType(a.Type), rankResultType(b.Type))
	})
	content := resultContent{mediaType: all[0].Type}
	if i := slices.IndexFunc(all, func(media catalog.Media) bool { return media.Schema.IsPresent() }); i >= 0 {
		content.schema = all[i].Schema
	}
	switch declaredType := content.schema.ResolveRef().GetMember("type").GetText(); {
	case IsJSONSequence(content.mediaType):
		if item := all[0].Node.GetMember("itemSchema"); item.IsPresent() {
			content.schema, content.isSequence = item, true
		} else if declaredType == "string" || !content.schema.IsPresent() {
			content.schema = arraySchema
		} else {
			content.isSequence = declaredType != "array"
		}
	case IsText(content.mediaType) && !strings.Contains(content.mediaType, "*") &&
		schema.GetFormat(content.mediaType) != schema.JSON && declaredType != "string":
		content.schema = stringSchema
	}
	return content
}

var arraySchema = jsontree.MustParse(`{"type":"array"}`)

func rankResultType(mediaType string) int {
	switch {
	case mediaType == jsonType:
		return 0
	case IsJSONSequence(mediaType):
		return 2
	case schema.GetFormat(mediaType) == schema.JSON:
		return 1
	}
	return 3
}

// sequenceTypeSuffixes end the media types whose body is a sequence of JSON values.
var sequenceTypeSuffixes = []string{
	"ndjson", "jsonl", "jsonlines", "json-lines", "json-seq", "ldjson", "/stream+json", "json-stream",
}

// IsJSONSequence reports whether mediaType is NDJSON, JSON Lines or a JSON text sequence.
func IsJSONSequence(mediaType string) bool {
	return hasAnySuffix(schema.GetMediaTypeEssence(mediaType), sequenceTypeSuffixes) ||
		strings.Contains(mediaType, "json") && strings.Contains(mediaType, "stream=watch") // Kubernetes
}

// textTypeSuffixes mark the types outside text/* that are text too.
var textTypeSuffixes = []string{
	"json", "xml", "yaml", "javascript", "graphql", "csv", "sql", "jwt", "pem", "x-www-form-urlencoded",
}

// IsText reports whether a body of mediaType is text, which includes JSON.
func IsText(mediaType string) bool {
	essence := schema.GetMediaTypeEssence(mediaType)
	return strings.HasPrefix(essence, "text/") || strings.HasPrefix(essence, jsonType) ||
		hasAnySuffix(essence, textTypeSuffixes) || schema.GetFormat(essence) == schema.JSON || IsJSONSequence(essence)
}

func hasAnySuffix(text string, suffixes []string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}
