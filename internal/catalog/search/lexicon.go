package search

import (
	"strings"
	"sync"
)

// This file has all of the language data. It holds only words that mean the same in any API; an API's own terms must
// come from its spec.

const stopWords = `a about after all also am an and another any are as at be been before being between both but by
	can could did do does each either for from had has have he her his how i if in into is it its just let like ll
	many may me might more most much must need of on one onto or other our out over please s shall she should so some
	someone something specific specified such t than that the their them then there these they this those through to
	up us using ve very via want was we were what when where whether which while whose why will with within would
	you your`

// genericVerbs carry no meaning beyond their action, so APIs use them interchangeably.
var genericVerbs = []verbGroup{
	{actionGet, "get read fetch retrieve return describe view inspect obtain access load"},
	{actionGet | actionList, "show display see give tell"},
	{actionList, "list enumerate browse"},
	{actionList | actionLookup, "find"},
	{actionCreate, "create add new make insert"},
	{actionUpdate, "update edit modify change patch replace alter adjust"},
	{actionUpdate | actionCreate, "set put"},
	{actionDelete, "delete remove destroy erase drop"},
}

// specificVerbs imply an action and also have a meaning of their own.
var specificVerbs = []verbGroup{
	{actionLookup, "search lookup look query"},
	{actionGet | actionList, "check download compare count monitor watch track"},
	{actionCreate, "post send submit start begin open register upload publish generate schedule"},
	{actionUpdate, "rename move"},
	{actionUpdate | actionCreate, "configure assign enable"},
	{actionUpdate | actionDelete, "close cancel stop disable"},
	{actionDelete, "revoke purge clear"},
}

// verbsOrAdjectives are adjectives before a plural, and otherwise verbs.
var verbsOrAdjectives = []string{"open", "new"}

// synonyms has one group on each line. A colon makes the mapping one-way, from the word before it to those after.
const synonyms = `
	send post
	start begin launch
	stop halt end terminate
	run execute trigger dispatch invoke
	copy duplicate clone
	search find lookup
	check verify validate
	enable activate
	disable deactivate
	restart reboot
	undo revert restore
	buy purchase
	reply respond answer
	image picture photo
	person people
	folder directory
	setting preference configuration
	detail info information
	latest newest recent last
	link url
	error failure
	my: me current authenticated own
	who: person people user member
	`

type verbGroup struct {
	action action
	words  string
}

// lexeme is the API-independent data on a word.
type lexeme struct {
	action        action
	isStopWord    bool
	isGenericVerb bool
	synonyms      []string
}

// getLexicon is keyed by foldPlural.
var getLexicon = sync.OnceValue(func() map[string]lexeme {
	lexemes := map[string]lexeme{}
	updateLexemes := func(words string, change func(*lexeme)) {
		for word := range strings.FieldsSeq(words) {
			m := lexemes[foldPlural(word)]
			change(&m)
			lexemes[foldPlural(word)] = m
		}
	}
	for _, group := range genericVerbs {
		updateLexemes(group.words, func(m *lexeme) { m.action, m.isGenericVerb = group.action, true })
	}
	for _, group := range specificVerbs {
		updateLexemes(group.words, func(m *lexeme) { m.action = group.action })
	}
	for line := range strings.Lines(synonyms) {
		from, to, isOneWay := strings.Cut(line, ":")
		if !isOneWay {
			to = from
		}
		updateLexemes(from, func(m *lexeme) { m.synonyms = append(m.synonyms, strings.Fields(to)...) })
	}
	// Stop words are not folded: "does" must not make "doe" a stop word.
	for word := range strings.FieldsSeq(stopWords) {
		lexemes[word] = lexeme{isStopWord: true}
	}
	return lexemes
})

// getLexeme looks up a normalized word.
func getLexeme(word string) lexeme {
	if m, ok := getLexicon()[word]; ok {
		return m
	}
	if m := getLexicon()[foldPlural(word)]; !m.isStopWord {
		return m
	}
	return lexeme{}
}
