package scaffold

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"harbor/internal/upstream/openapi/spec"
)

// maxParentDepth is the number of parent directories that a spec's $refs may reach.
const maxParentDepth = 2

// readLocal reads a spec on disk, with the files that it references in sibling directories. A spec is
// untrusted and a model reads what it includes, so hidden files and the home directory as a whole are
// excluded, and the included files are reported to the user.
func (f *ServiceDirectory) readLocal(ctx context.Context, location string) (*spec.Spec, error) {
	path, err := filepath.Abs(location)
	if err != nil {
		return nil, err
	}
	switch info, err := os.Stat(path); {
	case os.IsNotExist(err):
		return nil, fmt.Errorf("there is no file %s; "+
			"give the path of an OpenAPI spec, or its URL with http:// or https://", location)
	case err == nil && info.IsDir():
		return nil, fmt.Errorf("%s is a directory; name the spec's main file in it", location)
	}
	s, err := spec.ReadFile(path)
	if err != nil {
		return nil, err
	}
	specDirectory := filepath.Dir(path)
	var outside []string
	dir := specDirectory
	for range maxParentDepth {
		if dir = filepath.Dir(dir); !s.HasParentRefs || containsHomeDirectory(dir) {
			break
		}
		expanded, err := spec.LoadSpec(ctx, spec.Origin{Dir: dir, File: getRelativePath(dir, path)})
		if err != nil {
			return nil, err
		}
		names := listExternalFiles(specDirectory, expanded.Files)
		if slices.ContainsFunc(names, isHidden) {
			break
		}
		s, outside = expanded, names
	}
	if len(outside) > 0 {
		f.addNote("It includes files from outside its own directory: %s.", strings.Join(outside, ", "))
	}
	if s.HasParentRefs {
		f.addNote("Some of its $refs lead to hidden files or too far above its directory, and were not followed.")
	}
	return s, nil
}

// containsHomeDirectory reports whether dir is the home directory, an ancestor of it, or a root.
func containsHomeDirectory(dir string) bool {
	home, _ := os.UserHomeDir()
	return dir == filepath.Dir(dir) || filepath.IsLocal(getRelativePath(dir, home))
}

// listExternalFiles returns the files that are outside dir, as paths relative to it.
func listExternalFiles(dir string, files []string) (names []string) {
	for _, file := range files {
		if name := getRelativePath(dir, file); !filepath.IsLocal(name) {
			names = append(names, filepath.ToSlash(name))
		}
	}
	return names
}

func isHidden(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return part != ".." && strings.HasPrefix(part, ".")
	})
}

// getRelativePath returns "" for a path that cannot be reached from dir.
func getRelativePath(dir, path string) string {
	name, _ := filepath.Rel(dir, path)
	return name
}
