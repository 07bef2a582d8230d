package openapi

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const ambiguousRoutesSpec = `
paths:
  /files/{id}:
    put:
      operationId: update
      parameters: [{name: id, in: path}, {name: If-Match, in: header}, {name: notify, in: query}]
      requestBody: {content: {application/json: {schema: {type: object}}}}
    get: {operationId: read}
  /files/{file}#share:
    put:
      operationId: share
      parameters: [{name: file, in: path, schema: {type: integer}}, {name: fields, in: query, required: true}]
      requestBody: {content: {application/json: {schema: {properties: {access: {type: string, default: open}}}}}}
  /#Action=List: {post: {operationId: list, parameters: [{name: Action, in: query}]}}
  /#Action=Drop: {post: {operationId: drop, parameters: [{name: Action, in: query}]}}
  /#X-Target=Wipe: {post: {operationId: wipe, parameters: [{name: X-Target, in: header}]}}
  /objects/{key}: {put: {operationId: put, parameters: [{name: key, in: path, x-multi-segment: true},
    {name: acl, in: query}]}}
  /objects/{key}?acl: {put: {operationId: putAcl, parameters: [{name: key, in: path, x-multi-segment: true}]}}
`

func TestOperationsThatShareAURL(t *testing.T) {
	s := openUpstream(t, loadCatalog(t, ambiguousRoutesSpec), "http://127.0.0.1/v2")
	for call, expected := range map[string]string{
		`read {"id":"1"}`:                        "read",
		`update {"id":"1"}`:                      "update share",
		`share {"file":1,"fields":"x"}`:          "share update",
		`PUT /files/1`:                           "update share",
		`list {"Action":"List"}`:                 "list",
		`list {"Action":"drop"}`:                 "list drop",
		`list {}`:                                "list drop wipe",
		`POST /?Action=List&Action=Drop`:         "list drop",
		`POST / {"headers":{"x-target":"Wipe"}}`: "list wipe",
		`put {"key":"a/b c"}`:                    "put",
		`put {"key":"a/b c","acl":""}`:           "put putAcl",
		`putAcl {"key":"a/b"}`:                   "putAcl",
	} {
		req, err := prepareCall(t, s, call)
		if err != nil {
			t.Errorf("%s: %v", call, err)
			continue
		}
		names := []string{req.Operation.Name}
		for _, alternative := range s.ListAmbiguousRequests(req) {
			names = append(names, alternative.Operation.Name)
		}
		if actual := strings.Join(names, " "); actual != expected {
			t.Errorf("%s: read as %s, expected %s", call, actual, expected)
		}
	}
}

func TestAmbiguousRequestIsDecodedPerOperation(t *testing.T) {
	s := openUpstream(t, loadCatalog(t, ambiguousRoutesSpec), "http://127.0.0.1")
	req, err := prepareCall(t, s, `PUT /files/42?notify=1&fields=a%20b {"headers":{"If-Match":"x"},"body":{}}`)
	if err != nil {
		t.Fatal(err)
	}
	values, err := s.ListAmbiguousRequests(req)[0].Values()
	if diff := cmp.Diff(map[string]any{"file": int64(42), "fields": "a b", "access": "open"},
		values.Args); diff != "" || err != nil {
		t.Errorf("%v %s", err, diff)
	}
}
