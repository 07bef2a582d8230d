package spec

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"harbor/internal/jsontree"
)

func (b *budget) decodeYAML(data []byte) (jsontree.Value, error) {
	indicatorCount := 0
	for _, indicator := range []byte(",:-?[{") {
		indicatorCount += bytes.Count(data, []byte{indicator})
	}
	if indicatorCount > MaxYAMLIndicators {
		return jsontree.Value{}, newFatalError(
			"reading this much YAML would take gigabytes of memory; convert the spec to JSON")
	}
	var root yaml.Node
	if err := yaml.Unmarshal(data, &root); err != nil {
		return jsontree.Value{}, annotateYAMLError(data, err)
	}
	if len(root.Content) == 0 {
		return jsontree.MustParse("null"), nil
	}
	w := yamlWriter{budget: b, out: make([]byte, 0, len(data))}
	if err := w.writeNode(root.Content[0], 0); err != nil {
		return jsontree.Value{}, err
	}
	return parseGeneratedJSON(w.out)
}

// yamlWriter writes YAML nodes as JSON. Decoding into Go values instead would
// lose key order and the digits of large numbers, and turn dates into times.
type yamlWriter struct {
	*budget
	out []byte
	// alias is the outermost alias being written, and chargedLength is the length of out that is already counted.
	alias         *yaml.Node
	chargedLength int
}

// mappingEntry is one key of a mapping, and the alias that merged it in, if any.
type mappingEntry struct {
	key          string
	value, alias *yaml.Node
}

func (w *yamlWriter) writeNode(n *yaml.Node, depth int) error {
	if n.Kind == yaml.AliasNode {
		return w.writeAliased(n, n.Alias, depth)
	}
	if n.Kind == yaml.ScalarNode {
		w.out = appendScalar(w.out, n)
		return w.chargeOutput()
	}
	if depth >= jsontree.MaxDepth {
		return newDepthError(n)
	}
	if n.Kind == yaml.MappingNode {
		return w.writeMapping(n, depth+1)
	}
	w.out = append(w.out, '[')
	for _, item := range n.Content {
		w.out = appendComma(w.out)
		if err := w.writeNode(item, depth+1); err != nil {
			return err
		}
	}
	w.out = append(w.out, ']')
	return w.chargeOutput()
}

func (w *yamlWriter) writeMapping(n *yaml.Node, depth int) error {
	members, err := w.listEntries(n, depth)
	if err != nil {
		return err
	}
	w.out = append(w.out, '{')
	for _, m := range members {
		start := len(w.out)
		w.out = appendKey(w.out, m.key)
		if m.alias != nil && w.alias == nil {
			w.aliasBytes += len(w.out) - start
		}
		if err := w.writeAliased(m.alias, m.value, depth); err != nil {
			return err
		}
	}
	w.out = append(w.out, '}')
	return w.chargeOutput()
}

// writeAliased writes n, and charges its size to alias, which may be nil.
func (w *yamlWriter) writeAliased(alias, n *yaml.Node, depth int) error {
	if alias != nil && w.alias == nil {
		w.alias, w.chargedLength = alias, len(w.out)
		defer func() { w.alias = nil }()
	}
	return w.writeNode(n, depth)
}

// nodeCost is charged for each repeated node on top of its text, for the index that it will need.
const nodeCost = 12

func (w *yamlWriter) chargeOutput() error {
	if w.alias == nil {
		return nil
	}
	size := len(w.out) - w.chargedLength
	w.chargedLength = len(w.out)
	return w.chargeAliasBytes(w.alias, size+nodeCost)
}

func (w *yamlWriter) chargeAliasBytes(node *yaml.Node, size int) error {
	if w.aliasBytes += size; w.aliasBytes > MaxAliasBytes {
		return newFatalError("line %d: YAML aliases expand to more than %d MiB; use $ref for what is repeated",
			node.Line, MaxAliasBytes>>20)
	}
	return nil
}

// listEntries lists a mapping's keys with "<<" merged: its own keys win, then the earliest merge.
func (w *yamlWriter) listEntries(n *yaml.Node, depth int) ([]mappingEntry, error) {
	if depth > jsontree.MaxDepth {
		return nil, newDepthError(n)
	}
	members := make([]mappingEntry, 0, len(n.Content)/2)
	var seen map[string]bool
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := resolveAlias(n.Content[i]), n.Content[i+1]
		if key.Kind != yaml.ScalarNode {
			return nil, fmt.Errorf("line %d: a key must be text; put it in quotes", key.Line)
		}
		if key != n.Content[i] {
			if err := w.chargeAliasBytes(n.Content[i], len(key.Value)); err != nil {
				return nil, err
			}
		}
		if !isMerge(key) {
			members = append(members, mappingEntry{key: key.Value, value: value})
			continue
		}
		if seen == nil {
			seen = collectOwnKeys(n)
		}
		sources := []*yaml.Node{value}
		if resolveAlias(value).Kind == yaml.SequenceNode {
			sources = resolveAlias(value).Content
		}
		for _, source := range sources {
			if resolveAlias(source).Kind != yaml.MappingNode {
				return nil, fmt.Errorf("line %d: << can only merge mappings", key.Line)
			}
			merged, err := w.listEntries(resolveAlias(source), depth+1)
			if err == nil {
				err = w.chargeAliasBytes(source, (len(merged)+1)*nodeCost)
			}
			if err != nil {
				return nil, err
			}
			for _, m := range merged {
				if !seen[m.key] {
					seen[m.key] = true
					members = append(members, mappingEntry{m.key, m.value, source})
				}
			}
		}
	}
	return members, nil
}

func collectOwnKeys(n *yaml.Node) map[string]bool {
	keys := map[string]bool{}
	for i := 0; i < len(n.Content); i += 2 {
		keys[resolveAlias(n.Content[i]).Value] = true
	}
	return keys
}

func isMerge(key *yaml.Node) bool { return key.Value == "<<" && key.ShortTag() == "!!merge" }

func resolveAlias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func newDepthError(n *yaml.Node) error {
	return newFatalError("line %d: nested more than %d levels deep, or an alias contains itself", n.Line,
		jsontree.MaxDepth)
}

// appendScalar follows YAML 1.2, as OpenAPI asks: dates, "yes" and "1_000" are text.
func appendScalar(out []byte, n *yaml.Node) []byte {
	const quoted = yaml.DoubleQuotedStyle | yaml.SingleQuotedStyle | yaml.LiteralStyle | yaml.FoldedStyle
	isText := n.Style&quoted != 0
	if n.Style&yaml.TaggedStyle != 0 {
		isText = n.ShortTag() == "!!str"
	}
	if !isText {
		switch n.Value {
		case "", "~", "null", "Null", "NULL":
			return append(out, "null"...)
		case "true", "True", "TRUE", "false", "False", "FALSE":
			return append(out, strings.ToLower(n.Value)...)
		}
		if number, ok := convertYAMLNumber(n.Value); ok {
			return append(out, number...)
		}
	}
	return jsontree.AppendString(out, n.Value)
}

// convertYAMLNumber converts a YAML number to JSON. Digits with a leading zero stay text: in a spec they are a
// postcode or an account, not octal.
func convertYAMLNumber(text string) (string, bool) {
	if !strings.ContainsRune("0123456789+-.", rune(text[0])) {
		return "", false
	}
	if jsontext.Value(text).IsValid() {
		return text, true
	}
	if len(text) > 64 || strings.Contains(text, "_") {
		return "", false
	}
	if strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0o") {
		n, ok := new(big.Int).SetString(text, 0)
		return n.String(), ok
	}
	unsigned := strings.TrimPrefix(text, "+")
	if jsontext.Value(unsigned).IsValid() && unsigned[0] >= '0' && unsigned[0] <= '9' {
		return unsigned, true
	}
	f, err := strconv.ParseFloat(text, 64)
	return strconv.FormatFloat(f, 'g', -1, 64), err == nil && strings.Contains(text, ".")
}
