package schema

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"harbor/internal/jsontree"
)

// Shape is the union of every schema that may describe one location in a value. Values are checked against the union
// instead of each branch, so time is linear at any depth of oneOf, and an uncertain value is accepted.
type Shape struct {
	Types Types
	// Binary is set where the value may be a file's bytes.
	Binary  bool
	Default jsontree.Value

	// enum lists the allowed values of the types that are not in unrestrictedTypes.
	enum              enum
	unrestrictedTypes Types

	fields []*field
	byName map[string]*field
	// getFoldedNames maps each case-folded field name to the declared name.
	getFoldedNames func() map[string]string
	// defaulted are the fields that have a default, whichever alternative applies.
	defaulted []*field
	// requiredSets has each alternative's required fields that lack a default. A value must satisfy one set.
	requiredSets [][]*field
	// overBudget is set if part of the schema exceeded the Budget.
	overBudget bool
	// open: some alternative allows undeclared properties. closed: all forbid them.
	open, closed      bool
	items, additional lazyShape
}

type field struct {
	lazyShape
	name                 string
	readOnly, hasDefault bool
	// declaredCount and requiredCount count the alternatives that have the property, and that require it.
	declaredCount, requiredCount int
}

// lazyShape is a Shape that is built on first use.
type lazyShape struct {
	cache   *shapeCache
	schemas []jsontree.Value
	shape   atomic.Pointer[Shape]
}

var anyShape = &Shape{unrestrictedTypes: ^Types(0), open: true, getFoldedNames: func() map[string]string { return nil }}

// GetAnyShape returns the shape of a value that has no schema.
func GetAnyShape() *Shape { return anyShape }

func (l *lazyShape) addSchemas(schemas ...jsontree.Value) {
	for _, v := range schemas {
		// Most duplicates are adjacent, and shapeCache.getShape removes the others.
		if len(l.schemas) == 0 || l.schemas[len(l.schemas)-1] != v {
			l.schemas = append(l.schemas, v)
		}
	}
}

func (l *lazyShape) getShape() *Shape {
	if len(l.schemas) == 0 {
		return anyShape
	}
	s := l.shape.Load()
	if s == nil {
		s = l.cache.getShape(l.schemas...)
		l.shape.Store(s)
	}
	return s
}

// GetItemShape returns the shape of an array's items.
func (s *Shape) GetItemShape() *Shape { return s.items.getShape() }

// GetPropertyShape returns the shape of an object's property, declared or not.
func (s *Shape) GetPropertyShape(name string) *Shape {
	if f := s.byName[name]; f != nil {
		return f.getShape()
	}
	return s.additional.getShape()
}

// DeclaresProperty reports whether name is a declared property.
func (s *Shape) DeclaresProperty(name string) bool { return s.byName[name] != nil }

// HasProperties reports whether any property is declared, or may be in a part that was not read.
func (s *Shape) HasProperties() bool { return len(s.fields) > 0 || s.overBudget }

// IsOpen reports whether an object is meant to hold undeclared properties.
func (s *Shape) IsOpen() bool { return s.open }

func (s *Shape) iterateNames() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, f := range s.fields {
			if !yield(f.name) {
				return
			}
		}
	}
}

func (s *Shape) isAlwaysRequired(name string) bool {
	f := s.byName[name]
	return f != nil && f.requiredCount == len(s.requiredSets)
}

// shapeCache builds each Shape once, so a cyclic schema becomes a cycle of Shapes.
type shapeCache struct {
	mu    sync.Mutex
	ids   map[jsontree.Value]uint32
	built map[string]*Shape
	// budget is shared by all shapes, since all stay in memory.
	budget Budget
}

func (c *shapeCache) getShape(schemas ...jsontree.Value) *Shape {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.built == nil {
		c.ids, c.built = map[jsontree.Value]uint32{}, map[string]*Shape{}
	}
	var key []byte
	var distinct []jsontree.Value
	seen := map[jsontree.Value]bool{}
	for _, v := range schemas {
		if v = skipAnnotatedRef(v); seen[v] {
			continue
		}
		seen[v], distinct = true, append(distinct, v)
		if _, known := c.ids[v]; !known {
			c.ids[v] = uint32(len(c.ids))
		}
		key = binary.LittleEndian.AppendUint32(key, c.ids[v])
	}
	s := c.built[string(key)]
	if s == nil {
		s = c.buildShape(distinct)
		c.built[string(key)] = s
	}
	return s
}

// skipAnnotatedRef follows a $ref that adds nothing to a Shape, so that all its uses share one.
func skipAnnotatedRef(v jsontree.Value) jsontree.Value {
	pointer, local := strings.CutPrefix(v.GetRef(), "#")
	if !local {
		return v
	}
	for keyword := range v.IterateMembers() {
		if keyword != "$ref" && keyword != "description" && keyword != "title" {
			return v
		}
	}
	return v.GetRoot().GetByPointer(pointer)
}

func (c *shapeCache) buildShape(schemas []jsontree.Value) *Shape {
	s := &Shape{closed: true, Default: c.budget.collectParts(schemas[0]).GetKeyword("default")}
	s.items.cache, s.additional.cache = c, c
	untyped := false
	for _, v := range schemas {
		for _, alternative := range c.budget.expandAlternatives(v) {
			s.addValues(alternative)
			untyped = untyped || alternative.Types == 0
			if alternative.Types == 0 || alternative.Types.HasType(Array) {
				s.items.addSchemas(alternative.Items)
			}
			if alternative.Types == 0 || alternative.Types.HasType(Object) {
				s.addObject(alternative, c)
			}
		}
	}
	if untyped {
		s.Types = 0
	}
	for i := range s.requiredSets {
		s.requiredSets[i] = slices.DeleteFunc(s.requiredSets[i], func(f *field) bool { return f.hasDefault })
	}
	for _, f := range s.fields {
		if f.hasDefault && f.declaredCount == len(s.requiredSets) && !f.readOnly {
			s.defaulted = append(s.defaulted, f)
		}
	}
	s.getFoldedNames = sync.OnceValue(s.foldNames)
	return s
}

func (s *Shape) foldNames() map[string]string {
	folded := make(map[string]string, len(s.fields))
	for _, f := range s.fields {
		folded[foldCase(f.name)] = f.name
	}
	return folded
}

func (s *Shape) addValues(alternative *Schema) {
	s.Types |= alternative.Types
	s.Binary = s.Binary || alternative.Binary
	s.overBudget = s.overBudget || alternative.overBudget
	switch {
	case len(alternative.Enum) > 0:
		s.enum.addValues(alternative.Enum)
	case alternative.Types == 0:
		s.unrestrictedTypes = ^Types(0)
	default:
		s.unrestrictedTypes |= alternative.Types
	}
}

func (s *Shape) addObject(alternative *Schema, cache *shapeCache) {
	s.closed = s.closed && alternative.Closed
	s.open = s.open || alternative.Open || len(alternative.Properties) == 0 && !alternative.Closed
	if !alternative.Closed {
		s.additional.addSchemas(alternative.Additional)
	}
	var required []*field
	for _, p := range alternative.Properties {
		property := cache.budget.collectParts(p.Schema)
		readOnly := property.GetKeyword("readOnly").IsTrue()
		s.overBudget = s.overBudget || property.overBudget
		f := s.byName[p.Name]
		if f == nil {
			f = &field{
				name: p.Name, readOnly: true, hasDefault: property.GetKeyword("default").IsPresent(), cache: cache,
			}
			if s.byName == nil {
				s.byName = make(map[string]*field, len(alternative.Properties))
			}
			s.fields, s.byName[p.Name] = append(s.fields, f), f
		}
		f.addSchemas(p.Schema)
		f.addSchemas(p.otherSchemas...)
		f.readOnly = f.readOnly && readOnly
		f.declaredCount++
		if p.Required && !readOnly && !property.overBudget {
			f.requiredCount++
			required = append(required, f)
		}
	}
	s.requiredSets = append(s.requiredSets, required)
}
