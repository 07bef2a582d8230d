package console

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

func TestMarkdown(t *testing.T) {
	for source, expected := range map[string]string{
		"Returns Array<string>":              "<p>Returns Array&lt;string&gt;</p>",
		"<script>alert(1)</script>":          "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>",
		"![a *chart*](https://x.test/a.png)": "<p>a <em>chart</em></p>",
		"[go](javascript:alert(1))":          "<p>go</p>",
		"[go](/console/signout)":             "<p>go</p>",
		"<javascript:alert(1)>":              "<p>javascript:alert(1)</p>",
		"[docs](https://x.test/?a=1&b=2)":    `<p><a href="https://x.test/?a=1&amp;b=2">docs</a></p>`,
	} {
		if actual, err := renderMarkdown(source); err != nil || strings.TrimSpace(string(actual)) != expected {
			t.Errorf("%s: actual %s, %v", source, actual, err)
		}
	}
}

func FuzzMarkdownIsInert(f *testing.F) {
	for _, seed := range []string{
		"<img src=x onerror=alert(1)>", "[a](java&#115;cript:x)", "[a][r]\n\n[r]: data:text/html,x",
		"[![a](http://x.test/i)](vbscript:x)",
		"| a |\n|--:|\n| <b> |", "```js\" onclick=\"x\n<i>\n```", "<a@x.test> <x:a&lt;b>",
		"[a](http://x.test 'b\" style=\"c')",
	} {
		f.Add(seed)
	}
	tags := strings.Fields("p h1 h2 h3 h4 h5 h6 em strong del code pre a ul ol li hr br " +
		"blockquote table thead tbody tr th td")
	f.Fuzz(func(t *testing.T, source string) {
		rendered, err := renderMarkdown(source)
		if err != nil {
			t.Fatal(err)
		}
		for tokens := html.NewTokenizer(strings.NewReader(string(rendered))); tokens.Next() != html.ErrorToken; {
			token := tokens.Token()
			if token.Type != html.TextToken && !slices.Contains(tags, token.Data) {
				t.Fatalf("%q gives the element %s", source, token)
			}
			for _, attr := range token.Attr {
				scheme, _, _ := strings.Cut(strings.ToLower(attr.Val), ":")
				safeLink := attr.Key == "href" && slices.Contains([]string{"http", "https", "mailto"}, scheme)
				if !safeLink && !slices.Contains([]string{"title", "class", "align", "start"}, attr.Key) {
					t.Fatalf("%q gives %s", source, token)
				}
			}
		}
	})
}
