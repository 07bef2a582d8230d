package service

import (
	"context"
	"iter"
	"slices"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/auth"
	"harbor/internal/catalog"
	"harbor/internal/catalog/search"
)

// maxSearchSuggestions is how many search hits an unknown operation's error adds to the similar names.
const maxSearchSuggestions = 2

// Access is a service together with a caller that it has accepted.
type Access struct {
	*Service
	Caller *auth.Principal
}

// IsOperationHidden reports whether the caller can never call operation, and so is not shown it.
func (a Access) IsOperationHidden(operation *catalog.Operation) bool {
	return a.Policy.IsOperationHidden(operation, a.Caller)
}

// ListVisibleOperations yields the operations of c that the caller is shown.
func (a Access) ListVisibleOperations(c *catalog.Service) iter.Seq[*catalog.Operation] {
	return func(yield func(*catalog.Operation) bool) {
		for _, operation := range c.Operations {
			if !a.IsOperationHidden(operation) && !yield(operation) {
				return
			}
		}
	}
}

// GetSkillCatalog returns a catalog with the skills that the caller is shown. It waits until StartDeadline for an
// upstream that is starting, which may add skills.
func (a Access) GetSkillCatalog(ctx context.Context) *catalog.Service {
	ctx, cancel := context.WithDeadline(ctx, a.StartDeadline)
	defer cancel()
	c, _ := a.Upstream.GetCatalog(ctx) // An upstream that is down keeps its skills.
	isHidden := func(skill catalog.Skill) bool { return skill.Operation != nil && a.IsOperationHidden(skill.Operation) }
	if !slices.ContainsFunc(c.Skills, isHidden) {
		return c
	}
	return &catalog.Service{Name: c.Name, Skills: slices.DeleteFunc(slices.Clone(c.Skills), isHidden)}
}

// GetSearchScope returns the part of c that the caller may search.
func (a Access) GetSearchScope(c *catalog.Service) search.Scope {
	if !a.Policy.CanHideOperations() {
		return search.Scope{Service: c}
	}
	return search.Scope{Service: c, Hidden: a.IsOperationHidden}
}

// GetVisibleOperation finds an operation that the caller may be shown.
func (a Access) GetVisibleOperation(ctx context.Context, name string) (*catalog.Operation, error) {
	operation, err := a.ResolveOperation(ctx, name)
	if err == nil && a.IsOperationHidden(operation) {
		return nil, a.newUnknownOperationError(a.GetCurrentCatalog(), name)
	}
	return operation, err
}

// ResolveOperation finds hidden operations too, so that a call to one fails with the rules that block it.
func (a Access) ResolveOperation(ctx context.Context, name string) (*catalog.Operation, error) {
	c, err := a.Upstream.GetCatalog(ctx)
	if operation := c.GetOperation(name); operation != nil {
		return operation, nil
	}
	if err != nil {
		return nil, err
	}
	return nil, a.newUnknownOperationError(c, name)
}

// newUnknownOperationError suggests operations with similar names, then those that a search for name finds.
func (a Access) newUnknownOperationError(c *catalog.Service, name string) error {
	var visibleNames []string
	for operation := range a.ListVisibleOperations(c) {
		visibleNames = append(visibleNames, operation.Name)
	}
	suggestions := apierror.FindNearestNames(name, slices.Values(visibleNames))
	for _, hit := range search.FindHits(name, maxSearchSuggestions, []search.Scope{a.GetSearchScope(c)}) {
		if _, found, _ := strings.Cut(hit.ID, "."); hit.Kind == "op" && !slices.Contains(suggestions, found) {
			suggestions = append(suggestions, found)
		}
	}
	err := apierror.New(apierror.UnknownOperation, "%s has no operation %.200q", c.Name, name)
	if len(suggestions) == 0 {
		return err.WithHint("Search for the operation, or list the service's operations with help.")
	}
	return err.WithHint("Did you mean %s?", strings.Join(suggestions, ", "))
}
