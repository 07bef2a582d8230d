// Package catalog describes what a service offers. Its values never change
// once built: a reload builds new ones and swaps them whole.
package catalog

import (
	"sync"

	"harbor/internal/jsontree"
)

// Service is one version of what a service offers. Use it by pointer.
type Service struct {
	// Name is as configured, such as "my-api"; scripts use ToIdentifier(Name).
	Name        string
	Description string
	// Instructions is the upstream's own guidance on its operations, which help shows.
	Instructions string
	Operations   []*Operation
	Skills       []Skill
	Entries      []Entry
	// Document is the whole spec in OpenAPI 3 shape, with every $ref inside it.
	// It is Missing for an MCP server.
	Document jsontree.Value
	Warnings []string

	derived sync.Map
}

// GetDerived returns build(s), built once for each type T and kept as long as s is.
func GetDerived[T any](s *Service, build func(*Service) T) T {
	key := (*T)(nil)
	once, ok := s.derived.Load(key)
	if !ok {
		once, _ = s.derived.LoadOrStore(key, sync.OnceValue(func() T { return build(s) }))
	}
	return once.(func() T)()
}

// Skill is a Markdown playbook.
type Skill struct {
	ID          string   `json:"id"`
	Filename    string   `json:"filename"`
	Title       string   `json:"title"`
	Description string   `json:"description"`
	Tags        []string `json:"tags"`
	Content     string   `json:"content"`
	// Body is Content without its front matter.
	Body string `json:"-"`
	// Operation is set if the skill describes a use of it. The skill is then hidden whenever Operation is.
	Operation *Operation `json:"-"`
	// ContentCall is set if a script's skill.read makes this call, whose data replaces Content.
	ContentCall *SkillCall `json:"contentCall,omitzero"`
}

// SkillCall is the call that returns the content of a skill.
type SkillCall struct {
	// Target is "service/operation".
	Target string         `json:"target"`
	Args   jsontree.Value `json:"args"`
}

// Entry is a searchable item that is neither an operation nor a skill.
type Entry struct {
	Kind    string   `json:"kind"`
	Name    string   `json:"name"`
	Summary string   `json:"summary"`
	Tags    []string `json:"tags,omitempty"`
	Family  string   `json:"family,omitempty"`
	Example string   `json:"example,omitempty"`
	// Script is set for a saved script.
	Script *Script `json:"-"`
	// Operation is set if the entry describes a use of it. The entry is then hidden whenever Operation is.
	Operation *Operation `json:"-"`
}
