package loader

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"harbor/internal/auth/inbound"
	"harbor/internal/catalog"
	"harbor/internal/config"
	"harbor/internal/service"
)

// loadState is what the current snapshot was built from. It is immutable.
type loadState struct {
	gateway *config.Gateway
	entries []*entry
}

// indexByLocation accepts a nil state.
func (s *loadState) indexByLocation() map[location]*entry {
	entries := map[location]*entry{}
	if s != nil {
		for _, e := range s.entries {
			entries[e.location] = e
		}
	}
	return entries
}

func (s *loadState) findEntryIndex(at location) int {
	return slices.IndexFunc(s.entries, func(e *entry) bool { return e.location == at })
}

// publishEntries makes entries the current snapshot. The caller holds l.publishMutex.
func (l *Loader) publishEntries(gateway *config.Gateway, entries []*entry) {
	previous := l.state.Load().indexByLocation()
	directory, conflicts := l.buildDirectory(entries, previous)
	for len(conflicts) > 0 {
		for i, e := range entries {
			if err := conflicts[e.service]; err != nil {
				entries[i] = l.rejectEntry(e, previous[e.location], err)
			}
		}
		directory, conflicts = l.buildDirectory(entries, previous)
	}
	results := make([]service.LoadResult, 0, len(entries))
	for _, e := range entries {
		if e.service != nil {
			results = append(results, service.LoadResult{Name: e.name, Service: e.service.Service, Err: e.err})
		} else if e.err != nil {
			results = append(results, service.LoadResult{Name: e.name, Err: e.err})
		}
	}
	l.logChanges(previous, entries)
	l.state.Store(&loadState{gateway: gateway, entries: entries})
	l.options.Registry.PublishSnapshot(results, directory)
}

// rejectEntry turns e into a failed load, which keeps the previous version unless that is the one rejected.
func (l *Loader) rejectEntry(e, previous *entry, err error) *entry {
	l.discardEntry(e, previous)
	rejected := &entry{
		location: e.location, name: e.name, watchedPaths: e.watchedPaths, pollInterval: e.pollInterval, err: err,
	}
	if lastGood := previous.getService(); lastGood != nil && lastGood != e.service {
		rejected.service, rejected.name = lastGood, lastGood.Config.Name
	}
	return rejected
}

// buildDirectory indexes the authenticators of entries, or returns the services that conflict with others.
func (l *Loader) buildDirectory(
	entries []*entry, previous map[location]*entry,
) (directory *inbound.Directory, conflicts map[*loadedService]error) {
	// A service that already has a name keeps it, so those are indexed first.
	var existing, added []*loadedService
	for _, e := range entries {
		if e.service == nil {
			continue
		}
		if last := previous[e.location].getService(); last != nil && last.Config.Name == e.service.Config.Name {
			existing = append(existing, e.service)
		} else {
			added = append(added, e.service)
		}
	}
	byIdentifier := make(map[string]*loadedService, len(entries))
	authenticators := make(map[string]*inbound.Authenticator, len(entries))
	conflicts = map[*loadedService]error{}
	for _, s := range slices.Concat(existing, added) {
		identifier := catalog.ToIdentifier(s.Config.Name)
		if owner := byIdentifier[identifier]; owner != nil {
			conflicts[s] = fmt.Errorf("%s: the name %q is taken by %q in %s, as scripts call both %s; rename one",
				s.Config.File, s.Config.Name, owner.Config.Name, owner.Config.File, identifier)
			continue
		}
		byIdentifier[identifier], authenticators[s.Config.Name] = s, s.authenticator
	}
	if len(conflicts) > 0 {
		return nil, conflicts
	}
	directory, rejections := l.options.Validators.BuildDirectory(authenticators)
	for name, err := range rejections {
		conflicts[byIdentifier[catalog.ToIdentifier(name)]] = err
	}
	return directory, conflicts
}

// logChanges logs how entries differ from previous, which it consumes.
func (l *Loader) logChanges(previous map[location]*entry, entries []*entry) {
	for _, e := range entries {
		last := previous[e.location]
		if e.err != nil && (last == nil || !e.hasSameError(last)) {
			l.logLoadError(e)
		} else if e.err == nil && e.service != nil && e.service != last.getService() {
			l.logLoadedService(e.service)
		}
		if e.service != nil {
			delete(previous, e.location)
		}
	}
	for _, e := range previous {
		if e.service != nil {
			l.options.Log.Info("service removed", "service", e.name)
		}
	}
}

func (l *Loader) logLoadError(e *entry) {
	log := l.options.Log.With("service", e.name)
	switch {
	case errors.Is(e.err, errFetchDeferred):
		log.Warn("the spec's URL is slow, so it is fetched in the background")
	case e.service != nil:
		log.Error("service keeps its previous version", "error", e.err)
	default:
		log.Error("service skipped", "error", e.err)
	}
}

// logLoadedService omits the counts for an upstream that is still starting.
func (l *Loader) logLoadedService(s *loadedService) {
	log := l.options.Log.With("service", s.Config.Name)
	for _, script := range s.Scripts {
		if script.Err != nil {
			log.Error("a saved script cannot run", "error", script.Err)
		}
	}
	canceled, cancel := context.WithCancel(context.Background())
	cancel()
	current, err := s.Upstream.GetCatalog(canceled)
	if err != nil {
		log.Info("service loaded")
		return
	}
	log.Info("service loaded", "operations", len(current.Operations), "skills", len(current.Skills),
		"warnings", len(s.Warnings)+len(current.Warnings))
	for _, message := range s.Policy.ListUnmatchedGlobs(current.Operations) {
		log.Warn(message)
	}
}
