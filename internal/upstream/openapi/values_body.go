package openapi

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"strings"

	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

var emptyObject = jsontree.MustParse("{}")

// decodeBody returns the body, and a predicate for the properties that come from schema defaults.
func (d *valueDecoder) decodeBody() (body any, isDefaulted func(name string) bool) {
	var v jsontree.Value
	isDefaulted = func(name string) bool { return !v.GetMember(name).IsPresent() }
	shape, contentType := d.args.GetBodySchema(), d.request.Header.Get("Content-Type")
	format := schema.GetFormat(contentType)
	isUndeclaredOpaque := format == schema.Opaque && d.endpoint.acceptsAnyValues
	if isUndeclaredOpaque && isJSONDocument(string(d.request.Body)) {
		// Many servers parse JSON whatever its declared type.
		format, contentType, isUndeclaredOpaque = schema.JSON, jsonType, false
	}
	switch {
	case len(d.request.Body) == 0 && shape.HasProperties():
		return schema.ConvertValue("", shape, emptyObject, &d.decodeProblems), isDefaulted
	case len(d.request.Body) == 0:
		return nil, isDefaulted
	case format == schema.Opaque && shape.Binary, isUndeclaredOpaque:
		return d.request.Body, isDefaulted
	case format == schema.Opaque && (shape.Types.HasType(schema.Object|schema.Array) || d.args.Media == nil):
		d.decodeProblems.AddProblem("a body of type %s cannot be read for the policy",
			schema.TruncateQuote(contentType))
		return nil, isDefaulted
	case format == schema.Opaque:
		return string(d.request.Body), isDefaulted
	}
	v, err := d.readBody(contentType)
	if d.request.Header.Get("Content-Encoding") != "" {
		err = errors.New("it is compressed")
	}
	if err != nil {
		d.decodeProblems.AddProblem("the body cannot be read for the policy: %v", err)
		return nil, isDefaulted
	}
	if format == schema.JSON {
		return schema.ConvertValue("", shape, v, &d.decodeProblems), isDefaulted
	}
	return schema.ConvertText("", shape, v, &d.decodeProblems), isDefaulted
}

// readBody parses the encoded body, which is JSON or a form.
func (b *builder) readBody(contentType string) (jsontree.Value, error) {
	_, params, err := mime.ParseMediaType(contentType)
	if err != nil {
		return jsontree.Value{}, err
	}
	root := &formNode{isObject: true}
	var v jsontree.Value
	switch body := b.request.Body; schema.GetFormat(contentType) {
	case schema.JSON:
		v, err = parseOutgoingJSON(body)
	case schema.Form:
		err = b.readForm(root, string(body))
	default:
		err = b.readMultipart(root, multipart.NewReader(bytes.NewReader(body), params["boundary"]))
	}
	if !v.IsPresent() {
		var valueErr error
		v, valueErr = root.buildValue(b.args.GetBodySchema())
		err = cmp.Or(err, valueErr)
	}
	return v, cmp.Or(err, checkCharset(params))
}

func checkCharset(params map[string]string) error {
	if charset := strings.ToLower(params["charset"]); charset != "" && charset != "utf-8" && charset != "utf8" {
		return errors.New("it is not in UTF-8")
	}
	return nil
}

// readForm decodes every valid field, and returns the first error.
func (b *builder) readForm(root *formNode, body string) error {
	pairs, err := parsePairs(body)
	if strings.Contains(body, ";") {
		err = errors.New("it has a bare semicolon, which some servers take to end a field")
	}
	for _, p := range pairs {
		err = cmp.Or(err, b.addField(root, p.name, p.value, textField))
	}
	return err
}

// fieldKind is the content type of a form field.
type fieldKind uint8

const (
	textField fieldKind = iota
	jsonField
	fileField
)

// addField adds a form's field, which is written as kind unless the spec asks for JSON.
func (b *builder) addField(root *formNode, name, value string, kind fieldKind) error {
	shape, rest := b.args.GetBodySchema(), ""
	if !shape.DeclaresProperty(name) {
		if name, rest = splitName(name); !shape.DeclaresProperty(name) && shape.DeclaresProperty(name+"[]") {
			name += "[]"
		}
	}
	st := defaultStyle
	if rest == "" {
		st = getFieldStyle(b.getFieldEncoding(name))
	}
	st.isJSON, st.isFile = st.isJSON || kind == jsonField, kind == fileField
	if owner := b.findSpreadField(name); owner != "" {
		root = root.getOrCreateChild(owner)
	}
	if err := root.getOrCreateChild(name).addPair(st, shape.GetPropertyShape(name), rest, value); err != nil {
		return fmt.Errorf("%s: %w", schema.TruncateQuote(name), err)
	}
	return nil
}

// findSpreadField returns the exploded form field that declares the property name, or "".
func (b *builder) findSpreadField(name string) string {
	if b.args.Media == nil || b.args.GetBodySchema().DeclaresProperty(name) {
		return ""
	}
	for field, encoding := range b.args.Media.Node.GetMember("encoding").IterateMembers() {
		if getFieldStyle(encoding).spreadsProperties() &&
			b.args.GetBodySchema().GetPropertyShape(field).DeclaresProperty(name) {
			return field
		}
	}
	return ""
}

func (b *builder) readMultipart(root *formNode, parts *multipart.Reader) error {
	for {
		p, err := parts.NextRawPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a truncated body
			return nil
		}
		if err != nil {
			return err
		}
		data, err := io.ReadAll(p)
		if err != nil {
			return err
		}
		partType, params, _ := mime.ParseMediaType(p.Header.Get("Content-Type"))
		kind := textField
		if schema.GetFormat(partType) == schema.JSON {
			kind = jsonField
		}
		switch {
		case p.FormName() == "" || p.Header.Get("Content-Transfer-Encoding") != "":
			return errors.New("a part has no name, or has a transfer encoding")
		case p.FileName() != "":
			kind = fileField
		default:
			err = checkCharset(params)
		}
		if err = cmp.Or(err, b.addField(root, p.FormName(), string(data), kind)); err != nil {
			return err
		}
	}
}
