package spec

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"harbor/internal/jsontree"
)

// directoryRoot represents the directory in a file's URL. No $ref can contain it, so a path that leaves the
// directory cannot re-enter it.
const directoryRoot = "/\x00/"

var errOutsideDirectory = errors.New("it is outside the service's directory")

// directorySource is the documentSource of a spec on disk.
type directorySource struct {
	dir string
	// root is dir with its links resolved.
	root *os.Root
	// config is the service's config.json, which may hold secrets; nil if there is none.
	config fs.FileInfo
	files  []string
}

func loadDirectory(origin Origin) (*Spec, error) {
	name, err := findSpec(origin)
	if err != nil {
		return nil, err
	}
	resolved, err := resolveRealPath(origin.Dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(resolved)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	f := &directorySource{dir: origin.Dir, root: root}
	f.config, _ = os.Stat(filepath.Join(origin.Dir, "config.json"))

	// The operator chose the root document, so it alone may be a symbolic link to any location.
	b := &budget{}
	doc, err := f.decodeFile(name, filepath.Join(origin.Dir, name), os.Open, b)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	bundle, err := newBundle(f, b, &url.URL{Path: directoryRoot + filepath.ToSlash(name)}, doc)
	if err != nil {
		return nil, err
	}
	spec, err := buildSpec(bundle, "https")
	if err != nil {
		return nil, err
	}
	spec.Files = f.files
	for ref, err := range bundle.refErrors {
		spec.HasParentRefs = spec.HasParentRefs ||
			errors.Is(err, errOutsideDirectory) && strings.HasPrefix(path.Clean(ref), "../")
	}
	return spec, nil
}

func findSpec(origin Origin) (string, error) {
	if origin.File != "" {
		return origin.File, nil
	}
	var found []string
	for _, name := range []string{"spec.yaml", "spec.yml", "spec.json", "spec.yaml.gz", "spec.yml.gz", "spec.json.gz"} {
		if _, err := os.Stat(filepath.Join(origin.Dir, name)); !errors.Is(err, fs.ErrNotExist) {
			found = append(found, name)
		}
	}
	switch len(found) {
	case 0:
		return "", fmt.Errorf("%s has no spec.yaml, spec.yml or spec.json; add one, or set spec.url or mcp in "+
			`config.json; an API with no spec needs "spec": {"source": "none"}`, origin.Dir)
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("%s has %s; keep one", origin.Dir, strings.Join(found, " and "))
}

func (f *directorySource) resolveName(u *url.URL) (string, error) {
	name, inside := strings.CutPrefix(path.Clean(u.Path), directoryRoot)
	if !inside || u.Scheme != "" || u.Host != "" {
		return "", errOutsideDirectory
	}
	return name, nil
}

func (f *directorySource) readDocument(u *url.URL, b *budget) (jsontree.Value, error) {
	name, err := f.resolveName(u)
	if err != nil {
		return jsontree.Value{}, err
	}
	resolved, err := filepath.EvalSymlinks(filepath.Join(f.root.Name(), name))
	if err != nil {
		return jsontree.Value{}, unwrapPathError(err)
	}
	local, err := filepath.Rel(f.root.Name(), resolved)
	if err != nil || !filepath.IsLocal(local) {
		return jsontree.Value{}, errOutsideDirectory
	}
	// Opening through the root holds even if a link has changed since.
	return f.decodeFile(name, resolved, func(string) (*os.File, error) { return f.root.Open(local) }, b)
}

func (f *directorySource) decodeFile(
	name, location string, open func(string) (*os.File, error), b *budget,
) (jsontree.Value, error) {
	info, err := os.Stat(location)
	switch {
	case err != nil:
		return jsontree.Value{}, unwrapPathError(err)
	case !info.Mode().IsRegular():
		return jsontree.Value{}, errors.New("it is not a regular file")
	case len(f.files) > 0 && os.SameFile(info, f.config):
		return jsontree.Value{}, errors.New("a spec may not include the service's configuration")
	}
	file, err := open(location)
	if err != nil {
		return jsontree.Value{}, unwrapPathError(err)
	}
	defer file.Close()
	f.files = append(f.files, filepath.Join(f.dir, name))
	return b.decodeDocument(name, file, info.Size())
}

func resolveRealPath(dir string) (string, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(abs)
}

// unwrapPathError is for messages that already name the file.
func unwrapPathError(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
