package openapi

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"mime/multipart"
	"net/textproto"
	"strings"

	"golang.org/x/net/http/httpguts"

	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

// formPart is one part of a multipart form. A file has a filename.
type formPart struct {
	name, filename, contentType string
	data                        []byte
}

var dispositionEscapes = strings.NewReplacer(`"`, "%22", `\`, "%5C", "\r", "%0D", "\n", "%0A")

func (p formPart) buildHeader() textproto.MIMEHeader {
	disposition := `form-data; name="` + dispositionEscapes.Replace(p.name) + `"`
	if p.filename != "" {
		disposition += `; filename="` + dispositionEscapes.Replace(p.filename) + `"`
	}
	header := textproto.MIMEHeader{"Content-Disposition": {disposition}}
	if p.contentType != "" {
		header.Set("Content-Type", p.contentType)
	}
	return header
}

// encodeMultipart writes fields before files, as streaming servers require. The boundary is a hash of v, because
// approvals and idempotency need equal calls to produce equal bytes.
func (b *builder) encodeMultipart(v jsontree.Value) (body []byte, contentType string) {
	var parts []formPart
	for name, member := range v.IterateMembers() {
		shape := b.args.GetBodySchema().GetPropertyShape(name)
		b.checkUnexpectedArray(name, shape, member)
		parts = b.appendParts(parts, name, shape, member)
	}
	var buf bytes.Buffer
	buf.Grow(len(v.GetRaw()))
	w := multipart.NewWriter(&buf)
	sum := sha256.Sum256([]byte(v.GetRaw()))
	// Nothing here can fail: the boundary is valid, and the writer is a buffer.
	_ = w.SetBoundary(hex.EncodeToString(sum[:20]))
	for _, files := range []bool{false, true} {
		for _, p := range parts {
			if !httpguts.ValidHeaderFieldValue(p.contentType) {
				b.problems.AddProblem("the type of %s has a character that is invalid in a header",
					schema.TruncateQuote(p.name))
			} else if files == (p.filename != "") {
				out, _ := w.CreatePart(p.buildHeader())
				_, _ = out.Write(p.data)
			}
		}
	}
	_ = w.Close()
	return buf.Bytes(), w.FormDataContentType()
}

func (b *builder) appendParts(parts []formPart, name string, shape *schema.Shape, v jsontree.Value) []formPart {
	if b.fieldCount > maxFields || len(name) > maxNameBytes && !b.reserveField(name) {
		return parts
	}
	encoding := b.getFieldEncoding(name)
	st := getFieldStyle(encoding)
	declared, _, _ := strings.Cut(encoding.GetMember("contentType").GetText(), ",")
	if strings.Contains(declared, "*") {
		declared = ""
	}
	add := func(p formPart) {
		if b.reserveField(p.name) {
			parts = append(parts, p)
		}
	}
	switch {
	case v.GetKind() == jsontree.Null, v.GetKind() == jsontree.Array && v.CountElements() == 0 && !st.isJSON:
		b.rejectOmittedValue(name, st, v)
	case schema.IsBlob(v) || shape.Binary && v.GetKind() == jsontree.String:
		blob := schema.Blob{Bytes: []byte(v.GetText())}
		if schema.IsBlob(v) {
			blob = decodeBlob(v)
		}
		add(formPart{name, cmp.Or(blob.Name, name, "file"), cmp.Or(blob.Type, declared, binaryType), blob.Bytes})
	case v.GetKind() == jsontree.Array && (st == defaultStyle || schema.IsBlob(v.GetByPointer("/0"))):
		for item := range v.IterateItems() {
			parts = b.appendParts(parts, name, shape.GetItemShape(), item)
		}
	case st.isJSON || st == defaultStyle && v.GetKind() == jsontree.Object:
		add(formPart{name: name, contentType: cmp.Or(declared, jsonType), data: []byte(formatJSON(v, shape))})
	default:
		b.rejectOmittedValue(name, st, v)
		st.emitPairs(name, shape, v, func(name, sep string, values ...string) {
			add(formPart{name: name, contentType: declared, data: []byte(strings.Join(values, sep))})
		})
	}
	return parts
}
