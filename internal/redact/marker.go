package redact

import "strings"

// Marker replaces a secret. It needs no escape in JSON, and ordinary text does not contain it.
const Marker = "[" + markerWord + "]"

const markerWord = "redacted-by-harbor"

var markerRedactor = New(
	Secret{Value: markerWord, Scope: ScopeEverywhere},
	Secret{Value: strings.ToUpper(markerWord), Scope: ScopeEverywhere},
)

// ContainsMarker reports whether text contains Marker, in any encoding that Redact decodes.
func ContainsMarker(text []byte) bool { return markerRedactor.containsPattern(text) }
