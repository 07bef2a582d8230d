package schema

import (
	"slices"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/jsontree"
)

// RequestBody is the argument that gives the whole body.
const RequestBody = "requestBody"

// Args is what an operation's typed call takes. It is safe for concurrent use,
// and caches the schemas that it has read, so keep it with the operation.
type Args struct {
	// List holds the parameters, then the body's top-level properties. Where the
	// body cannot be given that way, it holds RequestBody instead.
	List []Arg
	// Media is the form of the body, or nil if the operation takes none.
	Media *catalog.Media
	// Open is set where the body also takes arguments that List does not name.
	Open bool
	// Clashes are the body's properties that share a name with a parameter. They
	// are not in List, and can only be given within RequestBody.
	Clashes []string

	op         *catalog.Operation
	shapeCache shapeCache
	body       *Shape
	// params is parallel to op.Params; paramIndexes maps an argument's name to its index there.
	params       []lazyShape
	paramIndexes map[string]int
}

// Arg is one key of a call's arguments.
type Arg struct {
	Name     string
	Schema   jsontree.Value
	Required bool
	// Param is nil for the body and its properties.
	Param *catalog.Param
}

// BuildArguments lists op's arguments with its default media type.
func BuildArguments(op *catalog.Operation) *Args {
	if len(op.Bodies) == 0 {
		return BuildArgumentsFor(op, nil)
	}
	return BuildArgumentsFor(op, &op.Bodies[0])
}

// BuildArgumentsFor lists op's arguments with the given form of body, which may be nil.
func BuildArgumentsFor(op *catalog.Operation, media *catalog.Media) *Args {
	a := &Args{
		Media: media, op: op, params: make([]lazyShape, len(op.Params)),
		paramIndexes: make(map[string]int, len(op.Params)),
	}
	for i := range op.Params {
		p := &op.Params[i]
		a.params[i].cache, a.params[i].schemas = &a.shapeCache, []jsontree.Value{p.Schema}
		a.paramIndexes[p.Arg] = i
		a.List = append(a.List,
			Arg{Name: p.Arg, Schema: p.Schema, Required: p.Required || p.In == catalog.InPath, Param: p})
	}
	if media != nil {
		a.body = a.shapeCache.getShape(media.Schema)
		a.addBody()
	}
	return a
}

func (a *Args) addBody() {
	var properties []Arg
	isWholeBody := !a.canSpreadBody()
	for _, f := range a.body.fields {
		if _, isParam := a.paramIndexes[f.name]; isParam && !f.readOnly {
			a.Clashes = append(a.Clashes, f.name)
			isWholeBody = isWholeBody || a.body.isAlwaysRequired(f.name) || a.isAmbiguous(f.name)
		} else if !f.readOnly {
			properties = append(properties,
				Arg{Name: f.name, Schema: f.schemas[0], Required: a.body.isAlwaysRequired(f.name)})
		}
	}
	if isWholeBody || len(a.Clashes) > 0 && len(properties) == 0 {
		a.List = append(a.List, Arg{Name: RequestBody, Schema: a.Media.Schema, Required: a.op.BodyRequired})
		return
	}
	a.List = append(a.List, properties...)
	a.Open = a.body.open
}

// canSpreadBody reports whether the body can be given property by property.
func (a *Args) canSpreadBody() bool {
	if a.Media == nil || a.body.Types != 0 && !a.body.Types.HasType(Object) {
		return false
	}
	return GetFormat(a.Media.Type) != Opaque || len(a.body.fields) > 0 && strings.Contains(a.Media.Type, "*")
}

// GetParam returns the shape of the operation's i-th parameter.
func (a *Args) GetParam(i int) *Shape { return a.params[i].getShape() }

// GetBodySchema returns the shape of the body.
func (a *Args) GetBodySchema() *Shape {
	if a.body == nil {
		return anyShape
	}
	return a.body
}

// Format is how a body of some media type is written.
type Format uint8

// The formats. Opaque is text or bytes that the script has already encoded.
const (
	Opaque Format = iota
	JSON
	Form
	Multipart
)

// GetFormat classifies a media type, which may have parameters.
func GetFormat(mediaType string) Format {
	switch essence := GetMediaTypeEssence(mediaType); {
	case essence == "application/x-www-form-urlencoded":
		return Form
	case essence == "multipart/form-data":
		return Multipart
	case strings.HasSuffix(essence, "+json") || slices.Contains(jsonTypes, essence) ||
		strings.HasPrefix(essence, "application/x-amz-json"):
		return JSON
	}
	return Opaque
}

var jsonTypes = []string{"application/json", "text/json", "application/x-json"}

// GetMediaTypeEssence returns a media type in lower case and without its parameters.
func GetMediaTypeEssence(mediaType string) string {
	essence, _, _ := strings.Cut(mediaType, ";")
	return strings.ToLower(strings.TrimSpace(essence))
}
