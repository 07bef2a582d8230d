package testenv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// RealSpec is a row of specs.tsv.
type RealSpec struct {
	// File is relative to GetSpecsDirectory.
	File string
	// Operations is the expected operation count, in decimal.
	Operations string
}

// ListRealSpecs lists the real API descriptions.
func ListRealSpecs(t testing.TB) (all []RealSpec) {
	t.Helper()
	table, err := os.ReadFile(filepath.Join(GetDataDirectory(t), "specs.tsv"))
	RequireNoError(t, err)
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		cells := strings.Split(row, "\t")
		all = append(all, RealSpec{File: cells[0], Operations: cells[5]})
	}
	if len(all) == 0 {
		t.Fatal("specs.tsv has no rows")
	}
	return all
}
