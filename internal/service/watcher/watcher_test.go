package watcher

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"

	"harbor/internal/testenv"
)

func TestFileStatesDetectChanges(t *testing.T) {
	for name, changeFiles := range map[string]func(root string) error{
		"write":  func(root string) error { return os.WriteFile(filepath.Join(root, "v1", "a"), []byte("ab"), 0o600) },
		"create": func(root string) error { return os.WriteFile(filepath.Join(root, "v1", "absent"), nil, 0o600) },
		"delete": func(root string) error { return os.Remove(filepath.Join(root, "v1", "a")) },
		"relink": func(root string) error {
			testenv.RequireNoError(t, os.Remove(filepath.Join(root, "link")))
			return os.Symlink("v2", filepath.Join(root, "link"))
		},
	} {
		root := t.TempDir()
		testenv.WriteFiles(t, root, map[string]string{"v1/a": "a", "v2/a": "a"})
		if err := os.Symlink("v1", filepath.Join(root, "link")); err != nil {
			t.Skip(err)
		}
		paths := []string{filepath.Join(root, "link", "a"), filepath.Join(root, "link", "absent")}
		before := ReadFileStates(paths)
		if !before.IsEqual(ReadFileStates(paths)) {
			t.Errorf("%s: the states differ before any change", name)
		}
		testenv.RequireNoError(t, changeFiles(root))
		if before.IsEqual(ReadFileStates(paths)) {
			t.Errorf("%s: the change was not detected", name)
		}
	}
}

func TestIsModifiedSinceIgnoresFutureTimes(t *testing.T) {
	root := t.TempDir()
	testenv.WriteFiles(t, root, map[string]string{"a": ""})
	path, now := filepath.Join(root, "a"), time.Now()
	for offset, expected := range map[time.Duration]bool{-2 * time.Hour: false, -time.Minute: true, time.Hour: false} {
		testenv.RequireNoError(t, os.Chtimes(path, now, now.Add(offset)))
		if actual := ReadFileStates([]string{path}).IsModifiedSince(now.Add(-time.Hour)); actual != expected {
			t.Errorf("modification time offset %s: actual %t, expected %t", offset, actual, expected)
		}
	}
}

func TestOnlyWatchedFilesAndListingsAreRelevant(t *testing.T) {
	root := testenv.MustValue(filepath.EvalSymlinks(t.TempDir()))
	testenv.WriteFiles(t, root, map[string]string{"listed/a": "", "file": ""})
	paths := []string{filepath.Join(root, "listed"), filepath.Join(root, "file")}
	var w Watcher
	defer w.Close()
	for _, expected := range []bool{true, false} {
		if actual := testenv.MustValue(w.SetPaths(paths)); actual != expected {
			t.Errorf("hasNewWatch = %t, expected %t", actual, expected)
		}
	}
	for event, expected := range map[fsnotify.Event]bool{
		{Name: "file", Op: fsnotify.Write}:          true,
		{Name: "sibling", Op: fsnotify.Create}:      false,
		{Name: "listed/b", Op: fsnotify.Create}:     true,
		{Name: "listed/a", Op: fsnotify.Write}:      false,
		{Name: "listed/.swap", Op: fsnotify.Create}: false,
	} {
		event.Name = filepath.Join(root, event.Name)
		if actual := w.IsRelevant(event); actual != expected {
			t.Errorf("%s: actual %t, expected %t", event, actual, expected)
		}
	}
}
