package testenv

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// AssertContains fails the test for each substring that actual lacks. An empty substring always fails.
func AssertContains(t testing.TB, actual string, substrings ...string) {
	t.Helper()
	for _, expected := range substrings {
		if expected == "" || !strings.Contains(actual, expected) {
			t.Errorf("expected the substring %q, actual:\n%.3000s", expected, actual)
		}
	}
}

// RequireEqual ends the test if actual differs from expected.
func RequireEqual[T any](t testing.TB, expected, actual T) {
	t.Helper()
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Fatalf("-expected +actual:\n%.3000s", diff)
	}
}
