package search

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

// maxWordBytes keeps hashes and encoded data out of the vocabulary.
const maxWordBytes = 48

// splitWords yields the words of prose or an identifier as written, each with its
// offset. "listHTTPHeaders" and "list_http_headers" both have three. In scripts
// that use no spaces, each character is a word.
func splitWords(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		start, last := -1, ' '
		flush := func(end int) bool {
			from := start
			start = -1
			return from < 0 || end-from > maxWordBytes || yield(from, text[from:end])
		}
		for offset, r := range text {
			inWord := unicode.IsLetter(r) || unicode.IsDigit(r) || r >= utf8.RuneSelf && unicode.IsMark(r)
			if (!inWord || startsWord(last, r, text[offset:])) && !flush(offset) {
				return
			}
			if inWord && start < 0 {
				start = offset
			}
			last = r
		}
		flush(len(text))
	}
}

// startsWord reports whether r, the first rune of rest, begins a word although it follows last directly.
func startsWord(last, r rune, rest string) bool {
	switch {
	case isUnspacedScript(last) || isUnspacedScript(r):
		return !unicode.IsMark(r)
	case !unicode.IsUpper(r):
		return false
	case !unicode.IsUpper(last):
		return true
	}
	// Within capitals, the last one begins the next word, but "URLs" is one word.
	isLower := func(i int) bool { return i < len(rest) && 'a' <= rest[i] && rest[i] <= 'z' }
	return isLower(1) && (rest[1] != 's' || isLower(2))
}

func isUnspacedScript(r rune) bool {
	return r >= 0x3000 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
}

// normalizeWord returns word in lower case and without accents.
func normalizeWord(word string) string {
	return strings.Map(func(r rune) rune {
		if 0x300 <= r && r <= 0x36f {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(word))
}

// foldPlural returns the key that a normalized word shares with its plural. It need not
// be a word: "cache" and "caches" are both "cach", as "branch" and "branches" must match.
func foldPlural(word string) string {
	if isPlural(word) {
		word = word[:len(word)-1]
	}
	base, ok := strings.CutSuffix(word, "e")
	switch {
	case !ok || len(base) < 3:
		return word
	case strings.HasSuffix(base, "i"):
		return base[:len(base)-1] + "y"
	case strings.HasSuffix(base, "ss"), strings.HasSuffix(base, "us"), strings.HasSuffix(base, "x"),
		strings.HasSuffix(base, "ch"), strings.HasSuffix(base, "sh"):
		return base
	}
	return word
}

func isPlural(word string) bool {
	return len(word) > 2 && word[len(word)-1] == 's' && !strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "us")
}

// stemWord returns the Snowball stem of a normalized word: "deploy" for "deployment".
func stemWord(word string) string {
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}

// listNormalizedWords returns the normalized words of text.
func listNormalizedWords(text string) []string {
	var words []string
	for _, word := range splitWords(text) {
		words = append(words, normalizeWord(word))
	}
	return words
}
