package jsontree

import (
	"encoding/json/v2"
	"strings"
)

var encodeOptions = json.JoinOptions(Lenient, json.Deterministic(true))

// MustEncode encodes one of Harbor's own types as JSON. Invalid UTF-8 in its strings is not an error.
func MustEncode(value any) string {
	text, err := json.Marshal(value, encodeOptions)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// ObjectBuilder collects the members of a JSON object.
type ObjectBuilder []string

// AddMember appends a member whose value is JSON text.
func (b *ObjectBuilder) AddMember(key, value string) { *b = append(*b, MustEncode(key)+":"+value) }

func (b ObjectBuilder) String() string { return "{" + strings.Join(b, ",") + "}" }
