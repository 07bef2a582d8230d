package config

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"maps"
	"slices"

	"harbor/internal/jsontree"
)

// Strategy is a block that picks an implementation by its "type". The package
// that implements it declares the other keys, and reads them with DecodeSettings.
type Strategy struct {
	Type string
	// layers are the blocks that make it up; each amends those before it.
	layers []node
	// typeVariable is the variable that gave Type, if no file did.
	typeVariable string
}

// applyBlock puts block over s. One that has a type replaces s whole, so that it
// never inherits another provider's secret; one that has none amends s.
func (s *Strategy) applyBlock(block node) error {
	if !block.IsPresent() {
		return nil
	}
	if err := block.requireKind(jsontree.Object, "an object"); err != nil {
		return err
	}
	switch kind := block.getChild("type"); {
	case !kind.IsPresent() && s.Type != "":
		s.layers = append(s.layers, block)
	case kind.GetKind() == jsontree.String && kind.GetText() != "":
		*s = Strategy{Type: kind.GetText(), layers: []node{block}}
	default:
		return block.newError(`needs a "type", as a string`)
	}
	return nil
}

// UnmarshalJSON reads a block without expanding it. A missing type is left
// for the merge to check, since the block may amend another.
func (s *Strategy) UnmarshalJSON(text []byte) error {
	block, err := parseDocument("config", slices.Clone(text))
	*s = Strategy{Type: block.GetMember("type").GetText(), layers: []node{block}}
	return err
}

// DecodeSettings fills a struct from every key but "type", by its json tags. Fields
// that are not given keep their values. An unknown key is an error, and so is a
// value outside a field's `range:"min,max"` or `enum:"a,b"` tag.
func (s Strategy) DecodeSettings(into any) error {
	for _, block := range s.layers {
		if err := block.omitKeys("type").decodeInto(into); err != nil {
			return err
		}
	}
	return nil
}

// NewKeyError returns an error that starts with the file, line and name of one of
// the block's keys, such as "type". The key need not be present.
func (s Strategy) NewKeyError(key, format string, args ...any) error {
	if key == "type" && s.typeVariable != "" {
		return node{}.getChild(s.typeVariable).newError(format, args...)
	}
	at := node{}.getChild(key)
	for i, block := range s.layers {
		if i == 0 || block.GetMember(key).IsPresent() {
			at = block.getChild(key)
		}
	}
	return at.newError(format, args...)
}

// SelectStrategy returns the row of a table of implementations that s's type names.
func SelectStrategy[T any](s Strategy, table map[string]T) (T, error) {
	row, known := table[s.Type]
	if !known {
		return row, s.NewKeyError("type", "%w", checkEnum(s.Type, slices.Sorted(maps.Keys(table))))
	}
	return row, nil
}

// GetFingerprint is a hash of the block's content, whatever its spacing and order.
func (s Strategy) GetFingerprint() string {
	hash := sha256.New()
	hash.Write(jsontree.AppendString(nil, s.Type))
	for _, block := range s.layers {
		text := jsontext.Value(block.GetRaw())
		// A block with a repeated key is hashed as it stands; DecodeSettings rejects it.
		_ = text.Canonicalize()
		hash.Write(text)
	}
	return hex.EncodeToString(hash.Sum(nil))
}
