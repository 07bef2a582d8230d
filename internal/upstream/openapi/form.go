package openapi

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

// errBlobKey rejects an object that policy would treat as opaque bytes.
var errBlobKey = errors.New("has the key " + schema.BlobKey + ", which is reserved")

// parseOutgoingJSON parses JSON that is sent verbatim, and therefore must not contain upstream.BlobKey.
func parseOutgoingJSON(text []byte) (jsontree.Value, error) {
	v, err := jsontree.ParseJSON(text)
	if schema.HasBlob(v) {
		return v, errBlobKey
	}
	return v, err
}

// formNode is a tree that reassembles decoded pairs into a JSON value.
type formNode struct {
	// values are JSON texts; there are several where a name is repeated.
	values   []string
	keys     []string
	children map[string]*formNode
	// isArray and isObject force the node's type, regardless of its pairs.
	isArray, isObject bool
}

func (n *formNode) getOrCreateChild(key string) *formNode {
	if n.children[key] == nil {
		if n.children == nil {
			n.children = map[string]*formNode{}
		}
		n.keys, n.children[key] = append(n.keys, key), &formNode{}
	}
	return n.children[key]
}

func (n *formNode) addText(text string) {
	n.values = append(n.values, string(jsontree.AppendString(nil, text)))
}

// splitName splits "a[b][0]" into "a" and "[b][0]".
func splitName(name string) (root, rest string) {
	if i := strings.IndexByte(name, '['); i >= 0 {
		return name[:i], name[i:]
	}
	return name, ""
}

// resolveBrackets returns the descendant at a path such as "[b][0]". "[]" is valid only at the end.
func (n *formNode) resolveBrackets(rest string) (*formNode, error) {
	for depth := 0; rest != ""; depth++ {
		if rest == "[]" {
			n.isArray = true
			break
		}
		key, after, closed := strings.Cut(rest[1:], "]")
		if rest[0] != '[' || !closed || key == "" || strings.Contains(key, "[") || depth == maxBracketDepth {
			return nil, errors.New("has brackets that can be read in more than one way")
		}
		n, rest = n.getOrCreateChild(key), after
	}
	return n, nil
}

// addStyledText reads the text of one pair, or of a path or header value, that was written in style st.
func (n *formNode) addStyledText(st style, shape *schema.Shape, text, sep string) error {
	composite := shape.Types.HasType(schema.Array|schema.Object) &&
		(!shape.Types.HasType(schema.String) || strings.Contains(text, sep))
	switch {
	case st.isFile:
		n.values = append(n.values, `{"`+schema.BlobKey+`":"`+base64.StdEncoding.EncodeToString([]byte(text))+`"}`)
	case st.isJSON:
		n.values = append(n.values, text)
		_, err := parseOutgoingJSON([]byte(text))
		return err
	case sep == "" || text == "" || !composite:
		n.addText(text)
	case shape.Types.HasType(schema.Array):
		n.isArray = true
		for item := range strings.SplitSeq(text, sep) {
			n.addText(item)
		}
	default:
		if st.explode {
			text = strings.ReplaceAll(text, "=", sep)
		}
		parts := strings.Split(text, sep)
		if len(parts)%2 != 0 {
			return errors.New("is not a list of keys and values")
		}
		for i := 0; i < len(parts); i += 2 {
			n.getOrCreateChild(parts[i]).addText(parts[i+1])
		}
	}
	return nil
}

// buildValue returns the node as JSON. shape decides whether a[0] is an array item or a property.
func (n *formNode) buildValue(shape *schema.Shape) (jsontree.Value, error) {
	text, err := n.appendJSON(nil, shape)
	if err != nil {
		return jsontree.Value{}, err
	}
	return jsontree.ParseJSON(text)
}

func (n *formNode) appendJSON(dst []byte, shape *schema.Shape) (_ []byte, err error) {
	switch {
	case n.children[schema.BlobKey] != nil:
		return nil, errBlobKey
	case len(n.values) > 0 && len(n.keys) > 0:
		return nil, errors.New("is given both as a value and in brackets")
	case n.isEmptyComposite(shape) && shape.Types.HasType(schema.Array):
		return append(dst, "[]"...), nil
	case n.isEmptyComposite(shape) && shape.Types.HasType(schema.Object):
		return append(dst, "{}"...), nil
	case len(n.values) == 1 && !n.isArray:
		return append(dst, n.values[0]...), nil
	case len(n.values) > 0:
		return append(dst, "["+strings.Join(n.values, ",")+"]"...), nil
	}
	keys, indexed := n.sortArrayKeys(shape)
	ends := "{}"
	if indexed {
		ends = "[]"
	}
	dst = append(dst, ends[0])
	for i, key := range keys {
		if i > 0 {
			dst = append(dst, ',')
		}
		inner := shape.GetItemShape()
		if !indexed {
			dst, inner = append(jsontree.AppendString(dst, key), ':'), shape.GetPropertyShape(key)
		}
		if dst, err = n.children[key].appendJSON(dst, inner); err != nil {
			return nil, fmt.Errorf("%s %w", schema.TruncateQuote(key), err)
		}
	}
	return append(dst, ends[1]), nil
}

// isEmptyComposite reports whether the node is a single "name=" and shape does not allow a string.
func (n *formNode) isEmptyComposite(shape *schema.Shape) bool {
	return len(n.values) == 1 && n.values[0] == `""` && !n.isArray && !shape.Types.HasType(schema.String)
}

// sortArrayKeys returns the keys in numeric order, if they are those of a list.
func (n *formNode) sortArrayKeys(shape *schema.Shape) ([]string, bool) {
	index := func(key string) int {
		i, err := strconv.Atoi(key)
		if err != nil || strconv.Itoa(i) != key {
			return -1
		}
		return i
	}
	if len(n.keys) == 0 || n.isObject || shape.Types != 0 && !shape.Types.HasType(schema.Array) ||
		slices.ContainsFunc(n.keys, func(key string) bool { return index(key) < 0 }) {
		return n.keys, false
	}
	return slices.SortedFunc(slices.Values(n.keys), func(a, b string) int { return index(a) - index(b) }), true
}

// addPair reads a query's or form's pair, below the brackets in its name.
func (n *formNode) addPair(st style, shape *schema.Shape, brackets, text string) error {
	n, err := n.resolveBrackets(brackets)
	if err != nil {
		return err
	}
	sep := ""
	if st.joinsItems() {
		sep = st.getSeparator()
	}
	return n.addStyledText(st, shape, text, sep)
}
