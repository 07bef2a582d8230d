package spec

import (
	"cmp"
	"slices"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/jsontree"
)

// locations are in order of precedence for a name that several parameters share.
var locations = []catalog.Location{
	catalog.InPath, catalog.InQuery, catalog.InQueryString, catalog.InHeader, catalog.InCookie,
}

var stringSchema = jsontree.MustParse(`{"type":"string"}`)

type paramKey struct {
	in   catalog.Location
	name string
}

// ignoredHeaders are not parameters, per OpenAPI: the credential and the body set them.
var ignoredHeaders = []paramKey{{catalog.InHeader, "authorization"}, {catalog.InHeader, "content-type"}}

func getParamKey(p catalog.Param) paramKey {
	if p.In == catalog.InHeader {
		return paramKey{p.In, strings.ToLower(p.Name)}
	}
	return paramKey{p.In, p.Name}
}

// mergeParameters merges the lists, a later entry replacing an earlier, and makes
// the path's parameters agree with its template.
func (r *operationReader) mergeParameters(
	op *catalog.Operation, location string, lists ...jsontree.Value,
) []catalog.Param {
	count := 0
	for i := range lists {
		lists[i] = r.resolveRef(lists[i])
		count += lists[i].CountElements()
	}
	r.addElements(count + strings.Count(op.Path, "{"))
	params := make([]catalog.Param, 0, count)
	index, variables := map[paramKey]int{}, map[string]bool{}
	for _, variable := range listTemplateVariables(op.Path) {
		name, _ := ParseVariable(variable)
		variables[variable], variables[name] = true, true
	}
	for _, list := range lists {
		for node := range list.IterateItems() {
			if r.exceedsLimit() {
				return nil
			}
			p := r.getParameter(node)
			key := getParamKey(p)
			// A dangling $ref already has a warning.
			if !p.Node.IsPresent() || slices.Contains(ignoredHeaders, key) {
				continue
			}
			switch existingIndex, repeated := index[key]; {
			case p.Name == "" || !slices.Contains(locations, p.In):
				r.warnings.addWarning(location, "parameter %q in %q is ignored: it needs a name, and a location of "+
					"path, query, header or cookie", p.Name, p.In)
			case p.In == catalog.InPath && !variables[p.Name]:
				r.warnings.addWarning(location, "path parameter %q is ignored: it is not in the path", p.Name)
			case repeated:
				params[existingIndex] = p
			default:
				index[key] = len(params)
				params = append(params, p)
			}
		}
	}
	for _, variable := range listTemplateVariables(op.Path[:strings.IndexAny(op.Path+"#", "?#")]) {
		name, isMultiSegment := ParseVariable(variable)
		i, isDeclared := index[paramKey{catalog.InPath, variable}]
		if !isDeclared {
			i, isDeclared = index[paramKey{catalog.InPath, name}]
		}
		if !isDeclared {
			r.warnings.addWarning(location, "{%s} is not declared, and is taken as a string", variable)
			i, index[paramKey{catalog.InPath, name}] = len(params), len(params)
			params = append(params,
				catalog.Param{Name: name, In: catalog.InPath, Style: "simple", Required: true, Schema: stringSchema})
		}
		params[i].MultiSegment = params[i].MultiSegment || isMultiSegment
	}
	nameArguments(params, len(op.Bodies) > 0)
	return params
}

func (r *operationReader) getParameter(node jsontree.Value) catalog.Param {
	p := readMemoized(r.params, node, r.readParameter)
	if node.GetRef() != "" {
		p.Description = cmp.Or(node.GetMember("description").GetText(), p.Description)
	}
	r.addTextElements(p.Name)
	return p
}

func (r *operationReader) readParameter(unresolved jsontree.Value) catalog.Param {
	node := r.resolveRef(unresolved)
	p := catalog.Param{Node: node}
	var explode jsontree.Value
	for key, v := range node.IterateMembers() {
		switch key {
		case "name":
			p.Name = v.GetText()
		case "in":
			p.In = catalog.Location(strings.ToLower(v.GetText()))
		case "description":
			p.Description = r.resolveRef(v).GetText()
		case "required":
			p.Required = v.IsTrue()
		case "schema":
			p.Schema = v
		case "style":
			p.Style = v.GetText()
		case "explode":
			explode = v
		case "allowReserved":
			p.AllowReserved = v.IsTrue()
		case "content":
			if all := r.readMediaTypes(v); len(all) > 0 {
				p.ContentType, p.Schema = all[0].Type, all[0].Schema
			}
		}
	}
	if p.In == catalog.InQuery || p.In == catalog.InCookie {
		p.Style = cmp.Or(p.Style, "form")
	} else if p.In != catalog.InQueryString {
		p.Style = cmp.Or(p.Style, "simple")
	}
	p.Explode = explode.IsTrue() || !explode.IsPresent() && (p.Style == "form" || p.Style == "cookie")
	if !p.Schema.IsPresent() && node.GetMember("type").IsPresent() { // Swagger's way, left over in a later version.
		p.Schema = node
	}
	p.MultiSegment = p.In == catalog.InPath && isMarkedMultiSegment(node, p.Schema)
	// Every request has an Accept header, so a caller need not give one.
	p.Required = (p.Required || p.In == catalog.InPath) && getParamKey(p) != paramKey{catalog.InHeader, "accept"}
	return p
}

func listTemplateVariables(path string) (names []string) {
	for {
		_, rest, _ := strings.Cut(path, "{")
		name, rest, found := strings.Cut(rest, "}")
		if !found {
			return names
		}
		if path = rest; name != "" {
			names = append(names, name)
		}
	}
}

// nameArguments gives each parameter its own key: a second "id" is "id_query".
func nameArguments(params []catalog.Param, hasBody bool) {
	taken := map[string]bool{"requestBody": hasBody}
	for _, in := range locations {
		for i := range params {
			if p := &params[i]; p.In == in && !taken[p.Name] {
				p.Arg, taken[p.Name] = p.Name, true
			}
		}
	}
	for i := range params {
		if p := &params[i]; p.Arg == "" {
			for p.Arg = p.Name; taken[p.Arg]; {
				p.Arg += "_" + string(p.In)
			}
			taken[p.Arg] = true
		}
	}
}
