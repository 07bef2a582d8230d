package console

import (
	"bytes"
	"html/template"
	"regexp"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer/html"
	"github.com/yuin/goldmark/v2/util"
)

// renderMarkdown renders source as HTML. Raw HTML is escaped. Images, and links other than HTTP, HTTPS or mailto,
// are replaced with their text.
func renderMarkdown(source string) (template.HTML, error) {
	text := []byte(source)
	document := newMarkdownParser().Parse(text)
	removeUnsafeLinks(document, text)
	renderer := html.New(html.WithExtensions(
		// The default way to align a column is an inline style.
		extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
		extension.NewStrikethroughHTMLRenderer(),
	))
	var out bytes.Buffer
	err := renderer.Render(&out, text, document)
	return template.HTML(out.String()), err
}

// newMarkdownParser returns a parser of CommonMark without its HTML, and with tables and strikethrough.
func newMarkdownParser() parser.Parser {
	return parser.New(
		parser.WithDefaultParsers(false),
		parser.WithBlockParsers(prioritizeInOrder(
			parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), parser.NewListParser(),
			parser.NewListItemParser(), parser.NewCodeBlockParser(), parser.NewATXHeadingParser(),
			parser.NewFencedCodeBlockParser(), parser.NewBlockquoteParser(), parser.NewParagraphParser(),
		)...),
		parser.WithInlineParsers(prioritizeInOrder(
			parser.NewCodeSpanParser(), parser.NewLinkParser(), parser.NewAutoLinkParser(), parser.NewEmphasisParser(),
		)...),
		parser.WithParagraphTransformers(
			prioritizeInOrder[parser.ParagraphTransformer](parser.LinkReferenceParagraphTransformer)...),
		parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser()),
	)
}

// prioritizeInOrder numbers values in steps of 100, the scale that goldmark's extensions assume.
func prioritizeInOrder[T any](values ...T) []util.PrioritizedValue[T] {
	prioritized := make([]util.PrioritizedValue[T], len(values))
	for i, value := range values {
		prioritized[i] = util.Prioritized(value, 100*(i+1))
	}
	return prioritized
}

var allowedLink = regexp.MustCompile(`^(?i:https?://|mailto:)`)

func removeUnsafeLinks(parent ast.Node, source []byte) {
	for node := parent.FirstChild(); node != nil; {
		next := node.NextSibling()
		removeUnsafeLinks(node, source)
		keep := true
		switch node := node.(type) {
		case *ast.Image:
			keep = false
		case *ast.Link:
			keep = allowedLink.MatchString(node.Destination.Value(source))
		case *ast.AutoLink:
			if keep = allowedLink.MatchString(node.Destination.Value(source)); !keep {
				node.AppendChild(ast.NewText(node.Label))
			}
		}
		if !keep {
			for node.HasChildren() {
				parent.InsertBefore(node, node.FirstChild())
			}
			parent.RemoveChild(node)
		}
		node = next
	}
}
