package search

import (
	"encoding/json/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"harbor/internal/catalog"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

const librarySpec = `
openapi: 3.1.0
info: {title: Library, version: "1", description: Lends printed matter to the public.}
paths:
  /books:
    get: {operationId: books/list, summary: List books}
    post: {operationId: books/add, summary: Add a book}
  /books/popular:
    get:
      operationId: books/popular
      summary: Get the most borrowed titles
      responses: {200: {description: ok, content: {application/json: {schema: {type: array, items: {type: object}}}}}}
  /search/books:
    get:
      operationId: search/books
      parameters: [{name: q, in: query, required: true, schema: {type: string}}]
  /books/{id}:
    parameters: [&id {name: id, in: path, required: true, schema: {type: integer}}]
    get:
      operationId: books/get
      description: Returns one book. It may be on loan.
      responses: {200: {description: ok, content: {application/json: {schema: {properties: {isbn: {type: string}}}}}}}
    patch: {operationId: books/patch, summary: Update a book}
    delete: {operationId: books/withdraw}
  /books/{id}/reviews:
    get: {operationId: reviews/for-book, summary: List a book's reviews, parameters: [*id]}
  /members:
    get: {operationId: members/list, summary: List members}
  /loans:
    post:
      operationId: loans/open
      summary: Lend something out
      requestBody:
        required: true
        content:
          application/json:
            schema:
              required: [member_id, bookId, days]
              properties: {member_id: {type: string}, bookId: {type: integer}, days: {type: integer}}
  /reading-rooms:
    get: {operationId: listReadingRooms, summary: Réservations de salles, description: 閲覧室の一覧}
`

func loadLibraryService(t testing.TB) Scope {
	t.Helper()
	directory := t.TempDir()
	testenv.WriteFiles(t, directory, map[string]string{"spec.yaml": librarySpec})
	scope := loadService(t, "city-library", filepath.Join(directory, "spec.yaml"))
	scope.Service.Skills = []catalog.Skill{{
		ID: "chase-overdue", Title: "Chase overdue loans", Content: "Write a polite reminder first.",
	}}
	scope.Service.Entries = []catalog.Entry{{
		Kind: "branch", Name: "North Quay", Family: "sites", Summary: "Open on Sundays",
	}}
	return scope
}

func listHitNames(hits []Hit) []string {
	all := []string{}
	for _, hit := range hits {
		all = append(all, strings.TrimPrefix(hit.Name, "cityLibrary."))
	}
	return all
}

func newToolScope(service string, names ...string) Scope {
	s := &catalog.Service{Name: service}
	for _, name := range names {
		s.Operations = append(s.Operations, &catalog.Operation{ID: name})
	}
	catalog.NameOperations(s.Operations)
	return Scope{Service: s}
}

func TestBestMatchRanksFirst(t *testing.T) {
	scopes := []Scope{loadLibraryService(t)}
	for query, expected := range map[string]string{
		"list books":                      "books.list",
		"create a book":                   "books.add",
		"edit a book":                     "books.patch",
		"remove a book":                   "books.withdraw",
		"fetch a book":                    "books.get",
		"library delete book":             "books.withdraw",
		"book create":                     "books.add",
		"new books":                       "books.list",
		"new book":                        "books.add",
		"reviewed":                        "reviews.forBook",
		"memb":                            "members.list",
		"memebrs":                         "members.list",
		"revews":                          "reviews.forBook",
		"readingroom":                     "listReadingRooms",
		"RESERVATIONS":                    "listReadingRooms",
		"re\u0301servation":               "listReadingRooms",
		"閲覧室":                             "listReadingRooms",
		"isbn":                            "books.get",
		"polite reminder":                 "chase-overdue",
		"playbook":                        "chase-overdue",
		"sundays":                         "North Quay",
		"sites":                           "North Quay",
		"books/withdraw":                  "books.withdraw",
		" harbor.cityLibrary.books.patch": "books.patch",
		"city-library.books/add":          "books.add",
	} {
		if actual := listHitNames(FindHits(query, 1, scopes)); !slices.Equal(actual, []string{expected}) {
			t.Errorf("%q finds %v, expected %s", query, actual, expected)
		}
	}
}

func TestNoMatchReturnsEmptySlice(t *testing.T) {
	scopes := []Scope{loadLibraryService(t)}
	for _, query := range []string{"", " ", "the of", "xyzzy", "Grumble Wombat", "...", "\xff\x00", "=", "@"} {
		if hits := FindHits(query, 8, scopes); hits == nil || len(hits) > 0 {
			t.Errorf("%q finds %#v", query, hits)
		}
	}
}

func TestLongQueryIsTruncated(t *testing.T) {
	scopes := []Scope{loadLibraryService(t)}
	padding := strings.Repeat("the ", 1<<18)
	actual := listHitNames(FindHits("members "+padding+"reviews", 1, scopes))
	if !slices.Equal(actual, []string{"members.list"}) {
		t.Errorf("actual %v", actual)
	}
	if actual := listHitNames(FindHits(padding+"reviews", 1, scopes)); len(actual) > 0 {
		t.Errorf("actual %v", actual)
	}
}

func TestFieldsAreBoostedInOrder(t *testing.T) {
	scopes := []Scope{{Service: &catalog.Service{
		Name:   "s",
		Skills: []catalog.Skill{{ID: "rest", Content: "zebra"}},
		Entries: []catalog.Entry{
			{Kind: "k", Name: "summary", Summary: "The zebra crossing"},
			{Kind: "k", Name: "tags", Tags: []string{"zebra"}},
			{Kind: "k", Name: "family", Family: "zebra-herd"},
			{Kind: "k", Name: "zebra-name"},
		},
	}}}
	expected := []string{"zebra-name", "family", "tags", "summary", "rest"}
	if diff := cmp.Diff(expected, listHitNames(FindHits("zebra", 8, scopes))); diff != "" {
		t.Error(diff)
	}
}

func TestExactNameOutranksExactFamily(t *testing.T) {
	scopes := []Scope{
		newToolScope("bank", "ledger_ledger", "ledger"), newToolScope("ledger", "fee", "Fee"),
		newToolScope("other", "ledger_fee"),
	}
	for query, expected := range map[string][]string{
		"ledger":     {"bank.ledger", "ledger.fee", "ledger.Fee", "bank.ledger_ledger"},
		"ledger.fee": {"ledger.fee", "ledger.Fee", "other.ledger_fee"},
		"ledger.Fee": {"ledger.Fee", "ledger.fee", "other.ledger_fee"},
	} {
		if diff := cmp.Diff(expected, listHitNames(FindHits(query, len(expected), scopes))); diff != "" {
			t.Errorf("%q: %s", query, diff)
		}
	}
}

func TestProducersRankAfterTheirHit(t *testing.T) {
	scopes := []Scope{loadLibraryService(t)}
	for query, expected := range map[string][]string{
		"book reviews":                     {"reviews.forBook", "books.list"},
		"reviews of the book Moby Dick":    {"reviews.forBook", "search.books"},
		"reviews of the most popular book": {"reviews.forBook", "books.popular"},
		"lend something":                   {"loans.open", "members.list", "books.list"},
	} {
		hits := FindHits(query, len(expected), scopes)
		position := slices.Index(listHitNames(hits), expected[0])
		if position < 0 {
			t.Fatalf("%q finds %v", query, listHitNames(hits))
		}
		dependencies := strings.ReplaceAll(strings.Join(hits[position].Needs, " "), "cityLibrary.", "")
		if dependencies != strings.Join(expected[1:], " ") {
			t.Errorf("%q: needs are %s, expected %v", query, dependencies, expected[1:])
		}
		actual := listHitNames(hits)
		if !slices.Equal(slices.Sorted(slices.Values(actual)), slices.Sorted(slices.Values(expected))) {
			t.Errorf("%q finds %v, expected %v", query, actual, expected)
		}
	}
}

func TestProperNameAfterByMatchesUsers(t *testing.T) {
	scopes := []Scope{loadLibraryService(t)}
	for query, expected := range map[string]bool{"books borrowed by Acme": true, "Show Acme's books": true,
		"books about Acme": false} {
		if actual := listHitNames(FindHits(query, 3, scopes)); slices.Contains(actual, "members.list") != expected {
			t.Errorf("%q finds %v", query, actual)
		}
	}
}

func TestToolHitListsItsProducers(t *testing.T) {
	scope := newToolScope("tracker", "archive_project", "list_projects", "list_labels")
	input := jsontree.MustParse(`{"type":"object","required":["project_id"],
		"properties":{"project_id":{"type":"string"}}}`)
	archive := scope.Service.Operations[0]
	archive.Write, archive.BodyRequired = true, true
	archive.Bodies = []catalog.Media{{Type: "application/json", Schema: input}}
	hits := FindHits("archive", 8, []Scope{scope})
	expected := []string{"tracker.archive_project", "tracker.list_projects"}
	if !slices.Equal(listHitNames(hits), expected) || !slices.Equal(hits[0].Needs, expected[1:]) {
		t.Errorf("actual %+v", hits)
	}
}

func TestHitEncodesDocumentedFields(t *testing.T) {
	scopes := []Scope{loadLibraryService(t)}
	for query, expected := range map[string]map[string]any{
		"books.get": {
			"id": "cityLibrary.books.get", "kind": "op", "name": "cityLibrary.books.get", "family": "city-library",
			"summary": "Returns one book.", "tags": []any{}, "route": "GET /books/{id}",
			"needs": []any{"cityLibrary.books.list"},
		},
		"chase-overdue": {
			"id": "city-library/chase-overdue", "kind": "playbook", "name": "chase-overdue", "family": "city-library",
			"summary": "Chase overdue loans", "tags": []any{},
		},
		"north quay": {
			"id": "city-library/branch/North Quay", "kind": "branch", "name": "North Quay", "family": "sites",
			"summary": "Open on Sundays", "tags": []any{},
		},
	} {
		text, err := json.Marshal(FindHits(query, 1, scopes)[0])
		var actual map[string]any
		if err != nil || json.Unmarshal(text, &actual) != nil {
			t.Fatal(err, string(text))
		}
		for _, key := range []string{"signature", "example", "score"} {
			if value, ok := actual[key]; !ok || value == "" && actual["kind"] != "branch" {
				t.Errorf("%q: no %s in %s", query, key, text)
			}
			delete(actual, key)
		}
		if diff := cmp.Diff(expected, actual); diff != "" {
			t.Errorf("%q: %s", query, diff)
		}
	}
}

func TestRankServicesMatchesHitsAndDescriptions(t *testing.T) {
	scopes := []Scope{
		newToolScope("shelves", "count_book_ends"), loadLibraryService(t), newToolScope("weather", "forecast"),
	}
	actual := RankServices("add a book", scopes)
	if len(actual) != 2 || actual[0].Service != "city-library" || len(actual[0].Matches) != 3 ||
		actual[0].Matches[0].Name != "cityLibrary.books.add" {
		t.Errorf("actual %+v", actual)
	}
	actual = RankServices("printed matter", scopes)
	if len(actual) != 1 || actual[0].Service != "city-library" || len(actual[0].Matches) != 0 {
		t.Errorf("by description: actual %+v", actual)
	}
}

func TestHiddenOperationsNeverAppear(t *testing.T) {
	scope := loadLibraryService(t)
	ops := scope.Service.Operations
	words := strings.Fields("list get add remove books book reviews members lend popular " +
		"Moby cityLibrary books.list memebrs")
	rapid.Check(t, func(t *rapid.T) {
		hidden := rapid.SliceOf(rapid.SampledFrom(ops)).Draw(t, "hidden")
		query := strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 1, 4).Draw(t, "query"), " ")
		scopes := []Scope{{scope.Service, func(op *catalog.Operation) bool { return slices.Contains(hidden, op) }}}
		hits := FindHits(query, 8, scopes)
		for _, service := range RankServices(query, scopes) {
			hits = append(hits, service.Matches...)
		}
		for _, hit := range hits {
			for _, op := range hidden {
				if name := "cityLibrary." + op.Name; hit.Name == name || slices.Contains(hit.Needs, name) {
					t.Fatalf("%s is hidden, but appears in %+v", name, hit)
				}
			}
		}
	})
}

func TestConcurrentSearchesAgree(t *testing.T) {
	expected := FindHits("lend a book", 8, []Scope{loadLibraryService(t)})
	scopes := []Scope{loadLibraryService(t)}
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if diff := cmp.Diff(expected, FindHits("lend a book", 8, scopes)); diff != "" {
				t.Error(diff)
			}
		})
	}
	group.Wait()
}

func FuzzFind(f *testing.F) {
	scopes := []Scope{loadLibraryService(f)}
	for _, seed := range []string{
		"list books", `"Moby Dick", then delete it.`, "cityLibrary", "a.b/c", "\u0301A\xffé",
		strings.Repeat("book x", 20),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, query string) {
		// The text is indexed as well as queried.
		own := Scope{Service: &catalog.Service{
			Name: "own", Entries: []catalog.Entry{{Kind: "k", Name: "n", Summary: query}},
		}}
		hits := FindHits(query, 8, append(scopes[:1:1], own))
		seen := map[string]bool{}
		for i, hit := range hits {
			if seen[hit.ID] || !(hit.Score >= 0) || i > 0 && hit.Score > hits[i-1].Score {
				t.Fatalf("hit %d of %+v repeats or is out of order", i, hits)
			}
			seen[hit.ID] = true
		}
	})
}
