package catalog

import (
	"slices"
	"strings"
)

// The indexes are built separately, since most scripts need only nameIndex.
type (
	nameIndex      map[string]*Operation
	aliasIndex     map[string][]*Operation
	namespaceIndex map[string][]string
)

// GetOperation finds an operation by its Name, by its id as written, or by a mix
// of the two, part for part. It returns nil if name matches none or several.
func (s *Service) GetOperation(name string) *Operation {
	if op := GetDerived(s, indexNames)[name]; op != nil {
		return op
	}
	var found []*Operation
	requested := splitName(name)
	for _, op := range GetDerived(s, indexAliases)[NormalizeName(name)] {
		if slices.EqualFunc(requested, splitName(op.ID), matchesPart) {
			found = append(found, op)
		}
	}
	if len(found) > 1 {
		found = slices.DeleteFunc(found, func(op *Operation) bool { return !slices.Equal(requested, splitName(op.ID)) })
	}
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

func matchesPart(requested, idPart string) bool {
	return requested == idPart || requested == escapeReservedName(ToIdentifier(idPart))
}

// GetNamespace returns the sorted name parts that follow a dotted prefix, normalized or not; "" is the root. A prefix
// may also be an operation's name. The caller must not modify the result.
func (s *Service) GetNamespace(prefix string) []string {
	return GetDerived(s, indexNamespaces)[NormalizeName(prefix)]
}

// GetSkill returns the skill with the given id, or nil.
func (s *Service) GetSkill(id string) *Skill {
	if i := slices.IndexFunc(s.Skills, func(skill Skill) bool { return skill.ID == id }); i >= 0 {
		return &s.Skills[i]
	}
	return nil
}

func indexNames(s *Service) nameIndex {
	index := make(nameIndex, len(s.Operations))
	for _, op := range s.Operations {
		index[op.Name] = op
	}
	return index
}

func indexAliases(s *Service) aliasIndex {
	index := make(aliasIndex, len(s.Operations))
	for _, op := range s.Operations {
		if key := NormalizeName(op.ID); key != "" {
			index[key] = append(index[key], op)
		}
	}
	return index
}

func indexNamespaces(s *Service) namespaceIndex {
	index := namespaceIndex{}
	for _, op := range s.Operations {
		prefix := ""
		for part := range strings.SplitSeq(op.Name, ".") {
			index[prefix] = append(index[prefix], part)
			prefix = strings.TrimPrefix(prefix+"."+NormalizeName(part), ".")
		}
	}
	for prefix, next := range index {
		slices.Sort(next)
		index[prefix] = slices.Clone(slices.Compact(next))
	}
	return index
}
