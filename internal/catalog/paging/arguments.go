package paging

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

// The members of api.request's argument that hold the query and the body.
const (
	routeParams = "params"
	routeBody   = "body"
)

// getArgumentPath returns the keys that lead to a within the request's arguments.
func (r *reader) getArgumentPath(a *argument) []string {
	keys := []string{a.key}
	if a.name == r.Rule.Parameter && !r.Scheme.HasArgument(a.name) {
		keys = strings.Split(a.name, ".")
	}
	switch {
	case r.IsRoute && a.isInBody:
		return append([]string{routeBody}, keys...)
	case r.IsRoute:
		return []string{routeParams, a.name}
	case a.isInBody && r.Args.GetMember(schema.RequestBody).GetKind() == jsontree.Object:
		return append([]string{schema.RequestBody}, keys...)
	}
	return keys
}

// getArgumentText returns the value that the request gives a, or "".
func (r *reader) getArgumentText(a *argument) string {
	if a == nil {
		return ""
	}
	return r.Args.GetMember(r.getArgumentPath(a)...).GetText()
}

// getArgumentNumber returns the integer that the request gives a, or else the default of a.
func (r *reader) getArgumentNumber(a *argument) (int, bool) {
	if a == nil {
		return 0, false
	}
	text := r.getArgumentText(a)
	if text == "" {
		text = a.schema.Default.GetText()
	}
	number, err := strconv.Atoi(text)
	return number, err == nil
}

// setArgument returns args with a set to text. isNumber is the JSON type to use if a declares none.
func (r *reader) setArgument(args jsontree.Value, a *argument, text string, isNumber bool) jsontree.Value {
	encoded := jsontree.MustEncode(text)
	literal, _ := jsontree.ParseJSON([]byte(text)) // Missing for text that is not JSON
	switch kind, types := literal.GetKind(), a.schema.Types; {
	case kind == jsontree.Number && (a.isNumeric() || isNumber && !types.HasType(schema.String)),
		kind == jsontree.Bool && types.HasType(schema.Boolean):
		encoded = literal.GetRaw()
	}
	return SetMember(args, r.getArgumentPath(a), encoded)
}

// SetMember returns a copy of object in which the member at keys has the JSON text encoded, or is removed if
// encoded is empty. It creates the objects on the way.
func SetMember(object jsontree.Value, keys []string, encoded string) jsontree.Value {
	if len(keys) > 1 {
		encoded = SetMember(object.GetMember(keys[0]), keys[1:], encoded).GetRaw()
	}
	var members jsontree.ObjectBuilder
	for key, value := range object.IterateMembers() {
		if key != keys[0] {
			members.AddMember(key, value.GetRaw())
		}
	}
	if encoded != "" {
		members.AddMember(keys[0], encoded)
	}
	updated, _ := jsontree.ParseJSON([]byte(members.String())) // made of parts that parsed
	return updated
}

// moveQueryToParams moves the query in the path of api.request's args to its params, where it can be replaced.
// A name that is repeated stays in the path.
func moveQueryToParams(args jsontree.Value) jsontree.Value {
	path, rawQuery, _ := strings.Cut(args.GetMember("path").GetText(), "?")
	query, err := url.ParseQuery(rawQuery)
	if err != nil || len(query) == 0 || len(query) > maxQueryParameters {
		return args
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if isPagingName(name) && len(query[name]) == 1 {
			args = SetMember(args, []string{routeParams, name}, jsontree.MustEncode(query.Get(name)))
			query.Del(name)
		}
	}
	return SetMember(args, []string{"path"}, jsontree.MustEncode(strings.TrimSuffix(path+"?"+query.Encode(), "?")))
}

func isPagingName(name string) bool {
	name = normalizeName(name)
	return slices.ContainsFunc([][]string{cursorNames, pageNames, offsetNames, ambiguousOffsetNames, sizeNames},
		func(names []string) bool { return slices.Contains(names, name) })
}

// inferFromArguments returns the Scheme of an undocumented route, whose only known arguments are those in args.
func inferFromArguments(args jsontree.Value) *Scheme {
	s := newScheme(jsontree.Value{})
	for _, location := range []string{routeParams, routeBody} {
		for name, value := range args.GetMember(location).IterateMembers() {
			if !isPagingName(name) || value.GetKind() >= jsontree.Array {
				continue
			}
			a := &argument{name: name, key: name, isInBody: location == routeBody, schema: &schema.Schema{}}
			if value.GetKind() == jsontree.Number {
				a.schema.Types = schema.Integer
			}
			s.arguments = append(s.arguments, a)
		}
	}
	s.assignRoles()
	return s
}
