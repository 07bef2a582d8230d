package openapi

import (
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
	"harbor/internal/upstream"
)

// valueDecoder decodes a built request into the values that policy reads. It starts from the encoded bytes, so
// requests with equal bytes get equal decisions.
type valueDecoder struct {
	*builder
	// nodes is indexed by parameter, and is nil for one that is not sent.
	nodes          []*formNode
	decodeProblems schema.Problems
}

func (b *builder) decodeValues() (upstream.Values, error) {
	d := &valueDecoder{builder: b, nodes: make([]*formNode, len(b.endpoint.params))}
	for _, problem := range b.policyProblems {
		d.decodeProblems.AddProblem("%s", problem)
	}
	values := upstream.Values{Params: make(map[string]any, len(d.nodes))}
	if b.endpoint.acceptsAnyValues {
		d.readUndeclaredQuery(values.Params)
	} else {
		d.readPath()
		d.readQuery()
		d.readHeaders()
	}
	body, isDefaulted := d.decodeBody()
	values.Body = body
	fields, _ := body.(map[string]any)
	values.Args = make(map[string]any, len(fields)+len(d.nodes))
	maps.Copy(values.Args, fields)
	maps.Copy(values.Args, values.Params)
	for i, node := range d.nodes {
		name := b.endpoint.params[i].Arg
		value, ok := d.decodeParam(i)
		if !ok {
			continue
		}
		values.Params[name] = value
		// Many frameworks merge the two, so an undeclared body field could override the parameter.
		if field, isInBody := fields[name]; isInBody && !isDefaulted(name) &&
			!b.args.GetBodySchema().DeclaresProperty(name) && !reflect.DeepEqual(field, value) {
			d.decodeProblems.AddProblem("%s is a parameter, and may not be in the body with another value", name)
		} else if !isInBody || node != nil || isDefaulted(name) {
			values.Args[name] = value
		}
	}
	return values, d.decodeProblems.ToError(b.errorKind)
}

// readUndeclaredQuery adds each query parameter to params as a string, or as a list of strings if it is repeated.
func (d *valueDecoder) readUndeclaredQuery(params map[string]any) {
	pairs, _ := parsePairs(string(d.query)) // escaped by the builder
	for _, p := range pairs {
		switch earlier := params[p.name].(type) {
		case string:
			params[p.name] = []any{earlier, p.value}
		case []any:
			params[p.name] = append(earlier, p.value)
		default:
			params[p.name] = p.value
		}
	}
}

func (d *valueDecoder) decodeParam(i int) (any, bool) {
	p, shape := &d.endpoint.params[i], d.args.GetParam(i)
	if d.nodes[i] == nil {
		return schema.ConvertDefault(p.Arg, shape, &d.decodeProblems)
	}
	v, err := d.nodes[i].buildValue(shape)
	if err != nil {
		d.decodeProblems.AddProblem("%s %v", p.Arg, err)
	}
	return schema.ConvertText(p.Arg, shape, v, &d.decodeProblems), true
}

func (d *valueDecoder) getOrCreateNode(i int) *formNode {
	if d.nodes[i] == nil {
		d.nodes[i] = &formNode{}
	}
	return d.nodes[i]
}

// readText reads a path or header value.
func (d *valueDecoder) readText(i int, text string) {
	p, shape := &d.endpoint.params[i], d.args.GetParam(i)
	st := getParamStyle(p)
	prefix, sep := st.getDelimiters(p.Name, shape.Types.HasType(schema.Object))
	text, ok := strings.CutPrefix(text, prefix)
	if !ok {
		d.decodeProblems.AddProblem("%s must begin with %q", p.Arg, prefix)
	} else if err := d.getOrCreateNode(i).addStyledText(st, shape, text, sep); err != nil {
		d.decodeProblems.AddProblem("%s: %v", p.Arg, err)
	}
}

func (d *valueDecoder) readPath() {
	for i, text := range d.pathValues {
		if text != "" {
			d.readText(i, text)
		}
	}
}

func (d *valueDecoder) readQuery() {
	query := string(d.query[d.fixedQueryLength:])
	i := slices.IndexFunc(d.endpoint.params, func(p catalog.Param) bool { return p.In == catalog.InQueryString })
	if i >= 0 && query != "" && schema.GetFormat(d.endpoint.params[i].ContentType) != schema.Form {
		text, _ := url.QueryUnescape(query)
		d.readText(i, text)
		return
	}
	for _, p := range d.endpoint.query {
		if d.findParamIndex(catalog.InQuery, p.name) >= 0 {
			d.readPair(catalog.InQuery, p)
		}
	}
	pairs, _ := parsePairs(query) // escaped by the builder
	for _, p := range pairs {
		d.readPair(catalog.InQuery, p)
	}
}

func (d *valueDecoder) readHeaders() {
	for _, name := range slices.Sorted(maps.Keys(d.request.Header)) {
		value := d.request.Header.Get(name)
		switch i := d.findParamIndex(catalog.InHeader, name); {
		case name == "Cookie":
			for cookie := range strings.SplitSeq(value, "; ") {
				name, value, _ := strings.Cut(cookie, "=")
				d.readPair(catalog.InCookie, pair{name, unescapeLeniently(value)})
			}
		case i >= 0:
			d.readText(i, value)
		case name != "Content-Type" && name != "Accept" && !d.isAlternative:
			d.decodeProblems.AddProblem("the spec does not declare the header %s", schema.TruncateQuote(name))
		}
	}
}

// readPair assigns p to the parameter that has its name, the name before its brackets, or a property of that name.
func (d *valueDecoder) readPair(in catalog.Location, p pair) {
	root, rest := splitName(p.name)
	var err error
	if i := d.findParamIndex(in, p.name); i >= 0 {
		err = d.getOrCreateNode(i).addPair(getParamStyle(&d.endpoint.params[i]), d.args.GetParam(i), "", p.value)
	} else if i := max(d.findParamIndex(in, root), d.findParamIndex(in, root+"[]")); i >= 0 {
		err = d.getOrCreateNode(i).addPair(defaultStyle, schema.GetAnyShape(), rest, p.value)
	} else if i := d.findSpreadParam(in, root); i >= 0 {
		err = d.getOrCreateNode(i).getOrCreateChild(root).addPair(defaultStyle, schema.GetAnyShape(), rest, p.value)
	} else if !d.isAlternative {
		d.decodeProblems.AddProblem("the spec does not declare the %s parameter %s", in, schema.TruncateQuote(p.name))
	}
	if err != nil {
		d.decodeProblems.AddProblem("%s: %v", schema.TruncateQuote(p.name), err)
	}
}

// findSpreadParam returns the index of the exploded object parameter that accepts the property name, or -1.
func (d *valueDecoder) findSpreadParam(in catalog.Location, name string) int {
	open := -1
	for i := range d.endpoint.params {
		p, shape := &d.endpoint.params[i], d.args.GetParam(i)
		if p.In == in && strings.EqualFold(p.Name, name) {
			return -1
		}
		if !shape.Types.HasType(schema.Object) ||
			p.In != catalog.InQueryString && (p.In != in || !getParamStyle(p).spreadsProperties()) {
			continue
		}
		if shape.DeclaresProperty(name) || shape.IsOpen() && open < 0 {
			open = i
		}
	}
	return open
}
