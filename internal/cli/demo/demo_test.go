package demo

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"harbor/internal/catalog/signature"
	"harbor/internal/jsontree"
	"harbor/internal/upstream/openapi/spec"
)

func sendRequest(handler http.Handler, method, path, body string) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, httptest.NewRequest(method, path, strings.NewReader(body)))
	return recorder
}

// bareKey is all that keeps these examples' arguments from being JSON.
var bareKey = regexp.MustCompile(`(\{|, )(\w+):`)

func TestEveryOperationAcceptsItsExample(t *testing.T) {
	dir, handler := t.TempDir(), newHandler()
	if err := writeServices(dir, "http://127.0.0.1:1"); err != nil {
		t.Fatal(err)
	}
	for _, service := range []string{"shop", "warehouse", "helpdesk"} {
		loaded, err := spec.ReadFile(filepath.Join(dir, service, "spec.yaml"))
		if err != nil || len(loaded.Warnings) > 0 || len(loaded.Operations) == 0 {
			t.Fatalf("%s: %v, %+v", service, err, loaded)
		}
		for _, op := range loaded.Operations {
			call := strings.TrimSuffix(strings.TrimPrefix(signature.FormatExample("f", op), "await f("), ")")
			example := bareKey.ReplaceAllString(call, `$1"$2":`)
			args, err := jsontree.ParseJSON([]byte(example))
			if err != nil {
				t.Fatal(err)
			}
			path := "/" + service + op.Path
			for name, value := range args.IterateMembers() {
				path = strings.ReplaceAll(path, "{"+name+"}", value.GetText())
			}
			if actual := sendRequest(handler, op.Method, path, example); actual.Code/100 != 2 {
				t.Errorf("%s %s %s: %d %s", op.Method, path, example, actual.Code, actual.Body)
			}
		}
	}
}

func TestStateIsKept(t *testing.T) {
	handler := newHandler()
	for _, step := range []struct {
		method, path, body string
		status             int
		expected           string
	}{
		{"POST", "/shop/orders/ord_1004/refunds", `{"amountCents":2000}`, 201, `"ref_1"`},
		{"POST", "/shop/orders/ord_1004/refunds", `{"amountCents":901}`, 422, "at most 900"},
		{"GET", "/shop/orders?status=refunded", "", 200, "[]"},
		{"POST", "/shop/orders/ord_1004/refunds", `{"amountCents":900}`, 201, `"ref_2"`},
		{"GET", "/shop/orders?status=refunded", "", 200, `"ord_1004"`},
		{"GET", "/shop/orders/none", "", 404, "no order"},
		{"POST", "/warehouse/products/compass/restocks", `{"quantity":5}`, 200, `"inStock":5`},
		{"POST", "/warehouse/products/compass/restocks", `{"quantity":-5}`, 422, "from 1"},
		{"GET", "/warehouse/products/compass", "", 200, `"inStock":5`},
		{"POST", "/helpdesk/tickets", `{"subject":"Late"}`, 201, `"tkt_4"`},
		{"POST", "/helpdesk/tickets", `{`, 400, "not a ticket"},
		{"POST", "/helpdesk/tickets/tkt_4/close", `{"resolution":"Sent"}`, 200, `"closed"`},
		{"POST", "/helpdesk/tickets/tkt_4/close", `{"resolution":"Sent"}`, 409, "already"},
	} {
		actual := sendRequest(handler, step.method, step.path, step.body)
		if actual.Code != step.status || !strings.Contains(actual.Body.String(), step.expected) {
			t.Fatalf("%+v: actual %d %s", step, actual.Code, actual.Body)
		}
	}
}
