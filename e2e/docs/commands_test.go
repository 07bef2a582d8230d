package docs

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// otherPrograms are those whose lines are not run, with the reason.
var otherPrograms = map[string]string{
	"go":      "it builds or tests this checkout",
	"docker":  "it needs a container engine",
	"kubectl": "it needs a cluster",
	"curl":    "it is not part of Go",
	"export":  "it only sets variables",
	"echo":    "it only feeds the next command",
}

// shellWordPattern is a quoted or bare word, a comment, or what ends a command.
var shellWordPattern = regexp.MustCompile(`#.*|\n|&&|[|;]|(?:'[^']*'|"[^"]*"|\$\([^)]*\)|[^\s'"|;])+`)

var (
	quotedPattern     = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
	assignmentPattern = regexp.MustCompile(`^\w+=`)
)

func splitCommands(script string) (commands [][]string) {
	var words []string
	for _, word := range shellWordPattern.FindAllString(strings.ReplaceAll(script, "\\\n", " ")+"\n", -1) {
		if word[0] == '#' || len(words) == 0 && assignmentPattern.MatchString(word) {
			continue
		}
		switch {
		case !slices.Contains([]string{"\n", "&&", "|", ";"}, word):
			words = append(words, quotedPattern.ReplaceAllString(word, "$1$2"))
		case len(words) > 0:
			commands, words = append(commands, words), nil
		}
	}
	return commands
}

// parseCommands has harbor parse each of its command lines. An invalid LOG_LEVEL then stops it
// before any side effect, with exit status 1, which differs from that of a usage error.
func parseCommands(t *testing.T, b block) {
	f := newFixture(t)
	f.Env = append(f.Env, "LOG_LEVEL=none-such")
	for _, words := range splitCommands(originPattern.ReplaceAllString(b.text, f.host.String())) {
		if len(words) > 2 && strings.Join(words[:3], " ") == "go run ./cmd/harbor" {
			words = append([]string{"harbor"}, words[3:]...)
		}
		if words[0] != "harbor" {
			if otherPrograms[words[0]] == "" {
				t.Errorf("nothing runs %q; add it to otherPrograms with the reason", words[0])
			}
			continue
		}
		if last := words[len(words)-1]; strings.HasSuffix(last, ".js") {
			f.WriteFile(last, "1")
		}
		_, stderr, status := f.RunCommand(words[1:]...)
		if status != 0 && (status != 1 || !strings.Contains(stderr, "LOG_LEVEL")) {
			t.Errorf("%q: exit status %d\n%s", words, status, stderr)
		}
	}
}
