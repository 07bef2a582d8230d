package schema

import "harbor/internal/jsontree"

const (
	// A Budget counts keywords, properties and list items. It allows baseEntries,
	// and one more for each bytesPerAllowance of the document.
	baseEntries       = 500_000
	bytesPerAllowance = 16
	// bytesPerEntry is how much text costs as much as one entry.
	bytesPerEntry = 64
	// maxParts bounds the $refs and allOf branches that make up one schema.
	maxParts = 1000
)

// Budget limits the schema entries that one task reads, which $refs could otherwise multiply. Once it is exhausted,
// every schema allows any value. The zero value is ready to use.
type Budget struct {
	// Extra is allowed on top of the usual number of entries.
	Extra                int
	spent, documentBytes int
}

// SpendSteps charges entryCount entries, and reports whether any remained before that.
func (b *Budget) SpendSteps(entryCount int) bool {
	hasRemaining := b.spent < baseEntries+b.documentBytes/bytesPerAllowance+b.Extra
	b.spent += entryCount
	return hasRemaining
}

// countEntries returns the cost of a name or a value, apart from any schemas within it.
func countEntries(v jsontree.Value) int {
	if v.GetKind() >= jsontree.Array {
		return 1
	}
	return 1 + len(v.GetRaw())/bytesPerEntry
}
