package spec

import (
	"errors"
	"fmt"

	"harbor/internal/jsontree"
)

// The limits on one spec, over all of its files. Nesting is bounded by tree.MaxDepth.
const (
	// MaxBytes bounds the text that is read, after gunzip, and the JSON made of it.
	MaxBytes = 64 << 20
	// MaxAliasBytes bounds what YAML aliases and merges add.
	MaxAliasBytes = 16 << 20
	// MaxYAMLIndicators bounds, in one file, the characters that can start a YAML value.
	// The parser holds about 200 bytes for each value, however short its text.
	MaxYAMLIndicators = 4_000_000
	// MaxFiles bounds the files that $refs ask for.
	MaxFiles = 10_000
	// MaxElements bounds the total of operations, parameters and other elements, which $refs could otherwise
	// multiply.
	MaxElements = 1_000_000
)

// fatalError fails the whole load. Any other error in a referenced file is a warning.
type fatalError struct{ error }

func (r fatalError) Unwrap() error { return r.error }

func newFatalError(format string, args ...any) error { return fatalError{fmt.Errorf(format, args...)} }

func isFatalError(err error) bool {
	_, ok := errors.AsType[fatalError](err)
	return ok
}

var errTooLarge = newFatalError(
	"the spec is larger than %d MiB; remove the paths that are not needed, or split it into services", MaxBytes>>20)

var errTooManyElements = newFatalError("with its $refs followed, the spec has more than %d operations, parameters "+
	"and other parts; split it into services", MaxElements)

// budget is what one spec has used of its limits.
type budget struct{ bytes, aliasBytes int }

// elementCounter counts towards MaxElements.
type elementCounter int

func (p *elementCounter) addElements(count int) { *p += elementCounter(count) }

// addTextElements counts text that is read again at each use.
func (p *elementCounter) addTextElements(text string) {
	const bytesPerPart = 256
	p.addElements(len(text) / bytesPerPart)
}

func (p *elementCounter) exceedsLimit() bool { return *p > MaxElements }

// resolveRef follows a $ref and counts the size of its target. Past the limit it returns Missing, so that reading
// stops.
func (p *elementCounter) resolveRef(v jsontree.Value) jsontree.Value {
	if p.exceedsLimit() {
		return jsontree.Value{}
	}
	target := v.ResolveRef()
	if target != v {
		p.addTextElements(target.GetRaw())
	}
	return target
}

// resolveString reads a string that may be shared through a $ref.
func (p *elementCounter) resolveString(v jsontree.Value, key string) string {
	return p.resolveRef(v.GetMember(key)).GetText()
}
