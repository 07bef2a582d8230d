package graphql

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/lexer"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"

	"harbor/internal/apierror"
	"harbor/internal/catalog/schema"
)

// The limits on the select option. All but the first apply with fragments expanded.
const (
	maxSelectBytes    = 16 << 10
	maxSelectionDepth = 15
	maxSelectionCount = 5000
	maxExpandedBytes  = 256 << 10
)

// maxCachedBytes bounds the approximate size of one schema's selectionCache.
const maxCachedBytes = 4 << 20

// selection is a validated selection set of one root field.
type selection struct {
	// text is the set with its braces, or "" for a leaf field.
	text string
	// fields has the root field and each selected field as "Type.field", sorted.
	fields []string
	// hasDestructiveField is set if a nested field looks like a destructive mutation.
	hasDestructiveField bool
}

type selectionKey struct {
	field *rootField
	text  string
}

// selectionCache saves a repeated call the parsing and validation. It is emptied when it is full.
type selectionCache struct {
	mutex     sync.RWMutex
	entries   map[selectionKey]*selection
	byteCount int
}

func (c *selectionCache) getEntry(key selectionKey) *selection {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	return c.entries[key]
}

func (c *selectionCache) addEntry(key selectionKey, entry *selection) {
	const bytesPerField = 64
	size := len(key.text) + len(entry.text) + bytesPerField*len(entry.fields)
	// The text may be a substring of a large message, which the cache must not retain.
	key.text = strings.Clone(key.text)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.byteCount += size; c.entries == nil || c.byteCount > maxCachedBytes {
		c.entries, c.byteCount = map[selectionKey]*selection{}, size
	}
	c.entries[key] = entry
}

// getSelection compiles the select option text, or the default selection if text is empty.
func (s *Schema) getSelection(field *rootField, text string) (*selection, error) {
	key := selectionKey{field, text}
	if cached := s.selections.getEntry(key); cached != nil {
		return cached, nil
	}
	compiled, err := s.compileSelection(field, text)
	if err != nil {
		return nil, apierror.New(apierror.InvalidArguments, "select: %s", err.Error()).WithUnsent(true)
	}
	s.selections.addEntry(key, compiled)
	return compiled, nil
}

func (s *Schema) compileSelection(field *rootField, text string) (*selection, error) {
	resultType := s.types.Types[field.definition.Type.Name()]
	switch {
	case len(text) > maxSelectBytes:
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", len(text), maxSelectBytes)
	case text != "" && resultType.IsLeafType():
		return nil, fmt.Errorf("%s is of type %s, which has no fields; omit select", field.getID(), resultType.Name)
	case text == "" && s.isNamespace(field):
		return nil, fmt.Errorf("it is required, since %s has no arguments and each field of %s may be a mutation; "+
			"name the fields to execute", field.getID(), resultType.Name)
	case text == "":
		text = field.operation.DefaultSelection
	}
	printer := selectionPrinter{types: s.types, fields: map[string]bool{}, isNamespace: s.isNamespace(field)}
	printer.addField(field.parent, nil, field.definition.Name)
	if text != "" {
		document, err := parseSelection(text)
		if err != nil {
			return nil, err
		}
		if err := s.validateSelection(resultType, document); err != nil {
			return nil, err
		}
		err = printer.printSelectionSet(document.Operations[0].SelectionSet, s.types.GetPossibleTypes(resultType), 1)
		if err != nil {
			return nil, err
		}
	}
	return &selection{
		text: printer.out.String(), fields: slices.Sorted(maps.Keys(printer.fields)),
		hasDestructiveField: printer.hasDestructiveField,
	}, nil
}

// parseSelection parses fields, with or without enclosing braces, and any fragment definitions after them.
// The result has one anonymous operation, whose selection set is those fields.
func parseSelection(text string) (*ast.QueryDocument, error) {
	tokens, err := readTokens(text)
	if err != nil {
		return nil, err
	}
	if len(tokens) == 0 {
		return nil, errors.New(`it names no field; list fields, as in "id name", or omit select`)
	}
	if tokens[0].Kind != lexer.BraceL {
		characters := []rune(text) // Token positions count runes.
		end := len(characters)
		if index := findFragmentDefinition(tokens); index >= 0 {
			end = min(end, tokens[index].Pos.Start)
		}
		text = "{" + string(characters[:end]) + "\n}" + string(characters[end:])
	}
	document, err := parser.ParseQuery(&ast.Source{Input: text})
	if err != nil {
		return nil, fmt.Errorf("syntax error: %s", getErrorMessage(err))
	}
	if len(document.Operations) != 1 {
		return nil, errors.New("it must be one selection set, and cannot add an operation")
	}
	return document, nil
}

// readTokens returns the tokens of text without its comments. It rejects variables and unbalanced braces.
func readTokens(text string) (tokens []lexer.Token, err error) {
	scanner, depth := lexer.New(&ast.Source{Input: text}), 0
	for {
		token, err := scanner.ReadToken()
		if err != nil {
			return nil, fmt.Errorf("syntax error: %s", getErrorMessage(err))
		}
		depth += getDepthChange(token)
		switch {
		case depth < 0:
			return nil, errors.New(`a "}" has no matching "{"; select cannot add an operation or a root field`)
		case token.Kind == lexer.Dollar:
			return nil, errors.New("it cannot use variables; write a nested field's arguments as literals")
		case token.Kind == lexer.EOF && depth > 0:
			return nil, errors.New(`a "{" has no matching "}"`)
		case token.Kind == lexer.EOF:
			return tokens, nil
		case token.Kind != lexer.Comment:
			tokens = append(tokens, token)
		}
	}
}

func getDepthChange(token lexer.Token) int {
	switch token.Kind {
	case lexer.BraceL:
		return 1
	case lexer.BraceR:
		return -1
	default:
		return 0
	}
}

// findFragmentDefinition returns the index of the first "fragment NAME on" outside braces, or -1.
func findFragmentDefinition(tokens []lexer.Token) int {
	isKeyword := func(index int, keyword string) bool {
		return index < len(tokens) && tokens[index].Kind == lexer.Name && tokens[index].Value == keyword
	}
	depth := 0
	for index, token := range tokens {
		depth += getDepthChange(token)
		if depth == 0 && isKeyword(index, "fragment") && isKeyword(index+2, "on") &&
			tokens[index+1].Kind == lexer.Name {
			return index
		}
	}
	return -1
}

// validateSelection validates document as a query of a schema whose root is resultType, and annotates its nodes.
func (s *Schema) validateSelection(resultType *ast.Definition, document *ast.QueryDocument) error {
	types := *s.types
	types.Query = resultType
	var problems schema.Problems
	for _, err := range validator.ValidateWithRules(&types, document, nil) {
		problems.AddProblem("%s", getErrorMessage(err))
	}
	return problems.ToError(apierror.InvalidArguments)
}
