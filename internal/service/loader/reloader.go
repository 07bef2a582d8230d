package loader

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"harbor/internal/service/watcher"
)

const (
	// debounceInterval is how long files must be unmodified before they are read.
	debounceInterval = 100 * time.Millisecond
	// maxDebounceDelay keeps one frequently modified directory from delaying the others.
	maxDebounceDelay = time.Second
	// filePollInterval is how often files are read when they cannot be watched.
	filePollInterval = 2 * time.Second
	// blockingFetchTimeout is how long a definition's URL may delay the reload of the other services.
	blockingFetchTimeout = 2 * time.Second
	// releaseThresholdBytes is how much must have been parsed to justify a forced garbage collection.
	releaseThresholdBytes = 1 << 20
)

// allLocations is the poll that finds added and removed services.
var allLocations location

// reloader is the one goroutine that decides when to load.
type reloader struct {
	*Loader
	watcher watcher.Watcher
	// reloadTimer fires the next reload, which is for the events since firstEventTime.
	reloadTimer    *time.Timer
	firstEventTime time.Time
	// nextPollTimes has each polled location. The time is zero while its poll is running.
	nextPollTimes  map[location]time.Time
	completedPolls chan location
	// These keep a repeated error from being logged again.
	lastLoadError       string
	hasLoggedWatchError bool
}

func newReloader(l *Loader) *reloader {
	return &reloader{
		Loader:         l,
		reloadTimer:    time.NewTimer(time.Hour),
		nextPollTimes:  map[location]time.Time{},
		completedPolls: make(chan location),
	}
}

func (r *reloader) runEventLoop(ctx context.Context) {
	var polls sync.WaitGroup
	defer polls.Wait()
	defer r.watcher.Close()
	defer r.reloadTimer.Stop()

	r.reloadAndWatch(ctx, 0)
	pollTimer := r.schedulePolls()
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-r.watcher.Events:
			if r.watcher.IsRelevant(event) {
				r.scheduleReload()
			}
		case <-r.watcher.Errors: //nolint:errcheck // Any error means that events were lost.
			r.scheduleReload()
		case <-r.reloadTimer.C:
			r.reloadAndWatch(ctx, debounceInterval)
			pollTimer = r.schedulePolls()
		case now := <-pollTimer:
			for at, pollTime := range r.nextPollTimes {
				if !pollTime.IsZero() && !pollTime.After(now) {
					r.nextPollTimes[at] = time.Time{}
					polls.Go(func() { r.pollLocation(ctx, at) })
				}
			}
			pollTimer = r.schedulePolls()
		case at := <-r.completedPolls:
			delete(r.nextPollTimes, at)
			r.releaseParserMemory()
			pollTimer = r.schedulePolls()
		}
	}
}

func (r *reloader) scheduleReload() {
	r.firstEventTime = cmp.Or(r.firstEventTime, time.Now())
	r.reloadTimer.Reset(min(debounceInterval, maxDebounceDelay-time.Since(r.firstEventTime)))
}

// reloadAndWatch reloads the services, and then watches the files that they were read from.
func (r *reloader) reloadAndWatch(ctx context.Context, minFileAge time.Duration) {
	r.firstEventTime = time.Time{}
	r.reloadTimer.Stop()
	isUnstable, err := r.reloadServices(ctx, loadPass{minFileAge: minFileAge, fetchTimeout: blockingFetchTimeout})
	if ctx.Err() != nil {
		return
	}
	if err == nil {
		r.lastLoadError = ""
	} else if err.Error() != r.lastLoadError {
		r.lastLoadError = err.Error()
		r.options.Log.Error("services could not be read", "error", err)
	}

	hasNewWatch, err := r.watcher.SetPaths(r.listWatchedPaths())
	switch {
	case isUnstable || hasNewWatch:
		r.scheduleReload()
	case err != nil:
		if !r.hasLoggedWatchError {
			r.options.Log.Warn("files cannot be watched, so they are polled", "error", err)
		}
		r.hasLoggedWatchError = true
		r.reloadTimer.Reset(filePollInterval)
	}
	r.releaseParserMemory()
}

func (r *reloader) listWatchedPaths() []string {
	var paths []string
	if r.options.GatewayFile != "" {
		paths = append(paths, r.options.GatewayFile)
	}
	if directory := r.options.ServicesDir; directory != "" {
		paths = append(paths, directory)
		// A dangling symlink is not a service, but becomes one when its target appears.
		files, _ := os.ReadDir(directory)
		for _, file := range files {
			if file.Type() == os.ModeSymlink && !watcher.IsHidden(file.Name()) {
				paths = append(paths, filepath.Join(directory, file.Name()))
			}
		}
	}
	for _, e := range r.state.Load().entries {
		paths = append(paths, e.watchedPaths...)
	}
	return paths
}

// releaseParserMemory returns the memory that parsing used to the operating system.
func (r *reloader) releaseParserMemory() {
	if r.parsedBytes.Load() >= releaseThresholdBytes {
		r.parsedBytes.Store(0)
		debug.FreeOSMemory()
	}
}

func (r *reloader) listPollIntervals() map[location]time.Duration {
	intervals := map[location]time.Duration{}
	state := r.state.Load()
	if state == nil {
		return intervals
	}
	for _, e := range state.entries {
		if e.pollInterval > 0 {
			intervals[e.location] = e.pollInterval
			shortest := min(e.pollInterval, cmp.Or(intervals[allLocations], e.pollInterval))
			intervals[allLocations] = max(filePollInterval, shortest)
		}
	}
	return intervals
}

// schedulePolls updates r.nextPollTimes, and returns a timer for the earliest, or nil if there is none.
func (r *reloader) schedulePolls() <-chan time.Time {
	intervals := r.listPollIntervals()
	now := time.Now()
	for at, interval := range intervals {
		if pollTime, isScheduled := r.nextPollTimes[at]; !isScheduled || pollTime.After(now.Add(interval)) {
			r.nextPollTimes[at] = now.Add(interval)
		}
	}
	var earliest time.Time
	for at, pollTime := range r.nextPollTimes {
		if pollTime.IsZero() {
			continue
		}
		if intervals[at] == 0 {
			delete(r.nextPollTimes, at)
		} else if earliest.IsZero() || pollTime.Before(earliest) {
			earliest = pollTime
		}
	}
	if earliest.IsZero() {
		return nil
	}
	return time.After(time.Until(earliest))
}

func (r *reloader) pollLocation(ctx context.Context, at location) {
	if at == allLocations {
		r.reloadTimer.Reset(0)
	} else {
		r.refreshService(ctx, at)
	}
	select {
	case r.completedPolls <- at:
	case <-ctx.Done():
	}
}
