package search

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A query is truncated at these limits.
const (
	maxQueryBytes = 4 << 10
	maxQueryWords = 96
)

// queryWord is one word of a query.
type queryWord struct {
	wordForm
	lexeme
	key string
	// phrases are the keys of this word joined to each of its neighbours.
	phrases []string
	// clauseAction is the action that the word's clause requests.
	clauseAction action
	// weight starts from the word's role in the query, and is then scaled by its IDF.
	weight float32
	// nameGroup numbers its sequence of capitalised or quoted words, from 1. Such a sequence may be a proper name.
	nameGroup int
	// isUserName is set if the context marks that name as a user's: "by Acme", "Acme's".
	isUserName bool
}

func newQueryWord(text string) queryWord {
	return queryWord{wordForm: newWordForm(text, noTerm), lexeme: getLexeme(text), key: foldPlural(text), weight: 1}
}

// queryToken is a word of the query before stop words are removed.
type queryToken struct {
	text string
	lexeme
	opensClause, isCapitalized bool
}

func tokenizeQuery(query string) []queryToken {
	var tokens []queryToken
	end, quoted := 0, false
	for offset, original := range splitWords(query) {
		gap := query[end:offset]
		if (strings.Count(gap, `"`)+strings.Count(gap, "“")+strings.Count(gap, "”"))%2 == 1 {
			quoted = !quoted
		}
		opensSentence := end == 0 || strings.Contains(gap, " ") && strings.ContainsAny(gap, ".?!")
		first, _ := utf8.DecodeRuneInString(original)
		p := queryToken{
			text:        normalizeWord(original),
			opensClause: opensSentence || strings.ContainsAny(gap, ",;\n"),
			// An acronym or a camel-case segment is not a proper name.
			isCapitalized: quoted ||
				!opensSentence && unicode.IsUpper(first) && original != strings.ToUpper(original) &&
					(gap != "" || tokens[len(tokens)-1].isCapitalized),
		}
		if p.lexeme = getLexeme(p.text); p.text != "" {
			tokens = append(tokens, p)
			end = offset + len(original)
		}
	}
	return tokens
}

// parseQuery returns the words of a query that carry meaning.
func parseQuery(query string) []queryWord {
	tokens := tokenizeQuery(query)
	var words []queryWord
	var requested action
	expectVerb, nameGroup := true, 0
	for i, p := range tokens {
		expectVerb = expectVerb || p.opensClause || p.text == "and" || p.text == "then"
		// "The number of" requests a count, not for a field of that name.
		if p.isStopWord || p.text == "number" && i+1 < len(tokens) && tokens[i+1].text == "of" {
			continue
		}
		w := newQueryWord(p.text)
		// Only the head of a clause is a verb: "list" is a noun in "delete a list".
		switch isVerb := expectVerb && p.action != 0 && !isPlural(p.text); {
		case isVerb:
			requested = p.action
			if p.isGenericVerb {
				w.weight = genericVerbWeight
			}
		case expectVerb && p.synonyms == nil && takesObject(tokens[i+1:]):
			requested, w.isGenericVerb = actionCommand|actionCreate, false
		default:
			w.isGenericVerb = false
		}
		w.clauseAction, expectVerb = requested, false
		if p.isCapitalized {
			if !tokens[max(i-1, 0)].isCapitalized || nameGroup == 0 {
				nameGroup++
			}
			w.nameGroup = nameGroup
			w.isUserName = i > 0 && tokens[i-1].text == "by" || i+1 < len(tokens) && tokens[i+1].text == "s"
		}
		w.phrases = listPhraseKeys(tokens, i)
		isDuplicate := func(other queryWord) bool { return other.key == w.key && other.clauseAction == w.clauseAction }
		if existing := slices.IndexFunc(words, isDuplicate); existing >= 0 {
			words[existing].phrases = append(words[existing].phrases, w.phrases...)
		} else if len(words) < maxQueryWords {
			words = append(words, w)
		}
	}
	if len(words) > 0 {
		correctFirstClause(words, tokens)
	}
	return words
}

// listPhraseKeys returns the keys of a word joined to its neighbours. A stop word
// joins only as the second word, as a particle does: "look up", "sign in".
func listPhraseKeys(tokens []queryToken, i int) []string {
	var keys []string
	if i > 0 && !tokens[i].opensClause && !tokens[i-1].isStopWord {
		keys = append(keys, foldPlural(tokens[i-1].text)+foldPlural(tokens[i].text))
	}
	if next := i + 1; next < len(tokens) && !tokens[next].opensClause &&
		(!tokens[next].isStopWord || len(tokens[next].text) > 1) {
		keys = append(keys, foldPlural(tokens[i].text)+foldPlural(tokens[next].text))
	}
	return keys
}

// correctFirstClause corrects the action of the first clause, where its first word does not determine it.
func correctFirstClause(words []queryWord, tokens []queryToken) {
	initial := words[0].clauseAction
	clause := words
	if end := slices.IndexFunc(words, func(w queryWord) bool { return w.clauseAction != initial }); end >= 0 {
		clause = words[:end]
	}
	// Keywords come in any order: "shop delete order", "order delete". A sentence has stop words.
	plural := isFirstPhrasePlural(tokens)
	verb := slices.IndexFunc(clause, func(w queryWord) bool {
		// Before a plural, only a generic verb is unambiguous: "blog post comments".
		return w.action != 0 && !isPlural(w.text) && (!plural || getLexeme(w.text).isGenericVerb)
	})
	isKeywordQuery := initial == 0 && verb >= 0 &&
		!slices.ContainsFunc(tokens[:verb], func(p queryToken) bool { return p.isStopWord })
	requested := initial
	if isKeywordQuery {
		if requested = clause[verb].action; getLexeme(clause[verb].text).isGenericVerb {
			clause[verb].isGenericVerb, clause[verb].weight = true, genericVerbWeight
		}
	}
	// A get of a plural is a list, and "open" is an adjective in "open orders".
	if (requested&^actionGet == 0 || slices.Contains(verbsOrAdjectives, clause[max(verb, 0)].text)) && plural {
		requested = actionList
	}
	for i := range clause {
		clause[i].clauseAction = requested
	}
}

// isFirstPhrasePlural reports whether the first noun phrase ends in a plural.
func isFirstPhrasePlural(tokens []queryToken) bool {
	head := ""
	for _, p := range tokens {
		if !p.isStopWord && !p.isGenericVerb {
			head = p.text
		} else if head != "" {
			break
		}
	}
	return isPlural(head)
}

// takesObject reports whether rest begins like the object of a verb: "void an invoice", "comment on a post", "wire
// money to".
func takesObject(rest []queryToken) bool {
	for _, p := range rest[:min(len(rest), 2)] {
		if p.text == "a" || p.text == "an" {
			return true
		}
		if !p.isStopWord || p.text == "of" || p.text == "for" || p.text == "in" {
			break
		}
	}
	return len(rest) > 0 && rest[0].text == "the" || len(rest) > 2 && !rest[0].isStopWord && rest[1].text == "to"
}
