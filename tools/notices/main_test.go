package main

import (
	"os"
	"strings"
	"testing"

	"harbor/internal/testenv"
)

func TestNoticesFileIsCurrent(t *testing.T) {
	// Reading go.mod makes go test's cache notice a change in it.
	if _, err := os.ReadFile("../../go.mod"); err != nil {
		t.Fatal(err)
	}
	expected, err := generateNotices()
	testenv.RequireNoError(t, err)
	actual, err := os.ReadFile("../../THIRD_PARTY_NOTICES.txt")
	if err != nil || strings.ReplaceAll(string(actual), "\r\n", "\n") != expected {
		t.Error("the notices are out of date; run: go run ./tools/notices > THIRD_PARTY_NOTICES.txt")
	}
}
