package testenv

import (
	"encoding/json/v2"
	"os"
	"path/filepath"
	"testing"
	"time"
)

const (
	waitTimeout  = time.Minute
	pollInterval = 5 * time.Millisecond
)

// MustValue returns value, and panics if err is not nil.
func MustValue[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// MustDecodeJSON returns text as a T, and panics if it is not one.
func MustDecodeJSON[T any](text string) T {
	var value T
	err := json.Unmarshal([]byte(text), &value)
	return MustValue(value, err)
}

// RequireNoError ends the test if err is not nil.
func RequireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WaitUntil polls condition, and ends the test with description if it stays false for a minute.
func WaitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitTimeout); !condition(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out after %v waiting until %s", waitTimeout, description)
		}
	}
}

// ReadFile returns the content of the file at path, and ends the test if it cannot be read.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	RequireNoError(t, err)
	return string(content)
}

// WriteFiles creates or replaces files, by slash-separated path below directory.
func WriteFiles(t testing.TB, directory string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(directory, filepath.FromSlash(name))
		RequireNoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		RequireNoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
}
