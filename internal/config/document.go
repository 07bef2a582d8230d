package config

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"harbor/internal/jsontree"
)

// MaxFileBytes bounds a config file, a skill, entries.json and a ${file:...}.
const MaxFileBytes = 8 << 20

// maxPointerBytes bounds the keys that lead to a value, which every node carries.
const maxPointerBytes = 256

// ReadText reads a text file of at most MaxFileBytes, decoding it by its byte-order mark.
func ReadText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, MaxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxFileBytes {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", path, MaxFileBytes>>20)
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), text)
	return text, err
}

// DecodeFile reads a JSON file as strictly as the config files are read.
func DecodeFile(path string, into any) error {
	root, err := readDocument(path)
	if err != nil {
		return err
	}
	return root.decodeInto(into)
}

// NewErrorAt is an error about the value at a JSON pointer in a file, with its line.
func NewErrorAt(path, pointer, message string) error {
	root, err := readDocument(path)
	if err != nil {
		return err
	}
	root.pointer = jsontext.Pointer(pointer)
	return root.newError("%s", message)
}

// document is a file as it was written, kept to find the line of a key.
type document struct {
	path string
	text []byte
}

// node is a value with its location in a document.
type node struct {
	jsontree.Value
	doc     *document
	pointer jsontext.Pointer
}

func readDocument(path string) (node, error) {
	text, err := ReadText(path)
	if err != nil {
		return node{}, err
	}
	return parseDocument(path, text)
}

func parseDocument(path string, text []byte) (node, error) {
	root, err := jsontree.ParseJSON(text)
	if err != nil {
		hint := ""
		if strings.Contains(err.Error(), "character '/'") || strings.Contains(err.Error(), "character ','") {
			hint = "; JSON has no comments, and no comma after a last item"
		}
		return node{}, fmt.Errorf("%s is not valid JSON: %w%s", path, err, hint)
	}
	top := node{Value: root, doc: &document{path, text}}
	return top, top.checkPointers()
}

// checkPointers rejects a value whose pointer is longer than maxPointerBytes.
func (n node) checkPointers() error {
	visit := func(key string, value jsontree.Value) error {
		if len(n.pointer)+len(key) > maxPointerBytes {
			return n.newError("this is nested too deeply, or has too long a key")
		}
		if value.GetKind() != jsontree.Object && value.GetKind() != jsontree.Array {
			return nil
		}
		return n.newChild(key, value).checkPointers()
	}
	for key, value := range n.IterateMembers() {
		if err := visit(key, value); err != nil {
			return err
		}
	}
	index := 0
	for item := range n.IterateItems() {
		if err := visit(strconv.Itoa(index), item); err != nil {
			return err
		}
		index++
	}
	return nil
}

// getChild follows keys down through objects; the node may be Missing.
func (n node) getChild(keys ...string) node {
	for _, key := range keys {
		n = n.newChild(key, n.GetMember(key))
	}
	return n
}

func (n node) newChild(key string, value jsontree.Value) node {
	return node{value, n.doc, n.pointer.AppendToken(key)}
}

func (n node) listItems() []node {
	var items []node
	for item := range n.IterateItems() {
		items = append(items, n.newChild(strconv.Itoa(len(items)), item))
	}
	return items
}

// omitKeys returns an object without the given members; selectKeys keeps only those.
func (n node) omitKeys(keys ...string) node   { return n.filterKeys(keys, false) }
func (n node) selectKeys(keys ...string) node { return n.filterKeys(keys, true) }

func (n node) filterKeys(keys []string, keep bool) node {
	if n.GetKind() != jsontree.Object {
		return n
	}
	text := []byte{'{'}
	for key, value := range n.IteratePairs() {
		if slices.Contains(keys, key.GetText()) == keep {
			text = append(appendSeparator(text), key.GetRaw()+":"+value.GetRaw()...)
		}
	}
	n.Value = jsontree.MustParse(string(text) + "}")
	return n
}

// newError starts a message with n's file, line and key.
func (n node) newError(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if key := formatKeyPath(n.pointer); key != "" {
		err = fmt.Errorf("%s: %w", key, err)
	}
	if n.doc == nil {
		return err
	}
	return fmt.Errorf("%s:%d: %w", n.doc.path, n.doc.findLine(n.pointer), err)
}

// findLine finds the value at a pointer, or else the nearest one above it.
func (d *document) findLine(at jsontext.Pointer) int {
	dec := jsontext.NewDecoder(bytes.NewReader(d.text), jsontext.AllowDuplicateNames(true))
	best, offset := -1, int64(0)
	depth := strings.Count(string(at), "/") + 1
	for best < len(at) {
		if _, err := dec.ReadToken(); err != nil {
			break
		}
		if dec.StackDepth() > depth {
			continue
		}
		if here := dec.StackPointer(); len(here) > best && here.Contains(at) {
			best, offset = len(here), dec.InputOffset()
		}
	}
	return bytes.Count(d.text[:offset], []byte("\n")) + 1
}

// formatKeyPath formats a pointer as in policy.rules[0].effect.
func formatKeyPath(at jsontext.Pointer) string {
	var key strings.Builder
	for token := range at.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			key.WriteString("[" + token + "]")
		} else {
			key.WriteString("." + token)
		}
	}
	return strings.TrimPrefix(key.String(), ".")
}
