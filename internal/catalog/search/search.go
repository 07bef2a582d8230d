// Package search finds operations, skills and entries from a few words.
package search

import (
	"slices"

	"harbor/internal/catalog"
)

// Scope is one service with the caller's visibility filter.
type Scope struct {
	Service *catalog.Service
	// Hidden reports the operations that must not appear. It may be nil.
	Hidden func(*catalog.Operation) bool
}

// Hit is one result, in the shape that the search tool returns.
type Hit struct {
	ID        string   `json:"id"`
	Kind      string   `json:"kind"`
	Name      string   `json:"name"`
	Family    string   `json:"family"`
	Summary   string   `json:"summary"`
	Tags      []string `json:"tags"`
	Signature string   `json:"signature"`
	Example   string   `json:"example"`
	// EntryOperation is the catalog.Entry's Operation, for a hit that is an entry.
	EntryOperation *catalog.Operation `json:"-"`
	Score          float64            `json:"score"`
	Route          string             `json:"route,omitempty"`
	Needs          []string           `json:"needs,omitempty"`
	// Service is the configured name of the service that offers it.
	Service string `json:"-"`
}

// ServiceMatch is one result of RankServices, in the shape that discover_services returns.
type ServiceMatch struct {
	Service     string `json:"service"`
	Description string `json:"description"`
	Matches     []Hit  `json:"matches"`
}

// MaxLimit is the most hits that one search gives.
const MaxLimit = 500

const (
	// extraCandidateCount is how many more than the limit are kept, for selectHits to choose from.
	extraCandidateCount = 56
	maxServices         = 10
	matchesPerService   = 3
)

// FindHits returns up to limit hits for query, the best first. It is never nil.
// Hits share their Tags with the catalog, so the caller must not change those.
func FindHits(query string, limit int, scopes []Scope) []Hit {
	r := newRanking(query, scopes)
	limit = min(max(limit, 0), MaxLimit)
	candidates := topCandidates{capacity: limit + extraCandidateCount}
	for _, m := range r.services {
		r.scoreService(m, &candidates)
	}
	return r.selectHits(candidates.best, limit)
}

// RankServices returns up to ten services that match query, the best first,
// each with its three best hits. A service may match by its description alone.
func RankServices(query string, scopes []Scope) []ServiceMatch {
	type ranked struct {
		// top is the service's best candidate, with its description's score added.
		top  candidate
		best []candidate
	}
	r := newRanking(query, scopes)
	var all []ranked
	for _, m := range r.services {
		candidates := topCandidates{capacity: matchesPerService + extraCandidateCount}
		top := r.scoreService(m, &candidates)
		if len(candidates.best) > 0 {
			first := candidates.best[0]
			top = candidate{serviceMatcher: m, tier: max(top.tier, first.tier), score: first.score + top.score/2}
		}
		if top.serviceMatcher != nil {
			all = append(all, ranked{top, candidates.best})
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return compareCandidates(a.top, b.top) })
	services := []ServiceMatch{}
	for _, s := range all[:min(len(all), maxServices)] {
		services = append(services,
			ServiceMatch{s.top.service.Name, s.top.service.Description, r.selectHits(s.best, matchesPerService)})
	}
	return services
}
