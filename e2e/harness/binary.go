// Package harness starts the real harbor program, for tests that use it from outside.
package harness

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"harbor/internal/testenv"

	"github.com/gofrs/flock"
)

// GetRepositoryRoot returns the top of the checkout.
func GetRepositoryRoot() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "..", "..", "..")
}

// getBuildDirectory is stable across test runs, so that the binary and its engine are compiled once.
func getBuildDirectory() string {
	sum := sha256.Sum256(fmt.Append(nil, GetRepositoryRoot(), os.Getuid()))
	return filepath.Join(os.TempDir(), fmt.Sprintf("harbor-e2e-%x", sum[:6]))
}

var buildBinary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(getBuildDirectory(), "harbor")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	if err := os.MkdirAll(filepath.Join(getBuildDirectory(), "engine"), 0o700); err != nil {
		return "", err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	// Reading the directories invalidates go test's cache when the source changes.
	for _, dir := range []string{"cmd", "internal"} {
		err := filepath.WalkDir(filepath.Join(GetRepositoryRoot(), dir),
			func(_ string, _ fs.DirEntry, err error) error { return err })
		if err != nil {
			return "", err
		}
	}
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./cmd/harbor")
	cmd.Dir = GetRepositoryRoot()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building harbor: %w\n%s", err, out)
	}
	return path, nil
})

// GetBinaryPath returns the path of the program, built from this checkout.
func GetBinaryPath(t testing.TB) string {
	t.Helper()
	path, err := buildBinary()
	testenv.RequireNoError(t, err)
	return path
}
