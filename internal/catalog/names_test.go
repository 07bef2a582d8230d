package catalog_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"harbor/internal/catalog"
)

// newService names operations given as "METHOD /path id", or tools given as "  name".
func newService(rows ...string) *catalog.Service {
	s := &catalog.Service{}
	for _, row := range rows {
		cells := strings.SplitN(row+" ", " ", 3)
		s.Operations = append(s.Operations,
			&catalog.Operation{Method: cells[0], Path: cells[1], ID: strings.TrimSpace(cells[2])})
	}
	catalog.NameOperations(s.Operations)
	return s
}

func listNames(s *catalog.Service) (all []string) {
	for _, op := range s.Operations {
		all = append(all, op.Name)
	}
	return all
}

func TestToIdentifierCamelCasesInvalidNames(t *testing.T) {
	for name, expected := range map[string]string{
		"my-api": "myApi", "GetPet": "GetPet", "get_pet": "get_pet", "List all pets": "listAllPets",
		"DNS-records":  "dnsRecords",
		"get-userByID": "getUserByID", "2fa": "_2fa", "créer-élève": "créerÉlève", "--": "_", "": "_",
		"$filter": "$filter",
	} {
		if actual := catalog.ToIdentifier(name); actual != expected {
			t.Errorf("ToIdentifier(%q) = %q, expected %q", name, actual, expected)
		}
	}
}

func TestNameOperationsResolvesConflicts(t *testing.T) {
	for title, c := range map[string]struct{ rows, expected []string }{
		"slashes": {
			[]string{"GET /a repos/list-for-org", "GET /b chat.post"}, []string{"repos.listForOrg", "chat.post"},
		},
		"no id": {
			[]string{"GET /pets/{petId}", "POST /pets", "GET /"}, []string{"getPetsByPetId", "postPets", "get"},
		},
		"same id":      {[]string{"GET /a list", "GET /b list"}, []string{"list_getA", "list_getB"}},
		"case only":    {[]string{"GET /a getPet", "GET /b GetPet"}, []string{"getPet", "GetPet"}},
		"written wins": {[]string{"GET /a get-pet", "GET /b getPet"}, []string{"getPet_getA", "getPet"}},
		"reserved": {
			[]string{"GET /a then", "GET /b x/constructor", "GET /c __proto__"},
			[]string{"then_", "x.constructor_", "__proto___"},
		},
		"prefix of another": {[]string{"GET /a repos", "GET /b repos/get"}, []string{"repos", "repos.get"}},
		"tools":             {[]string{"  list-issues", "  a/b", "  then"}, []string{"list-issues", "a/b", "then_"}},
	} {
		if actual := listNames(newService(c.rows...)); !slices.Equal(actual, c.expected) {
			t.Errorf("%s: actual %q, expected %q", title, actual, c.expected)
		}
	}
}

func TestGetOperationAcceptsAliases(t *testing.T) {
	s := newService("GET /0 pull-requests/list-all", "GET /1 pull-requests", "GET /2 x/get-pet", "GET /3 x/getPet",
		"GET /4 twice", "GET /5 twice", "  list-issues", "GET /7 then", "  a-b", "  a b")
	for name, expected := range map[string]int{
		"pullRequests.listAll": 0, "pull-requests/list-all": 0, "pull-requests.listAll": 0, "pullRequests.list-all": 0,
		"pullRequests": 1, "x.get-pet": 2, "x.getPet": 3, "x/getPet": 3, "list-issues": 6, "listIssues": 6, "then": 7,
		"a-b":   8,
		"twice": -1, "aB": -1, "list_issues": -1, "list issues": -1, "x": -1, "": -1,
	} {
		if actual := slices.Index(s.Operations, s.GetOperation(name)); actual != expected {
			t.Errorf("GetOperation(%q) has index %d, expected %d", name, actual, expected)
		}
	}
	for prefix, expected := range map[string][]string{
		"pull-requests": {"listAll"}, "pullRequests": {"listAll"}, "x.getPet": nil, "y": nil,
	} {
		if actual := s.GetNamespace(prefix); !slices.Equal(actual, expected) {
			t.Errorf("GetNamespace(%q) = %q, expected %q", prefix, actual, expected)
		}
	}
	if top := s.GetNamespace(""); !slices.IsSorted(top) || len(top) != 8 {
		t.Errorf("the root namespace is %q", top)
	}
}

func TestNamesAreUniqueAndIgnoreOrder(t *testing.T) {
	row := rapid.Custom(func(t *rapid.T) string {
		return fmt.Sprintf("%s %s %s", rapid.SampledFrom([]string{"GET", "PUT"}).Draw(t, "method"),
			rapid.SampledFrom([]string{"/a", "/a/", "/A", "/a#b", "/a/b", "/{a}"}).Draw(t, "path"),
			rapid.SampledFrom([]string{
				"", "/", "x", "X", "x-y", "xY", "x/y", "x.y", "getA", "x_getA", "then", "then_",
			}).Draw(t, "id"))
	})
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfDistinct(row, rapid.ID).Draw(t, "rows")
		shuffled := rapid.Permutation(rows).Draw(t, "shuffled")
		first, second := newService(rows...), newService(append(shuffled, "POST /new unrelated")...)
		for i, op := range first.Operations {
			if first.GetOperation(op.Name) != op {
				t.Fatalf("%q is shared: %q", op.Name, listNames(first))
			}
			if again := second.Operations[slices.Index(shuffled, rows[i])].Name; again != op.Name {
				t.Fatalf("%s was %q, and is now %q", rows[i], op.Name, again)
			}
		}
	})
}

func TestThirdDuplicateIDKeepsOtherNames(t *testing.T) {
	before := listNames(newService("GET /b list", "GET /c list"))
	if after := listNames(newService("GET /a list", "GET /b list", "GET /c list")); !slices.Equal(after[1:], before) {
		t.Errorf("%q became %q", before, after[1:])
	}
}

func TestDuplicateToolsGetDistinctNames(t *testing.T) {
	if actual := listNames(newService("  x", "  x")); actual[0] == actual[1] {
		t.Errorf("actual %q, expected distinct names", actual)
	}
}

func TestSummarizeDescriptionReturnsFirstSentence(t *testing.T) {
	for description, expected := range map[string]string{
		"Lists pets. Needs a token.":              "Lists pets.",
		"# Pets\r\n\r\nLists\r\npets\r\n\r\nMore": "Lists pets",
		"Takes v1.2, e.g. this. Not that.":        "Takes v1.2, e.g. this.",
		"## Only a heading":                       "Only a heading",
		strings.Repeat("é", 500):                  strings.Repeat("é", 98) + "…",
		"":                                        "",
	} {
		if actual := catalog.SummarizeDescription(description); actual != expected {
			t.Errorf("SummarizeDescription(%.30q) = %q, expected %q", description, actual, expected)
		}
	}
}
