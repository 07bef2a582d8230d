package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
)

// candidate is a proposed name for an operation. The lowest rank takes precedence.
type candidate struct {
	name string
	rank int
}

const (
	rankVerbatim   = iota // the id is the name
	rankNormalized        // the id had to be camel-cased
	rankRoute             // there is no id
)

// NameOperations fills in each Name.
//
// A name depends on the operation's own id, method and path, never on its
// index in ops. Operations whose candidates have the same name and rank all get
// a route suffix, so that an ambiguous name calls none of them.
func NameOperations(ops []*Operation) {
	usedNames := make(map[string]bool, len(ops))
	for round := 0; len(ops) > 0; round++ {
		ops = assignUniqueNames(ops, round, usedNames)
	}
}

// assignUniqueNames names each operation whose candidate in this round has the single best rank, and returns the
// others.
func assignUniqueNames(ops []*Operation, round int, usedNames map[string]bool) (unnamed []*Operation) {
	type conflict struct{ rank, tieCount int }
	candidates := make([]candidate, len(ops))
	best := make(map[string]conflict, len(ops))
	for i, op := range ops {
		c := op.buildCandidate(round, i)
		candidates[i] = c
		if current, ok := best[c.name]; !ok || c.rank < current.rank {
			best[c.name] = conflict{rank: c.rank}
		} else if c.rank == current.rank {
			best[c.name] = conflict{c.rank, current.tieCount + 1}
		}
	}
	for i, op := range ops {
		if c := candidates[i]; !usedNames[c.name] && best[c.name] == (conflict{rank: c.rank}) {
			op.Name = c.name
		} else {
			unnamed = append(unnamed, op)
		}
	}
	for name := range best {
		usedNames[name] = true
	}
	return unnamed
}

func (op *Operation) buildCandidate(round, position int) candidate {
	c := op.buildPreferredCandidate()
	switch {
	case round == 0:
		return c
	case round == 1 && op.HasRoute() && c.rank != rankRoute:
		c.name += "_" + op.formatRouteName()
	case round <= 2:
		sum := sha256.Sum256([]byte(op.Method + " " + op.Path + " " + op.ID))
		c.name += "_" + hex.EncodeToString(sum[:3])
	default: // The operations differ only in position.
		c.name += "_" + strconv.Itoa(round) + "_" + strconv.Itoa(position)
	}
	return c
}

func (op *Operation) buildPreferredCandidate() candidate {
	idParts := splitName(op.ID)
	if len(idParts) == 0 {
		return candidate{op.formatRouteName(), rankRoute}
	}
	name := op.ID
	if op.HasRoute() || escapeReservedName(name) != name {
		name = NormalizeName(name)
	}
	if name == op.ID || name == strings.Join(idParts, ".") {
		return candidate{name, rankVerbatim}
	}
	return candidate{name, rankNormalized}
}

var templateWords = strings.NewReplacer("{", " by ")

// formatRouteName returns "getPetsByPetId" for GET /pets/{petId}.
func (op *Operation) formatRouteName() string {
	return escapeReservedName(ToIdentifier(op.Method + " " + templateWords.Replace(op.Path)))
}
