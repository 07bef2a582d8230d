package schema

import (
	"slices"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/jsontree"
)

// Call is a typed call's arguments, split into parameters and a body.
type Call struct {
	// Params is parallel to the operation's Params; an omitted one is Missing.
	Params []jsontree.Value
	// Body is Missing if there is none to send.
	Body jsontree.Value
}

var emptyObject = jsontree.MustParse("{}")

// CheckArguments splits and validates args. Its error is INVALID_ARGUMENTS, and lists every problem. An argument for
// which isOptional returns true is never required; isOptional may be nil.
func (a *Args) CheckArguments(args jsontree.Value, isOptional func(name string) bool) (Call, error) {
	var c checker
	if args.GetKind() > jsontree.Null && (args.GetKind() != jsontree.Object || IsBlob(args)) {
		c.AddProblem("the arguments must be one object, not %s", describeValue(args))
		return Call{}, c.ToError(apierror.InvalidArguments)
	}
	if err := CheckBlobs(args); err != nil {
		c.AddProblem("%v", err)
	}
	call, isWholeBody := a.splitArguments(args, &c)
	if a.Media != nil && !isWholeBody {
		a.checkAmbiguity(call, &c)
	}
	for i := range call.Params {
		call.Params[i] = a.checkParam(i, call.Params[i], isOptional, &c)
	}
	if a.Media != nil {
		call.Body = a.checkBody(call.Body, isWholeBody, isOptional, &c)
	}
	return call, c.ToError(apierror.InvalidArguments)
}

// splitArguments separates the parameters from the body, and reports whether args has RequestBody.
func (a *Args) splitArguments(args jsontree.Value, c *checker) (call Call, isWholeBody bool) {
	call.Params = make([]jsontree.Value, len(a.params))
	var spread []byte
	for key, v := range args.IteratePairs() {
		name := key.GetText()
		i, isParam := a.paramIndexes[name]
		switch {
		case isParam:
			call.Params[i] = v
		case name == RequestBody && a.Media != nil && !a.body.DeclaresProperty(name):
			call.Body, isWholeBody = v, true
		case a.canSpreadBody() && (a.body.open || a.body.DeclaresProperty(name)):
			if spread == nil {
				spread = make([]byte, 0, len(args.GetRaw()))
			}
			spread = append(append(append(append(spread, ','), key.GetRaw()...), ':'), v.GetRaw()...)
		default:
			c.pushPath(pathSegment{name: name, index: -1})
			c.addUnknownName(name, a.iterateNames)
			c.popPath()
		}
	}
	if spread == nil {
		return call, isWholeBody
	}
	switch {
	case isWholeBody:
		c.AddProblem("give the body either as %s or as separate arguments, not both", RequestBody)
	case len(spread)+1 == len(args.GetRaw()):
		call.Body = args
	default:
		spread[0] = '{'
		call.Body, _ = jsontree.ParseJSON(append(spread, '}')) // members of a parsed object
	}
	return call, isWholeBody
}

func (a *Args) iterateNames(yield func(string) bool) {
	for _, arg := range a.List {
		if !yield(arg.Name) {
			return
		}
	}
}

func (a *Args) checkParam(i int, v jsontree.Value, isOptional func(string) bool, c *checker) jsontree.Value {
	p := &a.op.Params[i]
	c.pushPath(pathSegment{name: p.Arg, index: -1})
	defer c.popPath()
	switch {
	case v.GetKind() > jsontree.Null:
		c.isTextEncoded = GetFormat(p.ContentType) != JSON
		c.checkValue(a.GetParam(i), v)
		if v.HasLoneSurrogate() && !IsSentAsJSON(v, p.ContentType) {
			c.addProblemAtPath(LoneSurrogateProblem)
		}
		return normalizeInteger(a.GetParam(i), v)
	case !a.List[i].Required || p.In != catalog.InPath && isOptional != nil && isOptional(p.Name):
		return jsontree.Value{}
	case p.In != catalog.InPath && a.GetParam(i).Default.GetKind() > jsontree.Null:
		return a.GetParam(i).Default
	default:
		c.addProblemAtPath("is required")
		return jsontree.Value{}
	}
}

func (a *Args) checkBody(body jsontree.Value, isWholeBody bool, isOptional func(string) bool,
	c *checker) jsontree.Value {
	format := GetFormat(a.Media.Type)
	c.isTextEncoded = format != JSON
	if body.GetKind() == jsontree.Null && !a.body.Types.HasType(Null) {
		body, isWholeBody = jsontree.Value{}, false
	}
	switch {
	case !body.IsPresent() && !a.op.BodyRequired:
		return body
	case !body.IsPresent() && !a.canSpreadBody():
		c.AddProblem("%s is required", RequestBody)
		return body
	case !body.IsPresent():
		body = emptyObject
	}
	if body.HasLoneSurrogate() && !IsSentAsJSON(body, a.Media.Type) {
		c.AddProblem("the body %s", LoneSurrogateProblem)
	}
	if isWholeBody {
		c.pushPath(pathSegment{name: RequestBody, index: -1})
		defer c.popPath()
	}
	switch {
	case IsBlob(body) || body.GetKind() == jsontree.String && format == Opaque:
		return body // It is already encoded, and the schema describes its decoded content.
	case body.GetKind() != jsontree.Object || !a.canSpreadBody():
		c.checkValue(a.body, body)
	case isWholeBody:
		c.checkObject(a.body, body, isOptional)
	default:
		c.checkObject(a.body, body, func(name string) bool {
			_, isParam := a.paramIndexes[name]
			return isParam && !a.body.isAlwaysRequired(name) || isOptional != nil && isOptional(name)
		})
		if i := slices.IndexFunc(a.Clashes, a.body.isAlwaysRequired); i >= 0 && len(c.messages) > 0 {
			c.AddProblem("%s is both a parameter and a property of the body, so give the body as %s", a.Clashes[i],
				RequestBody)
		}
	}
	return body
}
