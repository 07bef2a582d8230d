package openapi

import (
	"bytes"
	"encoding/json/jsontext"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"

	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

const (
	jsonType   = "application/json"
	binaryType = "application/octet-stream"
)

// addBody encodes v as contentType, which may be a media range. isExplicitType is set if the script specified it.
func (b *builder) addBody(v jsontree.Value, contentType string, isExplicitType bool) {
	shape := b.args.GetBodySchema()
	blobType := v.GetMember("type").GetText()
	if schema.IsBlob(v) && blobType != "" && !isExplicitType && b.acceptsBlobType(blobType) {
		contentType = blobType
	} else if strings.Contains(schema.GetMediaTypeEssence(contentType), "*") {
		contentType = inferContentType(v, shape, contentType)
	}
	format, isPreEncoded := schema.GetFormat(contentType), true
	switch {
	case schema.IsBlob(v):
		b.request.Body = decodeBlob(v).Bytes
	case format == schema.JSON:
		b.request.Body, isPreEncoded = []byte(formatJSON(v, shape)), v.GetKind() == jsontree.String
	case !isComposite(v):
		b.request.Body = []byte(formatScalar(v))
	case format == schema.Form && v.GetKind() == jsontree.Object:
		b.request.Body, isPreEncoded = b.encodeForm(v), false
	case format == schema.Multipart && v.GetKind() == jsontree.Object:
		b.request.Body, contentType = b.encodeMultipart(v)
		isPreEncoded = false
	case format == schema.Opaque && v.GetKind() == jsontree.Array && strings.Contains(contentType, "json"):
		for item := range v.IterateItems() { // application/x-ndjson and similar types
			b.request.Body = append(append(b.request.Body, formatJSON(item, shape)...), '\n')
		}
	default:
		b.problems.AddProblem("a body of type %s cannot be made from an %s: give it as a string or bytes",
			schema.TruncateQuote(contentType), v.GetKind())
	}
	if b.endpoint.op.Method == http.MethodPost && !shape.DeclaresProperty(methodOverrideField) &&
		(v.GetMember(methodOverrideField).IsPresent() || isPreEncoded && overridesMethod(b.request.Body, contentType)) {
		b.problems.AddProblem("a script may not set %s, which overrides the method", methodOverrideField)
	}
	b.addHeader("Content-Type", contentType)
}

// overridesMethod reports whether a pre-encoded body has methodOverrideField. It parses only field names, so that a
// malformed value cannot hide it.
func overridesMethod(body []byte, contentType string) bool {
	overrides := func(name string) bool {
		root, _ := splitName(name)
		return root == methodOverrideField
	}
	switch schema.GetFormat(contentType) {
	case schema.JSON:
		v, _ := jsontree.ParseJSON(body) // the upstream rejects invalid JSON
		return v.GetMember(methodOverrideField).IsPresent()
	case schema.Form:
		for field := range strings.SplitSeq(string(body), "&") {
			if name, _, _ := strings.Cut(field, "="); overrides(unescapeLeniently(name)) {
				return true
			}
		}
	case schema.Multipart:
		_, params, _ := mime.ParseMediaType(contentType)
		parts := multipart.NewReader(bytes.NewReader(body), params["boundary"])
		for p, err := parts.NextRawPart(); err == nil; p, err = parts.NextRawPart() {
			if overrides(p.FormName()) {
				return true
			}
		}
	}
	return false
}

// acceptsBlobType reports whether a Blob's contentType may replace the declared one.
func (b *builder) acceptsBlobType(contentType string) bool {
	args, isDeclared := b.plan.selectArguments(contentType)
	return args == b.args && (isDeclared || args.Media == nil)
}

// inferContentType resolves pattern, a media range such as */*, from the type of v.
func inferContentType(v jsontree.Value, shape *schema.Shape, pattern string) string {
	switch {
	case schema.IsBlob(v) && !shape.HasProperties():
		return binaryType
	case v.GetKind() == jsontree.String && !shape.HasProperties() && schema.GetFormat(pattern) != schema.JSON &&
		!isJSONDocument(v.GetText()):
		return "text/plain; charset=utf-8"
	}
	return jsonType
}

func isJSONDocument(text string) bool {
	raw := jsontext.Value(text)
	return (raw.Kind() == '{' || raw.Kind() == '[') && raw.IsValid(jsontree.Lenient)
}

// formatJSON writes v with bytes in base64. A string that already holds a JSON
// document is that document, unless the schema asks for a string.
func formatJSON(v jsontree.Value, shape *schema.Shape) string {
	if v.GetKind() == jsontree.String && !shape.Types.HasType(schema.String) && isJSONDocument(v.GetText()) {
		return v.GetText()
	}
	return schema.EncodeBlobsAsBase64(v)
}

// getFieldEncoding returns the Encoding Object of a form's field.
func (b *builder) getFieldEncoding(name string) jsontree.Value {
	if b.args.Media == nil {
		return jsontree.Value{}
	}
	return b.args.Media.Node.GetMember("encoding", name)
}

func (b *builder) encodeForm(v jsontree.Value) []byte {
	body := make([]byte, 0, len(v.GetRaw()))
	for name, member := range v.IterateMembers() {
		shape := b.args.GetBodySchema().GetPropertyShape(name)
		b.checkUnexpectedArray(name, shape, member)
		st := getFieldStyle(b.getFieldEncoding(name))
		st.encodesEmpty = true
		b.rejectOmittedValue(name, st, member)
		st.emitPairs(name, shape, member, func(name, sep string, values ...string) {
			if b.reserveField(name) {
				body = appendPair(body, formEscape, name, sep, values...)
			}
		})
	}
	return body
}
