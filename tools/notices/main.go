// Command notices prints THIRD_PARTY_NOTICES.txt: the licences and notices of
// all that a release of harbor holds, on any system.
//
//	go run ./tools/notices > THIRD_PARTY_NOTICES.txt
package main

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

const preface = `Third-party notices for Harbor

These are the licences and notices of all that the harbor program holds, on any
of its systems. Each Go module is used unchanged, and
"go mod download MODULE@VERSION" gets its source. A text that several share is
given once. "go run ./tools/notices" writes this file.
`

// embedded has the texts of the components that are not modules: the Go runtime, and the parts of
// the JavaScript engine's WebAssembly build. Review them when either changes.
//
//go:embed embedded
var embedded embed.FS

// notice is a text, and the component whose licence or notice it is.
type notice struct{ component, text string }

func main() {
	text, err := generateNotices()
	if err != nil {
		fmt.Fprintln(os.Stderr, "notices:", err)
		os.Exit(1)
	}
	fmt.Print(text)
}

func generateNotices() (string, error) {
	var all []notice
	files, _ := fs.Glob(embedded, "embedded/*.txt") // the pattern is valid
	for _, file := range files {
		text, err := embedded.ReadFile(file)
		if err != nil {
			return "", err
		}
		all = append(all, notice{strings.TrimSuffix(strings.TrimPrefix(file, "embedded/"), ".txt"), string(text)})
	}
	linked, err := collectModuleNotices()
	return formatNotices(append(all, linked...)), err
}

func formatNotices(all []notice) string {
	var texts []string
	owners := map[string][]string{}
	for _, n := range all {
		text := strings.Trim(strings.ReplaceAll(n.text, "\r\n", "\n"), "\n")
		if owners[text] == nil {
			texts = append(texts, text)
		}
		owners[text] = append(owners[text], n.component)
	}
	var out strings.Builder
	out.WriteString(preface)
	rule := strings.Repeat("=", 80)
	for _, text := range texts {
		fmt.Fprintf(&out, "\n%s\n%s\n%[1]s\n\n%[3]s\n", rule, strings.Join(owners[text], "\n"), text)
	}
	return out.String()
}
