package scaffold

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestRefsToParentDirectories(t *testing.T) {
	for _, c := range []struct {
		spec, ref string
		followed  bool
	}{
		{"api/spec/main.json", "../common/pet.json", true},
		{"api/v1/spec/main.json", "../../common/pet.json", true},
		{"api/a/v1/spec/main.json", "../../../common/pet.json", false},
		{"api/spec/main.json", "../.private/pet.json", false},
		{"api/spec/main.json", "../.pet.json", false},
		{"Downloads/main.json", "../notes/pet.json", false},
	} {
		home := t.TempDir()
		t.Setenv("HOME", home)
		t.Setenv("USERPROFILE", home)
		main := writeFile(t, filepath.Join(home, c.spec), formatSpec("", `"responses": {"200": {"$ref": "`+c.ref+`"}}`))
		writeFile(t, filepath.Join(filepath.Dir(main), c.ref), `{"description": "from above"}`)
		f := scaffoldFromSpec(t, SpecOptions{Location: main}, "")
		if strings.Contains(string(f.specText), "from above") != c.followed || hasNote(f, c.ref) != c.followed ||
			hasNote(f, "not followed") == c.followed {
			t.Errorf("%s from %s gave %s and %q", c.ref, c.spec, f.specText, f.Notes)
		}
	}
}

func TestInvalidInputErrorsNameTheCause(t *testing.T) {
	dir := t.TempDir()
	page := writeFile(t, filepath.Join(dir, "page.yaml"), "\n<!DOCTYPE html>\n<html>\n<style>a { b: c }</style>\n")
	for location, expected := range map[string]string{
		dir: "is a directory", "h.invalid/openapi.json": "https://", page: "HTML",
	} {
		if _, err := FromSpec(t.Context(), SpecOptions{Name: "x", Location: location}); err == nil ||
			!strings.Contains(err.Error(), expected) {
			t.Errorf("%s gave %v", location, err)
		}
	}
	if _, err := ImportServers(writeFile(t, filepath.Join(dir, "deep.json"), strings.Repeat("[", 8<<20)),
		lookupEmptyEnv); err == nil {
		t.Error("endless nesting was accepted")
	}
	if f, err := FromCommand("x", []string{"no-such-program"}); err != nil ||
		!hasNote(f, "no program no-such-program") {
		t.Errorf("actual %+v, %v", f, err)
	}
}
