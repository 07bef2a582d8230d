package docs

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

var repository = os.DirFS(harness.GetRepositoryRoot())

type page struct {
	name           string
	blocks         []block
	links, anchors []string
}

// block is a fenced example.
type block struct {
	page, language, text string
	line                 int
}

func (b block) String() string { return fmt.Sprintf("%s:%d", b.page, b.line) }

func readPages(t *testing.T) (pages []page) {
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/guides/*.md"} {
		for _, name := range testenv.MustValue(fs.Glob(repository, pattern)) {
			pages = append(pages, readPage(name))
		}
	}
	if len(pages) == 0 {
		t.Fatal("there are no pages")
	}
	return pages
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)

func readPage(name string) page {
	p := page{name: name}
	source := bytes.ReplaceAll(testenv.MustValue(fs.ReadFile(repository, name)), []byte("\r\n"), []byte("\n"))
	_ = ast.Walk(parser.New().Parse(source), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := node.(type) {
		case *ast.CodeBlock:
			if n.CodeBlockKind == ast.CodeBlockKindFenced {
				line := bytes.Count(source[:n.Value.Segments()[0].Start], []byte("\n"))
				language, _ := n.Language(source)
				p.blocks = append(p.blocks, block{name, language, n.Value.Str(source), line})
			}
		case *ast.Heading:
			words := notInAnchor.ReplaceAllString(strings.ToLower(n.Source()[0].Str(source)), "")
			p.anchors = append(p.anchors, strings.ReplaceAll(words, " ", "-"))
		case *ast.Link:
			p.links = append(p.links, n.Destination.Value(source))
		case *ast.Image:
			p.links = append(p.links, n.Destination.Value(source))
		}
		return ast.WalkContinue, nil
	})
	return p
}

func TestLinksResolve(t *testing.T) {
	for _, p := range readPages(t) {
		for _, link := range p.links {
			u, target := testenv.MustValue(url.Parse(link)), p.name
			if u.IsAbs() {
				continue
			}
			if u.Path != "" {
				target = path.Join(path.Dir(p.name), u.Path)
			}
			if _, err := fs.Stat(repository, target); err != nil {
				t.Errorf("%s links to %s, which does not exist", p.name, link)
			} else if u.Fragment != "" && !slices.Contains(readPage(target).anchors, u.Fragment) {
				t.Errorf("%s links to %s, but there is no such heading", p.name, link)
			}
		}
	}
}
