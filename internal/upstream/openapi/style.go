package openapi

import (
	"slices"
	"strconv"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

// style is one of OpenAPI's ways to write a value as text.
type style struct {
	name                   string
	explode, allowReserved bool
	// isJSON is set where the spec asks for JSON in place of a style.
	isJSON bool
	// encodesEmpty is set in a form, where an empty list or object is "name=", which clears the field.
	encodesEmpty bool
	// isFile is set for a multipart file that is being read back.
	isFile bool
}

// defaultStyle is for a value that the spec gives no style: a list repeats its name,
// and an object goes in brackets.
var defaultStyle = style{explode: true}

// headerStyle is for a header that the spec does not declare.
var headerStyle = style{name: "simple"}

func getParamStyle(p *catalog.Param) style {
	return style{name: p.Style, explode: p.Explode, allowReserved: p.AllowReserved,
		isJSON: schema.GetFormat(p.ContentType) == schema.JSON}
}

// getFieldStyle reads a form field's Encoding Object.
func getFieldStyle(encoding jsontree.Value) style {
	name, explode := encoding.GetMember("style").GetText(), encoding.GetMember("explode")
	if name == "" && !explode.IsPresent() {
		return style{explode: true,
			isJSON: schema.GetFormat(encoding.GetMember("contentType").GetText()) == schema.JSON}
	}
	return style{name: name, explode: explode.IsTrue() || !explode.IsPresent() && name == "form"}
}

// getSeparator returns the delimiter between the items of a joined value.
func (st style) getSeparator() string {
	switch st.name {
	case "spaceDelimited":
		return " "
	case "pipeDelimited":
		return "|"
	case "tabDelimited":
		return "\t"
	case "label":
		if st.explode {
			return "."
		}
	case "matrix":
		if st.explode {
			return ";"
		}
	}
	return ","
}

// joinsItems reports whether a query's or form's list is one pair.
func (st style) joinsItems() bool { return !st.explode && !st.isJSON && st.name != "deepObject" }

// spreadsProperties reports whether an object's properties become pairs under their own names.
func (st style) spreadsProperties() bool {
	return st.explode && !st.isJSON && (st.name == "form" || st.name == "cookie")
}

// pairEmitter receives one pair, whose value is values joined by sep.
type pairEmitter func(name, sep string, values ...string)

// emitPairs writes v for a query, cookie or form.
func (st style) emitPairs(name string, shape *schema.Shape, v jsontree.Value, out pairEmitter) {
	if v.GetKind() <= jsontree.Null {
		return
	}
	switch {
	case st.isJSON:
		out(name, "", formatJSON(v, shape))
	case st.isEncodedAsEmpty(v) && (v.GetKind() == jsontree.Array || !st.spreadsProperties()):
		out(strings.TrimSuffix(name, "[]"), "", "")
	case !isComposite(v) && st.joinsItems() && shape.Types.HasType(schema.Array|schema.Object):
		out(name, st.getSeparator(), strings.Split(formatScalar(v), st.getSeparator())...) // already joined
	case !isComposite(v):
		out(name, "", formatScalar(v))
	case st.joinsItems():
		if parts := flattenValue(v, ""); len(parts) > 0 {
			out(name, st.getSeparator(), parts...)
		}
	case v.GetKind() == jsontree.Object && st.spreadsProperties():
		for key, member := range v.IterateMembers() {
			style{explode: true, encodesEmpty: st.encodesEmpty}.emitPairs(key, shape.GetPropertyShape(key), member, out)
		}
	case v.GetKind() == jsontree.Array && (st.name != "deepObject" || strings.HasSuffix(name, "[]")) &&
		!hasComposite(v):
		for _, item := range flattenValue(v, "") {
			out(name, "", item)
		}
	default:
		st.emitBracketPairs(strings.TrimSuffix(name, "[]"), v, out, 0)
	}
}

func (st style) isEncodedAsEmpty(v jsontree.Value) bool {
	return st.encodesEmpty && isComposite(v) && v.CountElements() == 0
}

// maxBracketDepth limits bracket nesting; deeper values are encoded as JSON.
const maxBracketDepth = 16

// emitBracketPairs writes a[b][0]=c, as Rails, PHP and Express read it.
func (st style) emitBracketPairs(name string, v jsontree.Value, out pairEmitter, depth int) {
	if st.isEncodedAsEmpty(v) {
		out(name, "", "")
		return
	}
	if v.GetKind() > jsontree.Null && (!isComposite(v) || depth == maxBracketDepth || len(name) > maxNameBytes) {
		out(name, "", formatScalar(v))
		return
	}
	for key, member := range v.IterateMembers() {
		st.emitBracketPairs(name+"["+key+"]", member, out, depth+1)
	}
	i := 0
	for item := range v.IterateItems() {
		st.emitBracketPairs(name+"["+strconv.Itoa(i)+"]", item, out, depth+1)
		i++
	}
}

// formatValue writes v for a path or header.
func (st style) formatValue(name string, v jsontree.Value) string {
	if st.isJSON {
		return formatJSON(v, schema.GetAnyShape())
	}
	prefix, sep := st.getDelimiters(name, v.GetKind() == jsontree.Object)
	if !isComposite(v) {
		return prefix + formatScalar(v)
	}
	assign := ""
	if st.explode {
		assign = "="
	}
	return prefix + strings.Join(flattenValue(v, assign), sep)
}

// getDelimiters returns what begins a path or header value, and what goes between its items.
func (st style) getDelimiters(name string, object bool) (prefix, sep string) {
	switch {
	case st.name == "label":
		return ".", st.getSeparator()
	case st.name != "matrix":
		return "", st.getSeparator()
	case !st.explode:
		return ";" + name + "=", ","
	case object:
		return ";", ";"
	}
	return ";" + name + "=", ";" + name + "="
}

// hasItemWithSeparator reports whether an item of v contains the separator, and so would be decoded as several.
func (st style) hasItemWithSeparator(v jsontree.Value) bool {
	return !st.isJSON && isComposite(v) &&
		slices.ContainsFunc(flattenValue(v, ""),
			func(part string) bool { return strings.Contains(part, st.getSeparator()) })
}

// flattenValue lists an array's items, or an object's keys and values: joined by
// assign, or one after the other if that is empty.
func flattenValue(v jsontree.Value, assign string) (parts []string) {
	for item := range v.IterateItems() {
		if item.GetKind() != jsontree.Null {
			parts = append(parts, formatScalar(item))
		}
	}
	for key, member := range v.IterateMembers() {
		if member.GetKind() == jsontree.Null {
			continue
		}
		if assign == "" {
			parts = append(parts, key, formatScalar(member))
		} else {
			parts = append(parts, key+assign+formatScalar(member))
		}
	}
	return parts
}

func isComposite(v jsontree.Value) bool { return v.GetKind() >= jsontree.Array && !schema.IsBlob(v) }

func hasComposite(list jsontree.Value) bool {
	for item := range list.IterateItems() {
		if isComposite(item) {
			return true
		}
	}
	return false
}

// formatScalar formats a number without an exponent, and an array or object as JSON.
func formatScalar(v jsontree.Value) string {
	switch {
	case isComposite(v):
		return formatJSON(v, schema.GetAnyShape())
	case v.GetKind() == jsontree.Object:
		return string(decodeBlob(v).Bytes)
	}
	return schema.FormatText(v)
}

// decodeBlob reads bytes that schema.CheckBlobs has passed.
func decodeBlob(v jsontree.Value) schema.Blob {
	blob, _ := schema.ReadBlob(v)
	return blob
}
