package loader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"harbor/internal/catalog"
	"harbor/internal/config"
	"harbor/internal/service/watcher"
	"harbor/internal/upstream"
	"harbor/internal/upstream/kinds"
)

const (
	maxReadAttempts = 3
	// modTimeResolution is how far a file's modification time may lag the clock.
	modTimeResolution = 20 * time.Millisecond
	// fetchRetryInterval is how often a definition's URL is tried after it has failed.
	fetchRetryInterval = 15 * time.Second
)

// serviceInputs are what a service is built from, all from one state of its files.
type serviceInputs struct {
	config *config.Service
	kind   upstream.Kind
	source upstream.DefinitionSource
	// definition is nil, and revision is zero, if reading the definition failed.
	definition upstream.Definition
	revision   upstream.Revision
	// base is a catalog without operations.
	base     *catalog.Service
	scripts  []*catalog.Script
	warnings []string
	// isFetchDeferred is set if loadPass.fetchTimeout expired. Any definition is then the fallback.
	isFetchDeferred bool
}

// loadPass is one pass over some locations.
type loadPass struct {
	*Loader
	gateway *config.Gateway
	// minFileAge is how long files must have been unmodified before they are read.
	minFileAge time.Duration
	// fetchTimeout, unless zero, is how long to wait for a definition's URL before deferring the fetch.
	fetchTimeout time.Duration
	// shouldRefetch fetches a definition's URL even if no file has changed.
	shouldRefetch bool
	// parseSlots bounds how many definitions are read from files concurrently. It may be nil.
	parseSlots chan struct{}
}

// loadEntry reads a location, and builds its service only if no file changed during the read.
// previous may be nil.
func (p loadPass) loadEntry(ctx context.Context, at location, previous *entry) *entry {
	if previous == nil {
		previous = &entry{location: at, name: cmp.Or(at.alias, filepath.Base(at.directory))}
	}
	referencedFiles := previous.referencedFiles
	for range maxReadAttempts {
		startTime := time.Now()
		paths := at.listPaths(referencedFiles)
		statesBefore := watcher.ReadFileStates(paths)
		if p.minFileAge > 0 && statesBefore.IsModifiedSince(startTime.Add(-p.minFileAge)) {
			break
		}
		next := &entry{location: at, name: previous.name, service: previous.service}
		inputs := p.readEntry(ctx, next, previous)
		next.watchedPaths = at.listPaths(next.referencedFiles)
		if inputs == nil && next.hasSameResult(previous) {
			return next
		}
		newFiles := slices.DeleteFunc(slices.Clone(next.referencedFiles), func(path string) bool {
			return slices.Contains(paths, path)
		})
		if !statesBefore.IsEqual(watcher.ReadFileStates(at.listPaths(referencedFiles))) ||
			watcher.ReadFileStates(newFiles).IsModifiedSince(startTime.Add(-modTimeResolution)) {
			referencedFiles = next.referencedFiles
			continue
		}
		if inputs != nil {
			p.rebuildEntry(next, inputs)
		}
		return next
	}
	unchanged := *previous
	unchanged.watchedPaths, unchanged.isUnstable = at.listPaths(referencedFiles), true
	if p.minFileAge == 0 && unchanged.service == nil {
		unchanged.err = fmt.Errorf("the files of %s changed during each of %d attempts to read them",
			unchanged.name, maxReadAttempts)
	}
	return &unchanged
}

// readEntry fills in next, and returns the inputs if there is a new service to build.
func (p loadPass) readEntry(ctx context.Context, next, previous *entry) *serviceInputs {
	serviceConfig, err := p.readConfig(next.location)
	if err != nil {
		next.err, next.referencedFiles, next.pollInterval = err, previous.referencedFiles, previous.pollInterval
		// A missing file is watched, so that creating it triggers a reload.
		missing, ok := errors.AsType[*fs.PathError](err)
		if ok && !slices.Contains(next.referencedFiles, missing.Path) {
			next.referencedFiles = append(slices.Clip(next.referencedFiles), missing.Path)
		}
		return nil
	}
	if next.service == nil || !serviceConfig.Enabled {
		next.name = serviceConfig.Name
	}
	if !serviceConfig.Enabled {
		next.service = nil
		return nil
	}
	next.pollInterval = config.FromMilliseconds(serviceConfig.RefreshMS)
	kind := kinds.SelectKind(serviceConfig)
	inputs := &serviceInputs{config: serviceConfig, kind: kind, source: kind.GetDefinitionSource(serviceConfig)}
	isRemote := inputs.source == upstream.SourceURL
	isRefetch := isRemote && p.shouldRefetch
	if previous.filesHash != 0 && !isRefetch {
		filesHash := p.hashFiles(next.location, serviceConfig, previous.referencedFiles)
		if isRemote && filesHash == previous.filesHash {
			*next = *previous
			next.isUnstable = false
			return nil
		}
		if next.service != nil && filesHash == next.service.filesHash {
			next.referencedFiles, next.filesHash = previous.referencedFiles, filesHash
			return nil
		}
	}

	err = p.readInputs(ctx, next.location, inputs)
	next.referencedFiles = slices.Concat(serviceConfig.Files, inputs.revision.Files)
	if inputs.definition == nil {
		// The error may be in any file that the previous definition had.
		files := slices.Concat(serviceConfig.Files, previous.referencedFiles)
		next.referencedFiles = slices.Compact(slices.Sorted(slices.Values(files)))
	}
	next.filesHash = p.hashFiles(next.location, serviceConfig, next.referencedFiles)
	switch {
	case inputs.isFetchDeferred && (err != nil || next.service != nil):
		next.deferFetch()
		return nil
	case err != nil:
		next.err = err
		if isRemote {
			next.pollInterval = cmp.Or(next.pollInterval, fetchRetryInterval)
		}
		return nil
	case isRefetch && next.service != nil:
		return p.filterRefetchedInputs(inputs, next, previous)
	}
	return inputs
}

// filterRefetchedInputs returns inputs if they are newer than next.service, and nil otherwise.
func (p loadPass) filterRefetchedInputs(inputs *serviceInputs, next, previous *entry) *serviceInputs {
	current := next.service
	hasFallenBack := current.isFetched && inputs.revision.URL == ""
	if hasFallenBack && current.filesHash == p.hashFiles(next.location, inputs.config, previous.referencedFiles) {
		// The fallback is older than the definition being served.
		next.referencedFiles, next.filesHash = previous.referencedFiles, current.filesHash
		next.err = errors.New("the spec's URL could not be fetched again")
		return nil
	}
	if next.filesHash == current.filesHash && p.hashRevision(inputs.revision) == current.definitionHash {
		return nil
	}
	return inputs
}

func (p loadPass) readConfig(at location) (serviceConfig *config.Service, err error) {
	if at.directory == "" {
		serviceConfig, err = p.gateway.ReadServer(at.alias)
	} else {
		serviceConfig, err = p.gateway.ReadDirectory(at.directory)
	}
	if err != nil || !serviceConfig.Enabled {
		return serviceConfig, err
	}
	if err := catalog.CheckServiceName(serviceConfig.Name); err != nil {
		return nil, serviceConfig.LocateNameError(err)
	}
	return serviceConfig, nil
}

// readInputs fills in as much of inputs as it can read.
func (p loadPass) readInputs(ctx context.Context, at location, inputs *serviceInputs) (err error) {
	if err := p.readDefinition(ctx, inputs); err != nil {
		return err
	}
	base := &catalog.Service{
		Name: inputs.config.Name, Description: inputs.config.Description, Skills: []catalog.Skill{},
	}
	inputs.base = base
	if at.directory == "" {
		return nil
	}
	if base.Skills, inputs.warnings, err = readSkills(at.directory); err != nil {
		return err
	}
	if base.Entries, err = readSearchEntries(at.directory); err != nil {
		return err
	}
	return inputs.readScripts(at.directory)
}

func (p loadPass) readDefinition(ctx context.Context, inputs *serviceInputs) error {
	if inputs.source == upstream.SourceFile && p.parseSlots != nil {
		p.parseSlots <- struct{}{}
		defer func() { <-p.parseSlots }()
	}
	timeout := config.FromMilliseconds(inputs.config.RefreshTimeoutMS)
	canDefer := inputs.source == upstream.SourceURL && p.fetchTimeout > 0 && p.fetchTimeout < timeout
	if canDefer {
		timeout = p.fetchTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	definition, err := inputs.kind.ReadDefinition(ctx, inputs.config)
	if err == nil {
		inputs.definition, inputs.revision = definition, definition.GetRevision()
		p.parsedBytes.Add(int64(len(inputs.revision.Content)))
	}
	inputs.isFetchDeferred = canDefer && ctx.Err() != nil && inputs.revision.URL == ""
	return err
}
