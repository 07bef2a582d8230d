package watcher

import (
	"maps"
	"os"
	"path/filepath"
	"time"
)

// maxSymlinkDepth ends a symlink loop.
const maxSymlinkDepth = 40

// FileStates is the metadata of some paths at one moment: each file, each symlink on the way to one, and
// each missing name (with a nil FileInfo). No key has a symlink above it, so the keys are what to watch.
type FileStates map[string]os.FileInfo

// ReadFileStates returns the current state of paths.
func ReadFileStates(paths []string) FileStates {
	states, resolved := FileStates{}, map[string]string{}
	var resolvePath func(path string, isRequested bool) string
	resolvePath = func(path string, isRequested bool) string {
		if target, isCached := resolved[path]; isCached && !isRequested {
			return target
		}
		resolved[path] = path
		if filepath.Dir(path) == path {
			return path
		}
		current := filepath.Join(resolvePath(filepath.Dir(path), false), filepath.Base(path))
		for range maxSymlinkDepth {
			info, err := os.Lstat(current)
			isSymlink := err == nil && info.Mode()&os.ModeSymlink != 0
			if isRequested || isSymlink || err != nil {
				states[current] = info
			}
			if !isSymlink {
				break
			}
			target, _ := os.Readlink(current)
			if !filepath.IsAbs(target) {
				target = filepath.Join(filepath.Dir(current), target)
			}
			current = filepath.Join(resolvePath(filepath.Dir(target), false), filepath.Base(target))
		}
		resolved[path] = current
		return current
	}
	for _, path := range paths {
		resolvePath(path, true)
	}
	return states
}

// IsEqual reports whether nothing was written, replaced or relinked between s and other.
func (s FileStates) IsEqual(other FileStates) bool {
	return maps.EqualFunc(s, other, func(a, b os.FileInfo) bool {
		if a == nil || b == nil {
			return a == b
		}
		return os.SameFile(a, b) && (a.IsDir() || a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()))
	})
}

// IsModifiedSince reports whether a file or symlink changed between start and now. A modification time
// in the future, from another machine's clock, does not count.
func (s FileStates) IsModifiedSince(start time.Time) bool {
	now := time.Now()
	for _, info := range s {
		if info != nil && !info.IsDir() && info.ModTime().After(start) && !info.ModTime().After(now) {
			return true
		}
	}
	return false
}
