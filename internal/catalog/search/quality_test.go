package search

import (
	"bytes"
	"encoding/json/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"harbor/internal/catalog"
	"harbor/internal/testenv"
	"harbor/internal/upstream/openapi/spec"
)

// labelledQuery is a query with the labels, as getLabel returns them, of its relevant hits.
type labelledQuery struct {
	Query    string   `json:"query"`
	Relevant []string `json:"relevant"`
	Group    string   `json:"group"`
	scopes   []Scope
	getLabel func(Hit) string
}

func (q labelledQuery) findLabels(limit int) []string {
	var labels []string
	for _, hit := range FindHits(q.Query, limit, q.scopes) {
		labels = append(labels, q.getLabel(hit))
	}
	return labels
}

// newRecallMetric measures the fraction of the relevant labels that is in the first k hits.
func newRecallMetric(k int) func(labelledQuery) float64 {
	return func(q labelledQuery) float64 {
		hits, found := q.findLabels(k), 0
		for _, label := range q.Relevant {
			if slices.Contains(hits, label) {
				found++
			}
		}
		return float64(found) / float64(len(q.Relevant))
	}
}

// newSuccessMetric measures 1 if any relevant label is in the first k hits, and otherwise 0.
func newSuccessMetric(k int) func(labelledQuery) float64 {
	return func(q labelledQuery) float64 { return min(1, newRecallMetric(k)(q)*float64(len(q.Relevant))) }
}

// averageOddAndEven returns a metric's mean over the odd rows, counting from 1, and over the even rows.
func averageOddAndEven(queries []labelledQuery, metric func(labelledQuery) float64) (odd, even float64) {
	var sums [2]float64
	for i, q := range queries {
		sums[i%2] += metric(q)
	}
	return sums[0] / float64((len(queries)+1)/2), sums[1] / float64(len(queries)/2)
}

// checkMetric fails if the mean of metric is under minimum, which is just under the figure in docs/search.md.
func checkMetric(t *testing.T, name string, queries []labelledQuery, metric func(labelledQuery) float64,
	minimum float64) {
	t.Helper()
	odd, even := averageOddAndEven(queries, metric)
	t.Logf("%s over %d queries: %.3f (odd rows %.3f, even rows %.3f)", name, len(queries), (odd+even)/2, odd, even)
	if (odd+even)/2 < minimum {
		t.Errorf("%s: actual %.3f, expected at least %.3f", name, (odd+even)/2, minimum)
	}
}

func loadService(t testing.TB, name, path string) Scope {
	t.Helper()
	loaded, err := spec.ReadFile(path)
	testenv.RequireNoError(t, err)
	return Scope{Service: &catalog.Service{
		Name: name, Description: loaded.Description, Operations: loaded.Operations, Document: loaded.Document,
	}}
}

// loadRealServices loads specs, each under the first word of its path.
func loadRealServices(t testing.TB, files ...string) []Scope {
	t.Helper()
	var scopes []Scope
	for _, file := range files {
		name := file[:strings.IndexAny(file, "./")]
		scopes = append(scopes, loadService(t, name, filepath.Join(testenv.GetSpecsDirectory(t), file)))
	}
	return scopes
}

func readFile(t testing.TB, path ...string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	testenv.RequireNoError(t, err)
	return text
}

// readRouteQueries reads a file of queries whose labels are routes.
func readRouteQueries(t testing.TB, directory string, scopes func(group string) []Scope) []labelledQuery {
	var queries []labelledQuery
	for line := range bytes.Lines(readFile(t, directory, "queries.jsonl")) {
		q := labelledQuery{getLabel: func(hit Hit) string { return hit.Route }}
		testenv.RequireNoError(t, json.Unmarshal(line, &q))
		q.scopes = scopes(q.Group)
		queries = append(queries, q)
	}
	return queries
}

func loadTMDBQueries(t testing.TB) []labelledQuery {
	directory := filepath.Join(testenv.GetDataDirectory(t), "retrieval", "tmdb")
	scopes := []Scope{loadService(t, "tmdb", filepath.Join(directory, "spec.json"))}
	return readRouteQueries(t, directory, func(string) []Scope { return scopes })
}

func loadSOCBenchQueries(t testing.TB) []labelledQuery {
	archive, directory := filepath.Join(testenv.GetDataDirectory(t), "retrieval", "socbench-d.tar.xz"), t.TempDir()
	out, err := exec.Command(testenv.FindProgram(t, "tar"), "-xf", archive, "-C", directory).CombinedOutput()
	if err != nil {
		t.Fatalf("unpacking %s: %v: %s", archive, err, out)
	}
	directory = filepath.Join(directory, "socbench-d")
	groups := map[string][]Scope{}
	return readRouteQueries(t, directory, func(group string) []Scope {
		if groups[group] == nil {
			files, _ := filepath.Glob(filepath.Join(directory, "specs", group, "*.json"))
			for _, file := range files {
				// The file's name describes the API, so the service is named by its number alone.
				groups[group] = append(groups[group], loadService(t, "api"+filepath.Base(file)[:2], file))
			}
		}
		return groups[group]
	})
}

// readShortQueries reads a file in testdata, whose labels are operation ids.
func readShortQueries(t testing.TB, file string, scopes []Scope) []labelledQuery {
	var queries []labelledQuery
	for line := range strings.Lines(string(readFile(t, "testdata", file))) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		columns := strings.Split(strings.TrimSpace(line), "\t")
		q := labelledQuery{Query: columns[0], scopes: scopes, getLabel: func(hit Hit) string { return hit.Name }}
		scopeIndex := slices.IndexFunc(scopes, func(s Scope) bool { return s.Service.Name == columns[1] })
		service := scopes[scopeIndex].Service
		for id := range strings.FieldsSeq(columns[2]) {
			if op := service.GetOperation(id); op != nil {
				q.Relevant = append(q.Relevant, service.Name+"."+op.Name)
			} else {
				t.Errorf("%s: %s has no operation %s", file, service.Name, id)
			}
		}
		queries = append(queries, q)
	}
	return queries
}

func loadEverydayQueries(t testing.TB) []labelledQuery {
	return readShortQueries(t, "everyday.tsv",
		loadRealServices(t, "github.json", "stripe.yaml", "kubernetes.json", "slack.json"))
}

func TestRecallOnTMDB(t *testing.T) {
	queries := loadTMDBQueries(t)
	checkMetric(t, "recall@5", queries, newRecallMetric(5), 0.77)
	checkMetric(t, "recall@10", queries, newRecallMetric(10), 0.865)
}

func TestRecallOnSOCBench(t *testing.T) {
	queries := loadSOCBenchQueries(t)
	checkMetric(t, "recall@5", queries, newRecallMetric(5), 0.76)
	checkMetric(t, "recall@10", queries, newRecallMetric(10), 0.92)
}

func TestEverydayQueries(t *testing.T) {
	queries := loadEverydayQueries(t)
	checkMetric(t, "success@1", queries, newSuccessMetric(1), 0.885)
	checkMetric(t, "success@5", queries, newSuccessMetric(5), 0.95)

	for _, nonsense := range []string{
		"xyzzy plugh", "asdfghjkl", "qwerty uiop", "zzzz", "purple elephant banana", "Frobnicate The Wombat",
		"flibbertigibbet", "?!",
	} {
		if hits := FindHits(nonsense, 8, queries[0].scopes); len(hits) > 0 {
			t.Errorf("%q finds %s", nonsense, hits[0].Name)
		}
	}
}

func TestQueriesOnOtherAPIs(t *testing.T) {
	queries := readShortQueries(t, "unseen.tsv",
		loadRealServices(t, "box.json", "discord.json", "twilio.yaml", "digitalocean/DigitalOcean-public.v2.yaml"))
	checkMetric(t, "success@1", queries, newSuccessMetric(1), 0.87)
	checkMetric(t, "success@5", queries, newSuccessMetric(5), 0.91)
}
