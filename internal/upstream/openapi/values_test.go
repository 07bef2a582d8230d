package openapi

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const deploymentsSpec = `
paths:
  /items/{id}:
    post:
      operationId: deploy
      parameters:
        - {name: id, in: path, schema: {type: integer}}
        - {name: force, in: query, schema: {type: boolean, default: false}}
      requestBody:
        content:
          application/json: &body
            schema:
              properties:
                env: {type: string}
                replicas: {type: integer, default: 1}
                ports: {type: array, items: {properties: {n: {type: integer}}}}
          application/x-www-form-urlencoded: *body
          multipart/form-data: *body
`

const asForm = `"headers":{"Content-Type":"application/x-www-form-urlencoded"}`

func TestEqualRequestsDecodeToEqualValues(t *testing.T) {
	s := openUpstream(t, loadCatalog(t, deploymentsSpec), "http://127.0.0.1")
	const body = `{"env":"prod","ports":[{"n":80}]}`
	expected := map[string]any{"id": int64(42), "force": false, "env": "prod", "replicas": int64(1),
		"ports": []any{map[string]any{"n": int64(80)}}}
	for _, call := range []string{
		`deploy {"id":42,"env":"prod","ports":[{"n":80}]}`,
		`deploy {"id":42,"requestBody":` + body + `}`,
		`deploy {"id":42,"requestBody":` + body + `} application/x-www-form-urlencoded`,
		`deploy {"id":42,"requestBody":` + body + `} multipart/form-data`,
		`POST /items/42 {"body":` + body + `}`,
		`POST /items/%342?force=false {"body":{"\u0065nv":"prod","replicas":"1","ports":[{"n":8e1}]}}`,
		`POST /items/42 {"body":"` + strings.ReplaceAll(body, `"`, `\"`) + `"}`,
		`POST /items/42 {"body":{"$harborBytes":"` + base64.StdEncoding.EncodeToString([]byte(body)) + `"}}`,
		`POST /items/42 {"body":"%65nv=prod&ports%5B0%5D%5Bn%5D=80",` + asForm + `}`,
		`POST /items/42 {"body":{"env":"prod","ports[0][n]":80},` + asForm + `}`,
	} {
		req, err := prepareCall(t, s, call)
		if err != nil {
			t.Fatalf("%s: %v", call, err)
		}
		values, err := req.Values()
		if diff := cmp.Diff(expected, values.Args); diff != "" || err != nil || len(values.Params) != 2 {
			t.Errorf("%s: %v %v %s", call, err, values.Params, diff)
		}
	}
}

func TestAmbiguousValuesFailDecoding(t *testing.T) {
	s := openUpstream(t, loadCatalog(t, deploymentsSpec), "http://127.0.0.1")
	for call, expected := range map[string]string{
		`POST /items/042`:                           "id must be integer",
		`POST /items/1?force=1`:                     "force must be boolean",
		`POST /items/1?force=false&force=true`:      "force must be boolean, not array",
		`POST /items/1?force[]=true`:                "force must be boolean, not array",
		`POST /items/1 {"params":{"force":[true]}}`: "force must be boolean, not array",

		`POST /items/1?Force=true`:                   "does not declare the query parameter Force",
		`POST /items/1?env=prod`:                     "does not declare the query parameter env",
		`POST /items/1 {"headers":{"X-Env":"prod"}}`: "does not declare the header X-Env",

		`POST /items/1 {"body":{"env":["prod"]}}`:                                   "env must be string, not array",
		`POST /items/1 {"body":{"force":true}}`:                                     "force is a parameter",
		`POST /items/1 {"body":{"env":"dev","ENV":"prod"}}`:                         "only in case",
		`POST /items/1 {"body":"{\"env\":\"prod\",\"env\":\"dev\"}"}`:               "env is given twice",
		`POST /items/1 {"body":"{env: 'prod'}"}`:                                    "must be object",
		`POST /items/1 {"body":{"$harborBytes":"e2VudjoxfQ=="}}`:                    "cannot be read",
		`POST /items/1 {"body":"env=dev&env=prod",` + asForm + `}`:                  "env must be string, not array",
		`POST /items/1 {"body":{"env":["prod"]},` + asForm + `}`:                    "env must be string, not array",
		`POST /items/1 {"body":"env=dev&env[x]=prod",` + asForm + `}`:               "both as a value and in brackets",
		`POST /items/1 {"body":"$harborBytes=&env=prod",` + asForm + `}`:            "has the key",
		`POST /items/1 {"body":"{\"\\u0024harborBytes\":\"\"}"}`:                    "has the key",
		`POST /items/1 {"body":"a=1;env=prod",` + asForm + `}`:                      "semicolon",
		`POST /items/1 {"body":"ports[][n]=1",` + asForm + `}`:                      "more than one way",
		`POST /items/1 {"body":"{}","headers":{"Content-Type":"text/plain"}}`:       "content type must be one of",
		`deploy {"id":1,"env":"a"} application/json; charset=utf-16`:                "not in UTF-8",
		`deploy {"id":1,"requestBody":{"$harborBytes":"eA=="}} multipart/form-data`: "cannot be read",
	} {
		req, err := prepareCall(t, s, call)
		if err != nil {
			t.Errorf("%s: without a policy it should be sent: %v", call, err)
		} else if values, err := req.Values(); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: actual %v, %v; expected %q", call, values.Args, err, expected)
		}
	}
}

func TestUnreadableDefaultsFailDecoding(t *testing.T) {
	huge := "{allOf: [" + strings.Repeat("{}, ", 1000) + "{default: 1}]}"
	for _, declared := range []string{
		"parameters: [{name: n, in: query, schema: " + huge + "}]",
		"requestBody: {content: {application/json: {schema: " + huge + "}}}",
		"requestBody: {content: {application/json: {schema: {properties: {n: " + huge + "}}}}}",
	} {
		s := openUpstream(t, loadCatalog(t, "\npaths: {/a: {post: {operationId: a, "+declared+"}}}"),
			"http://127.0.0.1")
		req, err := prepareCall(t, s, "a {}")
		if err != nil {
			t.Fatal(err)
		}
		if values, err := req.Values(); err == nil || !strings.Contains(err.Error(), "too large to read") {
			t.Errorf("%.70s: actual %v, %v", declared, values.Args, err)
		}
	}
}
