package catalog

import "harbor/internal/jsontree"

// Operation is one route of an OpenAPI service, or one tool of an MCP server.
// Its schemas may be references: call ResolveRef on them.
type Operation struct {
	// ID is the operationId or the tool's name as written; it may be empty.
	ID string
	// Name is the dotted name within the service, such as "repos.listForOrg".
	Name string
	// Method is upper case and Path is the spec's key; both are empty for a tool.
	Method, Path string

	Summary, Description string
	Tags                 []string
	Deprecated           bool
	Write, Destructive   bool

	// Params are the path item's and the operation's, merged.
	Params []Param
	// Bodies are the request's media types, the default first. A tool has one,
	// application/json, whose schema is its inputSchema.
	Bodies       []Media
	BodyRequired bool
	// Result is the schema of a successful response, if one is given.
	Result jsontree.Value
	// ResultType is the media type that is requested for that response, or "" if none is declared.
	ResultType string
	// ResultIsSequence is set if the response is an array, of which Result describes one item.
	ResultIsSequence bool

	// DefaultSelection is the select option's default, for a GraphQL operation whose result has fields.
	DefaultSelection string
	// RequiresSelection is set if DefaultSelection only lists fields, and a call must choose among them.
	RequiresSelection bool

	// Servers is the operation's or its path's own "servers", if either has one.
	Servers jsontree.Value
	// Node is the Operation Object, or the tool as its server lists it.
	Node jsontree.Value

	// ToolName and InputSchema are set if the upstream itself lists the operation as a tool. The run-js
	// toolset then shows them in place of Name and a schema derived from Params and Bodies.
	ToolName    string
	InputSchema jsontree.Value
}

// CallMethod is the method, as policy and the audit log see it, of an operation that has no route.
const CallMethod = "CALL"

// HasRoute reports whether op has an HTTP method and path of its own.
func (op *Operation) HasRoute() bool { return op.Method != "" }

// Location is the part of a request that holds a parameter.
type Location string

// The locations of OpenAPI 3.2.
const (
	InPath        Location = "path"
	InQuery       Location = "query"
	InQueryString Location = "querystring"
	InHeader      Location = "header"
	InCookie      Location = "cookie"
)

// Param is a parameter, with its defaults for style and explode filled in.
type Param struct {
	Name string
	// Arg is its key in a call's arguments: Name, unless another parameter has that too.
	Arg string
	In  Location
	// Style is OpenAPI's, or "tabDelimited" for Swagger's tsv.
	Style string
	// ContentType is set where the parameter has "content" in place of a style.
	ContentType string
	Description string
	Schema      jsontree.Value
	// Node is the resolved Parameter Object.
	Node jsontree.Value

	Required, Explode, AllowReserved, MultiSegment bool
}

// Media is one form that a request body may take.
type Media struct {
	Type   string
	Schema jsontree.Value
	// Node is the Media Type Object, with its "encoding" and examples.
	Node jsontree.Value
}
