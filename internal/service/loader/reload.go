package loader

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"harbor/internal/config"
	"harbor/internal/service"
	"harbor/internal/service/watcher"
)

// maxConcurrentLoads is high because a service that fetches its definition mostly waits.
const maxConcurrentLoads = 64

// reloadServices loads every location with the timeouts of pass, and publishes the result.
// isUnstable is set if it skipped a service whose files were still changing.
func (l *Loader) reloadServices(ctx context.Context, pass loadPass) (isUnstable bool, err error) {
	l.publishMutex.Lock()
	defer l.publishMutex.Unlock()
	if l.lifecycle.Err() != nil {
		return false, service.ErrClosed
	}
	state := l.state.Load()
	gateway, gatewayErr := l.options.ReadGateway()
	if gatewayErr != nil && state != nil {
		gateway = state.gateway
	}
	locations, listErr := l.listLocations(gateway)
	err = errors.Join(gatewayErr, listErr)
	if listErr != nil && !errors.Is(listErr, fs.ErrNotExist) && state != nil {
		return false, err
	}

	pass.Loader, pass.gateway, pass.parseSlots = l, gateway, make(chan struct{}, runtime.GOMAXPROCS(0))
	previous := state.indexByLocation()
	entries := make([]*entry, len(locations))
	var loads sync.WaitGroup
	loadSlots := make(chan struct{}, maxConcurrentLoads)
	for i, at := range locations {
		if ctx.Err() != nil {
			break
		}
		loadSlots <- struct{}{}
		loads.Go(func() {
			defer func() { <-loadSlots }()
			entries[i] = pass.loadEntry(ctx, at, previous[at])
		})
	}
	loads.Wait()
	if ctx.Err() != nil {
		for _, e := range entries {
			if e != nil {
				l.discardEntry(e, previous[e.location])
			}
		}
		return false, ctx.Err()
	}
	isUnstable = slices.ContainsFunc(entries, func(e *entry) bool { return e.isUnstable })
	l.publishEntries(gateway, entries)
	return isUnstable, err
}

// listLocations finds none if gateway is nil, since its "defaults" may be a service's only protection.
func (l *Loader) listLocations(gateway *config.Gateway) (locations []location, err error) {
	if gateway == nil {
		return nil, nil
	}
	var files []os.DirEntry
	if l.options.ServicesDir != "" {
		files, err = os.ReadDir(l.options.ServicesDir)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf(`%w; add a service with "harbor add", or name the directory with --services`, err)
		if l.options.ServicesOptional {
			err = nil
		}
	}
	for _, file := range files {
		path := filepath.Join(l.options.ServicesDir, file.Name())
		if !watcher.IsHidden(file.Name()) && (file.IsDir() || file.Type() == fs.ModeSymlink && isDirectory(path)) {
			locations = append(locations, location{directory: path})
		}
	}
	for _, alias := range gateway.ListAliases() {
		locations = append(locations, location{alias: alias})
	}
	return locations, err
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// refreshService reloads one location, and fetches its definition if that has a URL. It holds no lock
// during the fetch, so a slow server delays no other service.
func (l *Loader) refreshService(ctx context.Context, at location) {
	// The pinned snapshot keeps the previous upstream open while the next one is built from it.
	l.publishMutex.Lock()
	state := l.state.Load()
	snapshot, err := l.options.Registry.AcquireSnapshot(ctx)
	l.publishMutex.Unlock()
	if err != nil {
		return
	}
	defer snapshot.Release()
	index := state.findEntryIndex(at)
	if index < 0 {
		return
	}
	previous := state.entries[index]
	pass := loadPass{Loader: l, gateway: state.gateway, minFileAge: debounceInterval, shouldRefetch: true}
	next := pass.loadEntry(ctx, at, previous)
	if next.hasSameResult(previous) {
		return
	}

	l.publishMutex.Lock()
	defer l.publishMutex.Unlock()
	state = l.state.Load()
	index = state.findEntryIndex(at)
	isSuperseded := index < 0 || !state.entries[index].hasSameResult(previous) ||
		state.entries[index].filesHash != previous.filesHash
	if isSuperseded || ctx.Err() != nil {
		l.discardEntry(next, previous)
		return
	}
	entries := slices.Clone(state.entries)
	entries[index] = next
	l.publishEntries(state.gateway, entries)
}

// discardEntry closes the service that was built for an entry that will not be published.
func (l *Loader) discardEntry(e, previous *entry) {
	if e.service != nil && e.service != previous.getService() {
		l.options.Registry.RetireService(e.service.Service)
	}
}
