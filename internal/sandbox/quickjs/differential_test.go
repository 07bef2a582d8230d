package quickjs_test

import (
	"bytes"
	"cmp"
	"encoding/json/v2"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"harbor/internal/testenv"
)

const differentialDirectory = "testdata/differential/"

// grammar maps a symbol to its productions. grammar.txt describes the format.
type grammar map[string]*productions

type productions struct {
	all []string
	// baseCount is how many of the first productions end the recursion.
	baseCount int
}

var (
	grammarHeading   = regexp.MustCompile(`^== (\w+)$`)
	grammarReference = regexp.MustCompile(`@[a-zA-Z]+`)
)

func readDifferentialFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(differentialDirectory + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func parseGrammar(t *testing.T, text string) grammar {
	t.Helper()
	g := grammar{}
	var current *productions
	for line := range strings.SplitSeq(text, "\n") {
		if heading := grammarHeading.FindStringSubmatch(line); heading != nil {
			current = &productions{}
			g[heading[1]] = current
		} else if line == "--" {
			current.baseCount = len(current.all)
		} else if line != "" && !strings.HasPrefix(line, "#") {
			current.all = append(current.all, strings.Split(line, " | ")...)
		}
	}
	for _, p := range g {
		for _, reference := range grammarReference.FindAllString(strings.Join(p.all, " "), -1) {
			if g[reference[1:]] == nil {
				t.Fatalf("grammar.txt does not define %s", reference)
			}
		}
	}
	return g
}

// expandSymbol returns a random derivation of symbol, with at most depth recursive productions on any path.
func (g grammar) expandSymbol(random *rand.Rand, symbol string, depth int) string {
	p := g[symbol]
	candidates := p.all
	if p.baseCount > 0 {
		if depth <= 0 {
			candidates = p.all[:p.baseCount]
		}
		depth -= 1 + random.IntN(2)
	}
	production := candidates[random.IntN(len(candidates))]
	return grammarReference.ReplaceAllStringFunc(production, func(reference string) string {
		return g.expandSymbol(random, reference[1:], depth)
	})
}

func getIntegerVariable(t *testing.T, name string, fallback int) int {
	t.Helper()
	number, err := strconv.Atoi(cmp.Or(os.Getenv(name), strconv.Itoa(fallback)))
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return number
}

// runInNode returns the result of each script, from one Node.js process.
func runInNode(t *testing.T, node string, scripts []string) []string {
	t.Helper()
	input, err := json.Marshal(scripts)
	if err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), node, differentialDirectory+"run.cjs")
	command.Env = append(os.Environ(), "TZ=UTC", "LC_ALL=en_US.UTF-8")
	command.Stdin, command.Stderr = bytes.NewReader(input), os.Stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("running Node.js: %v", err)
	}
	var results []string
	if err := json.Unmarshal(output, &results); err != nil || len(results) != len(scripts) {
		t.Fatalf("Node.js returned %d results for %d scripts: %v", len(results), len(scripts), err)
	}
	return results
}

// TestGeneratedScriptsMatchNode requires of each script Node's result or an error that says "not supported".
// HARBOR_TEST_DIFFERENTIAL_SEED and HARBOR_TEST_DIFFERENTIAL_COUNT select other scripts.
func TestGeneratedScriptsMatchNode(t *testing.T) {
	const maxDepth, maxReportedCount, maxUnsupportedPercent = 4, 100, 5
	node := testenv.FindNode(t)
	seed := getIntegerVariable(t, "HARBOR_TEST_DIFFERENTIAL_SEED", 1)
	g := parseGrammar(t, readDifferentialFile(t, "grammar.txt"))
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	scripts := make([]string, getIntegerVariable(t, "HARBOR_TEST_DIFFERENTIAL_COUNT", 10000))
	for i := range scripts {
		scripts[i] = g.expandSymbol(random, "script", 1+i%maxDepth)
	}
	// The shortest scripts are the most useful to report.
	slices.SortFunc(scripts, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	scripts = slices.Compact(scripts)

	prelude := "(kit) => kit.defineGlobal('describeResult', " + readDifferentialFile(t, "describe.js") + ")"
	var equalCount, thrownCount, unsupportedCount, differentCount int
	for i, expected := range runInNode(t, node, scripts) {
		job := newJob("return describeResult(async () => { " + scripts[i] + " })")
		job.Prelude = prelude
		output, err := runJob(t, job)
		actual := output.Result.Head
		if err != nil {
			actual = "failed: " + err.Error()
		}
		switch {
		case actual == expected:
			equalCount++
			if strings.HasPrefix(actual, "threw ") {
				thrownCount++
			}
		case strings.Contains(actual, "not supported"):
			unsupportedCount++
		default:
			if differentCount++; differentCount <= maxReportedCount {
				t.Errorf("%s\n  actual %.300s\nexpected %.300s", scripts[i], actual, expected)
			}
		}
	}
	t.Logf("seed %d: %d scripts, %d equal (%d by throwing the same error type), %d not supported, %d different",
		seed, len(scripts), equalCount, thrownCount, unsupportedCount, differentCount)
	if unsupportedCount*100 > len(scripts)*maxUnsupportedPercent {
		t.Errorf("%d scripts are not supported; expected at most %d%%", unsupportedCount, maxUnsupportedPercent)
	}
}
