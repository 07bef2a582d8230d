package service

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"harbor/internal/catalog"
)

// Status is the health of one service.
type Status struct {
	Name               string
	Operations, Skills int
	// Warnings is never nil.
	Warnings []string
	// Err fails "harbor check". Service is also set if it still accepts calls: after a failed reload,
	// with its upstream down, with a policy glob that matches nothing, or with an invalid saved script.
	Err error
	// Service and Catalog are nil for a service that is skipped. They are for
	// reading; make calls through a View.
	Service *Service
	Catalog *catalog.Service
}

// ListStatuses reports on every enabled service, sorted by name. It waits for the first snapshot, and
// for upstreams that are still starting, until ctx ends.
func (r *Registry) ListStatuses(ctx context.Context) []Status {
	snapshot, err := r.AcquireSnapshot(ctx)
	if err != nil {
		return nil
	}
	defer snapshot.Release()
	statuses := make([]Status, len(snapshot.results))
	for i, result := range snapshot.results {
		statuses[i] = result.buildStatus(ctx)
	}
	slices.SortStableFunc(statuses, func(a, b Status) int { return cmp.Compare(a.Name, b.Name) })
	return statuses
}

func (r LoadResult) buildStatus(ctx context.Context) Status {
	status := Status{Name: r.Name, Warnings: []string{}, Err: r.Err, Service: r.Service}
	if r.Service == nil {
		return status
	}
	current, upstreamErr := r.Service.Upstream.GetCatalog(ctx)
	status.Catalog = current
	status.Operations, status.Skills = len(current.Operations), len(current.Skills)
	status.Warnings = append(append(status.Warnings, r.Service.Warnings...), current.Warnings...)
	errs := []error{r.Err, upstreamErr}
	for _, script := range r.Service.Scripts {
		errs = append(errs, script.Err)
	}
	if upstreamErr == nil {
		for _, message := range r.Service.Policy.ListUnmatchedGlobs(current.Operations) {
			errs = append(errs, errors.New(message))
		}
	}
	status.Err = errors.Join(errs...)
	return status
}

// ListNames returns the sorted names of the services being served. It does not wait for the first snapshot.
func (r *Registry) ListNames() []string {
	names := []string{}
	if snapshot := r.current.Load(); snapshot != nil {
		for _, service := range snapshot.services {
			names = append(names, service.Config.Name)
		}
	}
	return names
}
