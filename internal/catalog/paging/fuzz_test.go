package paging

import (
	"net/http"
	"testing"

	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

func TestParseLinkHeader(t *testing.T) {
	for header, expected := range map[string]string{
		`<a?page=2>; rel="next", <a?page=9>; rel="last"`:    "a?page=2",
		`<a?page=1>; rel=prev,<a?ids=1,2;3>;REL=Next`:       "a?ids=1,2;3",
		`<a>; title="x; rel=next, <b>"; rel="last", <c>`:    "",
		`<a>; title="say \"hi\", ok"; rel="alternate next"`: "a",
		`<a; rel=next`: "",
	} {
		testenv.RequireEqual(t, expected, parseLinkHeader([]string{header})["next"])
	}
}

// FuzzReadPage checks that no response causes a panic, or changes the path of the next request.
func FuzzReadPage(f *testing.F) {
	f.Add(`[{"id":1}]`, `</list?page=2&path=/admin>; rel="next"`)
	f.Add(`{"data":[1],"links":{"next":{"href":"?cursor=a"}},"meta":{"total":9}}`, "")
	f.Add(`{"items":[{"id":"a"}],"has_more":true,"next_page":3}`, "<>;rel=prev")
	args := jsontree.MustParse(`{"path":"/list","params":{"page":1}}`)
	f.Fuzz(func(t *testing.T, body, link string) {
		data, _ := jsontree.ParseJSON([]byte(body))
		exchange := Exchange{Args: args, IsRoute: true, Path: "/list", Header: http.Header{"Link": {link}}, Data: data}
		InspectPage(exchange)
		if page, err := ReadPage(exchange, State{}); err == nil && page.NextArgs.IsPresent() {
			testenv.RequireEqual(t, "/list", page.NextArgs.GetMember("path").GetText())
		}
	})
}
