package spec

import (
	"fmt"
	"net/url"
	"path"
	"strings"

	"harbor/internal/jsontree"
)

// filesKey holds the files that a spec refers to, each under its name.
const filesKey = "x-harbor-files"

// documentSource provides a spec's files, from a directory or an HTTP origin.
type documentSource interface {
	// resolveName returns the name of the file at u in messages and in the bundle, or why it is not accessible.
	resolveName(u *url.URL) (string, error)
	readDocument(u *url.URL, b *budget) (jsontree.Value, error)
}

// bundle is a spec and the files that it refers to, as one document.
type bundle struct {
	name     string
	document jsontree.Value
	// refErrors holds the error of each $ref that could not be bundled.
	refErrors map[string]error
}

type bundledFile struct {
	url *url.URL
	key string
	// prefix is the $ref of the file's location in the bundle.
	prefix string
	doc    jsontree.Value
	err    error
}

type bundler struct {
	source    documentSource
	budget    *budget
	files     map[string]*bundledFile
	queue     []*bundledFile
	refErrors map[string]error
	err       error
}

// newBundle follows the $refs of doc, which was read from root.
func newBundle(s documentSource, b *budget, root *url.URL, doc jsontree.Value) (*bundle, error) {
	bd := &bundler{source: s, budget: b, files: map[string]*bundledFile{}, refErrors: map[string]error{}}
	name, err := s.resolveName(root)
	if err != nil {
		return nil, err
	}
	top := &bundledFile{url: root, key: name, doc: doc}
	// A spec that is only a $ref points to the real one, deeper in its directory.
	if ref := doc.GetRef(); ref != "" && doc.CountElements() == 1 {
		if top = bd.loadFile(top, ref); top.err != nil {
			return nil, fmt.Errorf("%s: %w", name, top.err)
		}
		bd.queue = nil
	}
	top.prefix = "#"
	bd.files[top.url.String()] = top
	if doc, err = bd.mergeFiles(top); err != nil {
		return nil, err
	}
	return &bundle{name: top.key, document: doc, refErrors: bd.refErrors}, nil
}

func (bd *bundler) mergeFiles(top *bundledFile) (jsontree.Value, error) {
	changed := false
	for ref := range iterateRefs(top.doc.GetRaw()) {
		changed = bd.localizeRef(top, ref) != ref || changed
	}
	if !changed || top.doc.GetKind() != jsontree.Object {
		return top.doc, bd.err
	}
	out := bd.appendFile(nil, top)
	out = append(appendKey(out[:len(out)-1], filesKey), '{')
	for i := 0; i < len(bd.queue); i++ {
		out = bd.appendFile(appendKey(out, bd.queue[i].key), bd.queue[i])
	}
	if bd.err != nil {
		return jsontree.Value{}, bd.err
	}
	doc, err := parseGeneratedJSON(append(out, "}}"...))
	if err != nil {
		return doc, fmt.Errorf("%s, with its files: %w", top.key, err)
	}
	return doc, nil
}

func (bd *bundler) appendFile(out []byte, f *bundledFile) []byte {
	return appendRewritten(out, f.doc.GetRaw(), func(ref string) string { return bd.localizeRef(f, ref) })
}

// localizeRef returns what a $ref in from becomes in the bundle.
func (bd *bundler) localizeRef(from *bundledFile, ref string) string {
	address, fragment, _ := strings.Cut(ref, "#")
	if address == "" && from.prefix == "#" || bd.err != nil {
		return ref
	}
	to := from
	if address != "" {
		to = bd.loadFile(from, address)
	}
	if to.err != nil {
		bd.refErrors[ref] = to.err
		return ref
	}
	if fragment != "" && fragment[0] != '/' { // "pet.yaml#Pet" is a common typo.
		fragment = "/" + fragment
	}
	return to.prefix + fragment
}

// loadFile reads the file at address, once.
func (bd *bundler) loadFile(from *bundledFile, address string) *bundledFile {
	u, err := from.url.Parse(address)
	if err != nil {
		return &bundledFile{err: fmt.Errorf("%q is not a valid URL", address)}
	}
	if f := bd.files[u.String()]; f != nil {
		return f
	}
	f := &bundledFile{url: u}
	if f.key, f.err = bd.source.resolveName(u); f.err != nil {
		return f
	}
	bd.files[u.String()] = f
	if len(bd.files) > MaxFiles {
		f.err = newFatalError("the spec refers to more than %d files; bundle it first", MaxFiles)
	} else {
		f.doc, f.err = bd.source.readDocument(u, bd.budget)
	}
	if f.err != nil {
		if f.err = fmt.Errorf("%s: %w", f.key, f.err); isFatalError(f.err) {
			bd.err = f.err
		}
		return f
	}
	if u.RawQuery != "" { // It tells files apart, but may hold a token.
		f.key = path.Join(f.key, fmt.Sprint(len(bd.files)))
	}
	f.prefix = "#/" + filesKey + "/" + escapePointerToken(f.key)
	bd.queue = append(bd.queue, f)
	return f
}
