package openapi

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const notesSpec = `
paths:
  /notes:
    post:
      operationId: note
      parameters:
        - {name: deep, in: query, style: deepObject, schema: {type: object}}
        - {name: joined, in: query, explode: false, schema: {type: object}}
        - {name: spread, in: query, schema: {type: object}}
        - {name: json, in: query, content: {application/json: {schema: {type: object}}}}
        - {name: X-Pairs, in: header, schema: {type: object}}
        - {name: X-Json, in: header, content: {application/json: {schema: {type: object}}}}
      requestBody:
        content:
          application/json: &body
            encoding: {meta: {contentType: application/json}}
            schema: {properties: {meta: {type: object}, text: {type: string}, file: {format: binary}}}
          application/x-www-form-urlencoded: *body
          multipart/form-data: *body
`

func TestBlobKeyInEncodedTextIsRejected(t *testing.T) {
	s := openUpstream(t, loadCatalog(t, notesSpec), "http://127.0.0.1")
	const posing = `"{\"$harborBytes\":\"\",\"env\":\"prod\"}"`
	for _, call := range []string{
		`POST /notes?deep[$harborBytes]=&deep[env]=prod`,
		`POST /notes?deep[a][%24harborBytes]=&deep[a][env]=prod`,
		`POST /notes?joined=$harborBytes,,env,prod`,
		`POST /notes?$harborBytes[a]=`,
		`POST /notes {"params":{"json":` + posing + `}}`,
		`POST /notes {"headers":{"X-Pairs":"$harborBytes,,env,prod"}}`,
		`POST /notes {"headers":{"X-Json":` + posing + `}}`,
		`POST /notes {"body":` + posing + `}`,
		`POST /notes {"body":{"meta":` + posing + `},` + asForm + `}`,
		`POST /notes {"body":{"meta":` + strings.Replace(posing, "$", `\\u0024`, 1) + `},` + asForm + `}`,
		`POST /notes {"body":{"meta":` + posing + `},"headers":{"Content-Type":"multipart/form-data"}}`,
	} {
		req, err := prepareCall(t, s, call)
		if err != nil {
			t.Errorf("%s: without a policy it should be sent: %v", call, err)
		} else if values, err := req.Values(); err == nil ||
			!strings.Contains(err.Error(), "has the key $harborBytes") {
			t.Errorf("%s: actual %v, %v", call, values.Args, err)
		}
	}
}

func TestPolicySeesFilesAsBytesAndTheKeyAsText(t *testing.T) {
	s := openUpstream(t, loadCatalog(t, notesSpec), "http://127.0.0.1")
	for _, contentType := range []string{"application/json", "multipart/form-data"} {
		req, err := prepareCall(t, s, `note {"text":"$harborBytes","file":{"$harborBytes":"AAE="}} `+contentType)
		if err != nil {
			t.Fatal(err)
		}
		expected := map[string]any{"text": "$harborBytes", "file": []byte{0, 1}}
		if contentType == jsonType {
			expected["file"] = []byte("AAE=")
		}
		values, err := req.Values()
		if diff := cmp.Diff(expected, values.Args); diff != "" || err != nil {
			t.Errorf("%s: %v %s", contentType, err, diff)
		}
	}
}

func TestMalformedBlobIsRejected(t *testing.T) {
	s := openUpstream(t, loadCatalog(t, notesSpec), "http://127.0.0.1")
	for _, blob := range []string{`{"$harborBytes":"aGk=!"}`, `{"\u0024harborBytes":"!"}`,
		`{"$harborBytes":"aGk=","env":"prod"}`} {
		for _, call := range []string{
			`note {"file":` + blob + `}`,
			`note {"file":` + blob + `} multipart/form-data`,
			`note {"requestBody":` + blob + `}`,
			`POST /notes {"body":` + blob + `}`,
			`POST /notes {"params":{"a":[` + blob + `]}}`,
			`POST /notes {"headers":{"X-A":` + blob + `}}`,
		} {
			if _, err := prepareCall(t, s, call); err == nil || !strings.Contains(err.Error(), "does not hold bytes") {
				t.Errorf("%s: actual %v", call, err)
			}
		}
	}
}
