package jsontree

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"strings"
	"unsafe"
)

// MaxDepth is how deeply a document may nest.
const MaxDepth = 1000

// Lenient accepts what JSON.parse accepts, repeated keys and lone surrogates,
// and writes a Value exactly as it was read.
var Lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true),
	jsontext.PreserveRawStrings(true))

// SyntaxError is the position and cause of invalid JSON.
type SyntaxError struct {
	Line, Column int
	Err          error
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d, column %d: %v", e.Line, e.Column, e.Err)
}

func (e *SyntaxError) Unwrap() error { return e.Err }

// ParseJSON indexes one JSON value. The tree keeps text, which must not change afterwards.
func ParseJSON(text []byte) (Value, error) {
	if len(text) > math.MaxInt32 {
		return Value{}, fmt.Errorf("the JSON text has %d bytes, over the limit of 2 GiB", len(text))
	}
	if !jsontext.Value(text).IsValid(Lenient) {
		return Value{}, explainSyntaxError(text)
	}
	doc := &document{text: unsafe.String(unsafe.SliceData(text), len(text))}
	if offset := doc.buildIndex(); offset >= 0 {
		return Value{}, newSyntaxError(text, offset, fmt.Errorf("nested more than %d levels deep", MaxDepth))
	}
	return Value{doc: doc}, nil
}

// MustParse is ParseJSON for JSON that the program itself wrote.
func MustParse(text string) Value {
	v, err := ParseJSON([]byte(text))
	if err != nil {
		panic(err)
	}
	return v
}

// buildIndex fills d.nodes from valid text. It returns the offset at which MaxDepth was exceeded, or -1.
func (d *document) buildIndex() int {
	text := d.text
	// Every token but the first follows one of these, and counting is far cheaper than regrowing.
	maxNodeCount := 1 + strings.Count(text, ",") + strings.Count(text, ":") + strings.Count(text, "[") +
		strings.Count(text, "{")
	nodes := make([]node, 0, min(maxNodeCount, len(text)/4+8))
	openNodes := make([]uint32, 0, 16)
	for i := 0; i < len(text); i++ {
		start := uint32(i)
		switch text[i] {
		case ' ', '\n', '\t', '\r', ',', ':':
			continue
		case '{', '[':
			if len(openNodes) == MaxDepth {
				return i
			}
			openNodes = append(openNodes, uint32(len(nodes)))
			nodes = append(nodes, node{start: start})
		case '}', ']':
			nodeIndex := openNodes[len(openNodes)-1]
			openNodes = openNodes[:len(openNodes)-1]
			nodes[nodeIndex].end, nodes[nodeIndex].size = start+1, uint32(len(nodes))-nodeIndex
		case '"':
			i = findClosingQuote(text, i)
			nodes = append(nodes, node{start, uint32(i + 1), 1})
		default:
			for i+1 < len(text) && text[i+1] > ' ' && text[i+1] != ',' && text[i+1] != '}' && text[i+1] != ']' {
				i++
			}
			nodes = append(nodes, node{start, uint32(i + 1), 1})
		}
	}
	d.nodes = nodes
	return -1
}

func findClosingQuote(text string, offset int) int {
	for {
		offset += 1 + strings.IndexByte(text[offset+1:], '"')
		backslashCount := 0
		for text[offset-1-backslashCount] == '\\' {
			backslashCount++
		}
		if backslashCount%2 == 0 {
			return offset
		}
	}
}

func explainSyntaxError(text []byte) error {
	decoder := jsontext.NewDecoder(bytes.NewReader(text), Lenient)
	err := decoder.SkipValue()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return newSyntaxError(text, int(syntax.ByteOffset), syntax.Err)
	}
	if err != nil {
		return newSyntaxError(text, len(text), errors.New("there is no JSON value"))
	}
	return newSyntaxError(text, int(decoder.InputOffset()), errors.New("more text follows the JSON value"))
}

func newSyntaxError(text []byte, offset int, err error) error {
	before := text[:min(offset, len(text))]
	return &SyntaxError{
		Line:   bytes.Count(before, []byte{'\n'}) + 1,
		Column: len(before) - bytes.LastIndexByte(before, '\n'),
		Err:    err,
	}
}
