package toolset

import (
	"encoding/json/jsontext"
	"slices"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/jsontree"
)

// param is an argument of a tool. All are strings but "input" and "background".
type param struct {
	name     string
	optional bool
}

const inputParam = "input"

var backgroundParam = param{name: "background", optional: true}

type arguments struct {
	background                                bool
	service, code, query, skill, tool, cursor string
	input                                     jsontree.Value
}

func buildInputSchema(params []param) jsontext.Value {
	var properties, required []string
	for _, p := range params {
		schema := `{"type":"string"}`
		if p.name == inputParam {
			// Clients send an untyped argument as a string, and some reject "array" without "items".
			schema = `{"type":["object","array","string","number","boolean","null"],"items":{}}`
		}
		if p == backgroundParam {
			schema = `{"type":"boolean"}`
		}
		properties = append(properties, `"`+p.name+`":`+schema)
		if !p.optional {
			required = append(required, `"`+p.name+`"`)
		}
	}
	schema := `{"type":"object","properties":{` + strings.Join(properties, ",") + `}`
	if required != nil {
		schema += `,"required":[` + strings.Join(required, ",") + `]`
	}
	return jsontext.Value(schema + `,"additionalProperties":false}`)
}

func parseArguments(params []param, text []byte) (arguments, error) {
	var args arguments
	var provided jsontree.Value
	if len(text) > 0 {
		var err error
		if provided, err = jsontree.ParseJSON(text); err != nil {
			return args, newUsageError(params, "the arguments are not JSON: "+err.Error())
		}
	}
	if kind := provided.GetKind(); kind != jsontree.Object && kind != jsontree.Null && kind != jsontree.Missing {
		return args, newUsageError(params, "the arguments are not an object")
	}
	args = arguments{
		background: provided.GetMember(backgroundParam.name).IsTrue(),
		service:    provided.GetMember("service").GetText() + provided.GetMember("server").GetText(),
		code:       provided.GetMember("code").GetText(),
		query:      provided.GetMember("query").GetText(),
		skill:      provided.GetMember("skill_id").GetText(),
		tool:       provided.GetMember("tool").GetText(),
		cursor:     provided.GetMember("cursor").GetText(),
		input:      provided.GetMember(inputParam),
	}
	var problems []string
	for name := range provided.IterateMembers() {
		if len(problems) < len(params) && !slices.ContainsFunc(params, func(p param) bool { return p.name == name }) {
			problems = append(problems,
				"there is no argument "+string(jsontree.AppendString(nil, name[:min(len(name), 100)])))
		}
	}
	for _, p := range params {
		v := provided.GetMember(p.name)
		if p.name == inputParam || p.optional && v.GetKind() == jsontree.Null {
			continue
		}
		switch {
		case p == backgroundParam:
			if v.IsPresent() && v.GetText() != "true" && v.GetText() != "false" {
				problems = append(problems, p.name+" must be true or false")
			}
		case v.IsPresent() && v.GetKind() != jsontree.String:
			problems = append(problems, p.name+" must be a string")
		case !p.optional && strings.TrimSpace(v.GetText()) == "":
			problems = append(problems, p.name+" is missing or empty")
		}
	}
	if problems != nil {
		return args, newUsageError(params, strings.Join(problems, "; "))
	}
	return args, nil
}

func newUsageError(params []param, problem string) error {
	names := make([]string, len(params))
	for i, p := range params {
		if names[i] = p.name; p.optional {
			names[i] += "?"
		}
	}
	return apierror.New(apierror.InvalidArguments, "%s", problem).
		WithHint("This tool takes {%s}.", strings.Join(names, ", "))
}
