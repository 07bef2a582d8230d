package openapi

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"harbor/internal/catalog"
	"harbor/internal/config"
)

// This file applies api.readOperations and api.destructiveOperations.

var (
	templateVariable = regexp.MustCompile(`\{[^{}]*\}`)
	braceEscaper     = strings.NewReplacer("{", `\{`, "}", `\}`)
)

// matchesOperation reports whether selector matches op's name, or its method and its path as the spec writes it.
func matchesOperation(selector string, op *catalog.Operation) bool {
	method, glob := config.SplitOperationSelector(selector)
	if method == "" {
		return doublestar.MatchUnvalidated(glob, op.Name)
	}
	return method == op.Method && (glob == op.Path || doublestar.MatchUnvalidated(braceEscaper.Replace(glob), op.Path))
}

// classifyOperations returns ops with the operator's classification, and a warning for each selector without effect.
func classifyOperations(api config.API, ops []*catalog.Operation) (classified []*catalog.Operation, warnings []string) {
	classified = slices.Clone(ops)
	applySelectors := func(key string, selectors []string, isDestructive bool) {
		for _, selector := range selectors {
			method, _ := config.SplitOperationSelector(selector)
			hasEffect := method != "" && api.AllowUndocumented
			for i, op := range classified {
				if (isDestructive || op.Method == http.MethodPost) && matchesOperation(selector, op) {
					changed := *op
					changed.Write, changed.Destructive = isDestructive, isDestructive
					classified[i], hasEffect = &changed, true
				}
			}
			if !hasEffect {
				warnings = append(warnings,
					fmt.Sprintf("api.%s: %q matches no operation that it can apply to", key, selector))
			}
		}
	}
	applySelectors("readOperations", api.ReadOperations, false)
	applySelectors("destructiveOperations", api.DestructiveOperations, true)
	return classified, warnings
}

// classifyRoute returns the operation of an undocumented request. Servers differ in how they normalize a path, so
// it is a read only if it matches exactly, and destructive if its normalized form matches too.
func classifyRoute(api config.API, method string, segments []string) *catalog.Operation {
	matchesAny := func(selectors []string, path string, foldCase func(string) string) bool {
		return slices.ContainsFunc(selectors, func(selector string) bool {
			selectedMethod, glob := config.SplitOperationSelector(selector)
			return selectedMethod == method &&
				doublestar.MatchUnvalidated(foldCase(templateVariable.ReplaceAllString(glob, "*")), foldCase(path))
		})
	}
	escapedPath, normalizedPath := "", "/"+strings.Join(normalizeSegments(segments), "/")
	for _, text := range segments {
		escapedPath += "/" + strings.ReplaceAll(text, "/", "%2F")
	}
	foldPath := func(path string) string { return strings.TrimSuffix(strings.ToLower(path), "/") }
	isDestructive := method == http.MethodDelete || matchesAny(api.DestructiveOperations, escapedPath, foldPath) ||
		matchesAny(api.DestructiveOperations, normalizedPath, foldPath)
	isRead := catalog.IsRead(method) ||
		!strings.Contains(escapedPath, "%2F") && matchesAny(api.ReadOperations, escapedPath, strings.Clone)
	return &catalog.Operation{Method: method, Write: isDestructive || !isRead, Destructive: isDestructive}
}

// normalizeSegments returns segments as a lenient server routes them: split at decoded slashes, and without
// ";" parameters or empty segments.
func normalizeSegments(segments []string) (normalized []string) {
	for text := range strings.SplitSeq(strings.Join(segments, "/"), "/") {
		if name, _, _ := strings.Cut(text, ";"); name != "" {
			normalized = append(normalized, name)
		}
	}
	return normalized
}
