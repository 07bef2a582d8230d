package openapi

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEmptyValuesClearFormFields(t *testing.T) {
	u := startFakeUpstream(t, nil)
	s := openUpstream(t, loadCatalog(t, `
paths:
  /customers:
    post:
      operationId: update
      requestBody:
        content:
          application/x-www-form-urlencoded:
            encoding: {metadata: {style: deepObject, explode: true}, codes: {explode: false}}
            schema:
              properties:
                metadata: {type: object}
                tags: {type: array, items: {type: string}}
                codes: {type: array, items: {type: integer}}
                invoice: {properties: {fields: {type: array}}}
`), u.URL)
	const call = `update {"metadata":{},"tags":[],"codes":[],"invoice":{"fields":[]}}`
	assertRequests(t, s, u, [][2]string{{call, "POST /customers metadata=&tags=&codes=&invoice[fields]="}})

	req, _ := prepareCall(t, s, call)
	values, err := req.Values()
	expected := map[string]any{"metadata": map[string]any{}, "tags": []any{}, "codes": []any{},
		"invoice": map[string]any{"fields": []any{}}}
	if diff := cmp.Diff(expected, values.Args); diff != "" || err != nil {
		t.Errorf("policy would see other values: %v %s", err, diff)
	}
}
