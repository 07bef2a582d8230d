package openapi

import "testing"

const ordersSpec = `
paths:
  /orders:
    parameters:
      - {name: ids, in: query, schema: {type: array}}
      - {name: csv, in: query, explode: false, schema: {type: array}}
      - {name: filter, in: query, style: deepObject, schema: {type: object}}
      - {name: spread, in: query, schema: {type: object}}
      - {name: where, in: query, content: {application/json: {schema: {type: object}}}}
      - {name: X-Ids, in: header, schema: {type: array}}
      - {name: tenants, in: cookie, schema: {type: array}}
    get: {operationId: list}
    delete: {operationId: purge}
    post:
      operationId: update
      requestBody:
        content:
          application/x-www-form-urlencoded: &form
            encoding: {options: {style: form, explode: true}}
            schema: {properties: {tags: {type: array}, note: {type: string}, options: {type: object}, meta: {}}}
          multipart/form-data: *form
          application/json: *form
`

func TestWriteRejectsValuesThatWouldBeOmitted(t *testing.T) {
	const form, multipart = " application/x-www-form-urlencoded", " multipart/form-data"
	server := startFakeUpstream(t, nil)
	assertRequests(t, openUpstream(t, loadCatalog(t, ordersSpec), server.URL), server, [][2]string{
		{`purge {"ids":[]}`, "!ids is an empty array"},
		{`purge {"ids":null}`, "!ids is null"},
		{`purge {"ids":[null]}`, "!ids[0] is null"},
		{`purge {"ids":[[]]}`, "!ids[0] is an empty array"},
		{`purge {"csv":[]}`, "!csv is an empty array"},
		{`purge {"csv":[1,null]}`, "!csv[1] is null"},
		{`purge {"filter":{}}`, "!filter is an empty object"},
		{`purge {"filter":{"state":"old","id":{"in":[]}}}`, "!filter.id.in is an empty array"},
		{`purge {"spread":{"state":"old","owner":null}}`, "!spread.owner is null"},
		{`purge {"X-Ids":[]}`, "!X-Ids is an empty array"},
		{`purge {"tenants":[]}`, "!tenants is an empty array"},
		{`DELETE /orders {"params":{"ids":[]}}`, "!ids is an empty array"},
		{`DELETE /orders {"params":{"other":{"a":null}}}`, "!other.a is null"},
		{`DELETE /orders {"headers":{"If-Match":null}}`, "!If-Match is null"},
		{`DELETE /orders {"headers":{"If-Match":[]}}`, "!If-Match is an empty array"},
		{`update {"note":null}` + form, "!note is null"},
		{`update {"meta":{"a":null}}` + form, "!meta.a is null"},
		{`update {"options":{}}` + form, "!options is an empty object"},
		{`update {"tags":[]}` + multipart, "!tags is an empty array"},
		{`update {"note":null}` + multipart, "!note is null"},

		{`purge {}`, "DELETE /orders"},
		{`purge {"ids":[0,false,""]}`, "DELETE /orders?ids=0&ids=false&ids="},
		{`purge {"where":{}}`, "DELETE /orders?where=%7B%7D"},
		{`update {"tags":[],"note":""}` + form, "POST /orders tags=&note="},
		{`update {"tags":[],"note":null} application/json`, `POST /orders {"tags":[],"note":null}`},
		{`list {"ids":[],"filter":{},"csv":null}`, "GET /orders"},
	})
}

const todosSpec = `
paths:
  /todos:
    parameters: &filters [{name: id, in: query}, {name: state, in: query}, {name: select, in: query}]
    patch:
      operationId: update
      requestBody: &todo {content: {application/json: {schema: {properties: {id: {}, state: {}, title: {}}}}}}
  /todos/{id}:
    put:
      operationId: replace
      parameters: [{name: id, in: path}, {name: state, in: header}]
      requestBody: *todo
  /rows:
    parameters: *filters
    patch: {operationId: patchRows, requestBody: {content: {application/json: {schema: {type: object}}}}}
    post:
      operationId: postRows
      parameters: [{name: Prefer, in: header}]
      requestBody: {content: {application/json: {schema: {type: object}}}}
  /carts:
    parameters: [{name: id, in: query}, {name: id, in: cookie}]
    get: {}
    delete: {}
`

func TestWriteRejectsParamThatIsBothQueryAndCookie(t *testing.T) {
	server := startFakeUpstream(t, nil)
	assertRequests(t, openUpstream(t, loadCatalog(t, todosSpec), server.URL), server, [][2]string{
		{`DELETE /carts {"params":{"id":1}}`, "!id is both a query parameter and a cookie"},
		{`GET /carts {"params":{"id":1}}`, "GET /carts?id=1"},
		{`DELETE /carts?id=1`, "DELETE /carts?id=1"},
		{`DELETE /carts {"params":{"id":1,"id_cookie":2}}`, "DELETE /carts?id=1"},
		{`DELETE /carts {"params":{"id_cookie":3}}`, "DELETE /carts"},
	})
	if actual := server.getLastRequest().Header.Get("Cookie"); actual != "id=3" {
		t.Errorf("Cookie = %q, expected id=3", actual)
	}
}

func TestWriteRejectsAmbiguousArguments(t *testing.T) {
	server := startFakeUpstream(t, nil)
	assertRequests(t, openUpstream(t, loadCatalog(t, todosSpec), server.URL), server, [][2]string{
		{`update {"id":"eq.4","state":"done"}`, "!id, state could be sent as a parameter or in the body"},
		{`update {"id":"eq.4","title":"a"}`, "!in requestBody"},
		{`replace {"id":4,"state":"done"}`, "!state could be sent"},
		{`patchRows {"id":"eq.4","state":"done"}`, "!id, state could be sent"},
		{`postRows {"id":"eq.4","state":"done"}`, "!id, state could be sent"},

		{`postRows {"id":"eq.4","requestBody":{"state":"done"}}`, `POST /rows?id=eq.4 {"state":"done"}`},
		{`postRows {"id":"eq.4","requestBody":null}`, `POST /rows?id=eq.4`},
		{`postRows {"Prefer":"a"}`, `POST /rows`},
		{`update {"id":"eq.4","requestBody":{"state":"done"}}`, `PATCH /todos?id=eq.4 {"state":"done"}`},
		{`update {"id":"eq.4","requestBody":null}`, `PATCH /todos?id=eq.4`},
		{`update {"select":"id","title":"a"}`, `PATCH /todos?select=id {"title":"a"}`},
		{`replace {"id":4,"title":"a"}`, `PUT /todos/4 {"title":"a"}`},
	})
}
