// Package paging infers how an operation pages its list, and computes the arguments of the next page from the
// spec, a request and its response. It sends nothing, and keeps nothing between pages but a State.
package paging

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"unicode"

	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

// The values of Rule.Scheme.
const (
	schemeLink   = "link"
	schemeCursor = "cursor"
	schemeLastID = "lastId"
	schemeOffset = "offset"
	schemePage   = "page"
	schemeNone   = "none"
)

// Rule is a scheme that a service's config states; config.PagingRule describes its fields. Zero infers everything.
type Rule struct {
	Scheme, Parameter, Items, Next, HasMore, Total string
}

// Normalized argument names, in order of preference.
var (
	lastIDNames = []string{"startingafter", "afterid", "startafter", "after"}
	cursorNames = append([]string{
		"cursor", "pagetoken", "nextpagetoken", "nexttoken", "continuationtoken", "continuation", "continue",
		"marker", "startcursor", "pagecursor", "nextcursor", "paginationtoken", "skiptoken", "bookmark", "pageafter",
	}, lastIDNames...)
	pageNames   = []string{"page", "pagenumber", "pagenum", "pageno", "pageindex"}
	offsetNames = []string{"offset", "skip", "pageoffset", "startat", "startindex"}
	// ambiguousOffsetNames are offsets only if they are integers beside a page size.
	ambiguousOffsetNames = []string{"start", "from"}
	sizeNames            = []string{
		"perpage", "pagesize", "limit", "pagelimit", "hitsperpage", "maxresults", "first", "top", "count", "size",
	}
	backwardNames = []string{"endingbefore", "beforeid", "before", "last"}
)

// argument is one argument of an operation. A nil *argument is one that the operation does not have.
type argument struct {
	// name is the name on the wire, and key the one in a typed call's arguments.
	name, key string
	isInBody  bool
	schema    *schema.Schema
	// description is in lower case.
	description string
}

// Scheme is what the spec says about an operation's pages. It is immutable.
type Scheme struct {
	arguments                            []*argument
	cursor, page, offset, size, backward *argument
	result                               jsontree.Value
	// declaresLink is set if the spec says that a Link header names the next page.
	declaresLink bool
	// getNextKind reads the result's schema on first use.
	getNextKind func() nextKind
}

// nextKind is how the schema of a result names the next page.
type nextKind int

const (
	nextIsUndeclared nextKind = iota
	nextIsCursor
	nextIsURL
)

func newScheme(result jsontree.Value) *Scheme {
	s := &Scheme{result: result}
	s.getNextKind = sync.OnceValue(func() nextKind {
		switch {
		case s.declaresInResult(matchNames(nextURLNames)):
			return nextIsURL
		case s.declaresInResult(matchNames(slices.Concat(nextNames, ambiguousNextNames))):
			return nextIsCursor
		}
		return nextIsUndeclared
	})
	return s
}

func matchNames(names []string) func(string, *schema.Schema) bool {
	return func(name string, _ *schema.Schema) bool { return slices.Contains(names, name) }
}

// GetScheme returns the Scheme of operation, which is inferred once and kept as long as service is.
func GetScheme(service *catalog.Service, operation *catalog.Operation) *Scheme {
	type schemeCache struct{ sync.Map }
	cache := catalog.GetDerived(service, func(*catalog.Service) *schemeCache { return &schemeCache{} })
	scheme, ok := cache.Load(operation)
	if !ok {
		scheme, _ = cache.LoadOrStore(operation, InferScheme(operation, schema.BuildArguments(operation)))
	}
	return scheme.(*Scheme)
}

// InferScheme finds the paging arguments among args, which are those of operation.
func InferScheme(operation *catalog.Operation, args *schema.Args) *Scheme {
	s := newScheme(operation.Result)
	var budget schema.Budget
	for _, arg := range args.List {
		a := &argument{name: arg.Name, key: arg.Name, isInBody: arg.Param == nil}
		if arg.Param != nil {
			if arg.Param.In != catalog.InQuery {
				continue
			}
			a.name, a.description = arg.Param.Name, strings.ToLower(arg.Param.Description)
		}
		a.schema = budget.FlattenSchema(arg.Schema)
		s.arguments = append(s.arguments, a)
	}
	s.assignRoles()
	for name := range operation.Node.GetMember("responses", "200").ResolveRef().GetMember("headers").IterateMembers() {
		s.declaresLink = s.declaresLink || strings.EqualFold(name, "Link")
	}
	s.declaresLink = s.declaresLink || s.cursor != nil && strings.Contains(s.cursor.description, "link header")
	return s
}

func (s *Scheme) assignRoles() {
	byName := make(map[string]*argument, len(s.arguments))
	for _, a := range slices.Backward(s.arguments) {
		if a.isScalar() && a.schema.Types != schema.Boolean && !strings.HasPrefix(a.schema.Format, "date") {
			byName[normalizeName(a.name)] = a
		}
	}
	findArgument := func(names []string) *argument {
		for _, name := range names {
			if a := byName[name]; a != nil {
				return a
			}
		}
		return nil
	}
	s.cursor, s.page, s.offset = findArgument(cursorNames), findArgument(pageNames), findArgument(offsetNames)
	s.size, s.backward = findArgument(sizeNames), findArgument(backwardNames)
	if a := findArgument(ambiguousOffsetNames); s.offset == nil && s.size != nil && a != nil && a.isNumeric() {
		s.offset = a
	}
}

// IsPaged reports whether the spec alone shows that operation, whose arguments are args, returns a list in pages.
func IsPaged(operation *catalog.Operation, args *schema.Args) bool {
	if slices.Contains([]string{http.MethodPut, http.MethodPatch, http.MethodDelete}, operation.Method) {
		return false
	}
	s := InferScheme(operation, args)
	if !s.hasPosition() && (!s.declaresLink || len(s.arguments) == 0) {
		return false
	}
	result := new(schema.Budget).FlattenSchema(s.result)
	return len(result.Properties) == 0 || result.Open || s.declaresInResult(isArrayProperty)
}

// hasPosition reports whether an argument selects a page.
func (s *Scheme) hasPosition() bool { return s.cursor != nil || s.page != nil || s.offset != nil }

func isArrayProperty(_ string, property *schema.Schema) bool {
	return property.Types.HasType(schema.Array)
}

// declaresInResult reports whether a property of the result's schema, or of an object within it, matches.
func (s *Scheme) declaresInResult(matches func(name string, property *schema.Schema) bool) bool {
	var budget schema.Budget
	var searchSchema func(parent *schema.Schema, depth int) bool
	searchSchema = func(parent *schema.Schema, depth int) bool {
		if depth == maxDepth {
			return false
		}
		for _, property := range parent.Properties {
			child := budget.FlattenSchema(property.Schema)
			if matches(normalizeName(property.Name), child) || searchSchema(child, depth+1) {
				return true
			}
		}
		return slices.ContainsFunc(parent.Variants, func(variant jsontree.Value) bool {
			return searchSchema(budget.FlattenSchema(variant), depth+1)
		})
	}
	return searchSchema(budget.FlattenSchema(s.result), 0)
}

// applyRule returns a copy of s whose only position is the parameter of rule.
func (s *Scheme) applyRule(rule Rule, isInBody bool) *Scheme {
	stated := *s
	if rule.Parameter == "" {
		return &stated
	}
	position := s.findArgumentByName(rule.Parameter)
	if position == nil {
		position = &argument{name: rule.Parameter, key: rule.Parameter, isInBody: isInBody, schema: &schema.Schema{}}
	}
	stated.cursor, stated.page, stated.offset, stated.backward = nil, nil, nil, nil
	switch rule.Scheme {
	case schemePage:
		stated.page = position
	case schemeOffset:
		stated.offset = position
	default:
		stated.cursor = position
	}
	return &stated
}

// HasArgument reports whether the operation has a query parameter or body property called name.
func (s *Scheme) HasArgument(name string) bool { return s.findArgumentByName(name) != nil }

func (s *Scheme) findArgumentByName(name string) *argument {
	if i := slices.IndexFunc(s.arguments, func(a *argument) bool { return a.name == name }); i >= 0 {
		return s.arguments[i]
	}
	return nil
}

func (a *argument) isScalar() bool {
	return !a.schema.Types.HasType(schema.Array|schema.Object) || a.schema.Types.HasType(schema.String)
}

func (a *argument) isNumeric() bool { return a.schema.Types.HasType(schema.Integer | schema.Number) }

// normalizeName lower-cases name and removes its punctuation, so that page_token equals pageToken.
func normalizeName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}
