// Package testenv finds what a test needs beyond Go. Where something is missing
// the test is skipped with the reason, or fails if CI=true.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// FindProgram returns the path of a program on PATH.
func FindProgram(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		skipOrFail(t, name+" is not on PATH")
	}
	return path
}

// FindNode returns Node.js: $HARBOR_TEST_NODE, or else the one on PATH.
func FindNode(t testing.TB) string {
	t.Helper()
	if os.Getenv("HARBOR_TEST_NODE") == "" {
		return FindProgram(t, "node")
	}
	return getPathFromEnv(t, "HARBOR_TEST_NODE")
}

// GetDataDirectory returns the directory of retrieval benchmarks and the list of real specs.
func GetDataDirectory(t testing.TB) string {
	t.Helper()
	return getPathFromEnv(t, "HARBOR_TEST_DATA")
}

// GetSpecsDirectory returns the directory of real API descriptions, unpacked.
func GetSpecsDirectory(t testing.TB) string {
	t.Helper()
	return getPathFromEnv(t, "HARBOR_TEST_SPECS")
}

// GetNodeModules returns a node_modules directory with the npm packages that tests use.
func GetNodeModules(t testing.TB) string {
	t.Helper()
	return getPathFromEnv(t, "HARBOR_TEST_NODE_MODULES")
}

func getPathFromEnv(t testing.TB, variable string) string {
	t.Helper()
	path := os.Getenv(variable)
	if path == "" {
		skipOrFail(t, variable+" is not set")
	}
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
	return path
}

func skipOrFail(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}
