// Package watcher detects changes to files, through symlinks and atomic replacements.
package watcher

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fsnotify/fsnotify"
)

// Watcher receives file system events for a set of paths. Its zero value watches nothing.
// It is not safe for concurrent use.
type Watcher struct {
	// Events and Errors are nil until SetPaths succeeds. Filter the events with IsRelevant.
	Events <-chan fsnotify.Event
	Errors <-chan error

	notifier *fsnotify.Watcher
	paths    FileStates
	// directories are those being watched, as each was when its watch was added.
	directories map[string]os.FileInfo
}

// SetPaths replaces the watched paths: files, and directories whose listing matters.
// If hasNewWatch is set, a change from just before the call may have been missed.
func (w *Watcher) SetPaths(paths []string) (hasNewWatch bool, err error) {
	if w.notifier == nil {
		if w.notifier, err = fsnotify.NewWatcher(); err != nil {
			return false, err
		}
		w.Events, w.Errors = w.notifier.Events, w.notifier.Errors
	}
	previousPaths := w.paths
	w.paths = ReadFileStates(paths)
	directories := map[string]os.FileInfo{}
	for path, info := range w.paths {
		_, wasWatched := previousPaths[path]
		hasNewWatch = hasNewWatch || !wasWatched
		if info != nil && info.IsDir() {
			directories[path] = info
		}
		// A file is watched through its directory, since editors replace the file itself.
		if parent := filepath.Dir(path); directories[parent] == nil {
			if info, err := os.Stat(parent); err == nil {
				directories[parent] = info
			}
		}
	}
	hasNewDirectory, err := w.setDirectories(directories)
	return hasNewWatch || hasNewDirectory, err
}

func (w *Watcher) setDirectories(directories map[string]os.FileInfo) (hasNewWatch bool, err error) {
	isActive := map[string]bool{}
	for _, directory := range w.notifier.WatchList() {
		isActive[directory] = os.SameFile(w.directories[directory], directories[directory])
		if !isActive[directory] {
			_ = w.notifier.Remove(directory) // Deleting a directory has already removed its watch.
		}
	}
	w.directories = directories
	for directory := range directories {
		if isActive[directory] {
			continue
		}
		if addErr := w.notifier.Add(directory); addErr == nil || errors.Is(addErr, fs.ErrNotExist) {
			hasNewWatch = true
		} else {
			err = addErr
		}
	}
	return hasNewWatch, err
}

// IsRelevant reports whether event changes a watched file, or the listing of a watched directory.
func (w *Watcher) IsRelevant(event fsnotify.Event) bool {
	if _, isWatched := w.paths[event.Name]; isWatched {
		return true
	}
	_, isParentWatched := w.paths[filepath.Dir(event.Name)]
	return isParentWatched && !IsHidden(filepath.Base(event.Name)) &&
		event.Has(fsnotify.Create|fsnotify.Remove|fsnotify.Rename)
}

// Close removes every watch.
func (w *Watcher) Close() {
	if w.notifier != nil {
		w.notifier.Close()
	}
}

// IsHidden reports whether name is that of a dotfile, which a directory's listing ignores.
func IsHidden(name string) bool { return strings.HasPrefix(name, ".") }
