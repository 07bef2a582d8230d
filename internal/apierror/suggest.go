package apierror

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	maxSuggestions = 3
	// maxNameBytes keeps the quadratic comparison cheap whatever a script sends.
	maxNameBytes = 200
)

// FindNearestNames returns up to three of the known names that resemble name, best first.
func FindNearestNames(name string, known iter.Seq[string]) []string {
	type match struct {
		name string
		cost float64
	}
	expected := normalizeName(name[:min(len(name), maxNameBytes)])
	var matches []match
	for candidate := range known {
		have := normalizeName(candidate)
		cost := float64(levenshtein.ComputeDistance(expected, have)) / float64(max(len(expected), len(have), 1))
		if len(expected) > 2 && len(have) > 2 &&
			(strings.Contains(have, expected) || strings.Contains(expected, have)) {
			cost /= 2
		}
		if cost <= 0.5 {
			matches = append(matches, match{candidate, cost})
		}
	}
	slices.SortFunc(matches, func(a, b match) int {
		return cmp.Or(cmp.Compare(a.cost, b.cost), cmp.Compare(a.name, b.name))
	})
	var names []string
	for _, m := range matches[:min(len(matches), maxSuggestions)] {
		names = append(names, m.name)
	}
	return names
}

// FormatSuggestion returns "Did you mean a, b?" for the nearest known names, or "".
func FormatSuggestion(name string, known iter.Seq[string]) string {
	names := FindNearestNames(name, known)
	if len(names) == 0 {
		return ""
	}
	return "Did you mean " + strings.Join(names, ", ") + "?"
}

var separators = strings.NewReplacer("-", "", "_", "", ".", "", " ", "")

func normalizeName(name string) string { return separators.Replace(strings.ToLower(name)) }
