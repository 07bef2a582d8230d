package loader

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/catalog/jsdoc"
	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/sandbox"
	"harbor/internal/sandbox/transpile"
	"harbor/internal/service/watcher"
)

const scriptsDirectory = "scripts"

// listScriptPaths finds scripts/ID.js, sorted by name.
func listScriptPaths(serviceDirectory string) (paths []string, err error) {
	root := filepath.Join(serviceDirectory, scriptsDirectory)
	if !isDirectory(root) {
		return nil, nil
	}
	entries, err := os.ReadDir(root)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	for _, entry := range entries {
		path := filepath.Join(root, entry.Name())
		if filepath.Ext(path) == ".js" && !watcher.IsHidden(entry.Name()) && !isDirectory(path) {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// readScripts adds the saved scripts in serviceDirectory to inputs. One that is invalid has an Err, and does not
// fail its service.
func (inputs *serviceInputs) readScripts(serviceDirectory string) error {
	paths, err := listScriptPaths(serviceDirectory)
	for _, path := range paths {
		fileName := filepath.Base(path)
		id := strings.TrimSuffix(fileName, ".js")
		if !catalog.IsScriptID(id) {
			inputs.warnings = append(inputs.warnings,
				fmt.Sprintf("scripts/%s is ignored: name a script with letters, digits, - and _", fileName))
			continue
		}
		script := &catalog.Script{ID: id, Name: inputs.config.Name + "/" + id}
		inputs.scripts = append(inputs.scripts, script)
		if script.Err = compileScript(script, path); script.Err != nil {
			continue
		}
		if script.Description == "" {
			inputs.warnings = append(inputs.warnings,
				fmt.Sprintf("scripts/%s has no description to search; begin it with /** What it does. */", fileName))
		}
		inputs.base.Entries = append(inputs.base.Entries,
			catalog.Entry{Kind: catalog.ScriptKind, Name: id, Summary: script.Description, Script: script})
	}
	return err
}

// compileScript fills in script from the file at path.
func compileScript(script *catalog.Script, path string) error {
	text, err := config.ReadText(path)
	if err != nil {
		return err
	}
	if len(text) > sandbox.MaxCodeBytes {
		return fmt.Errorf("%s is %d bytes, and the limit is %d", path, len(text), sandbox.MaxCodeBytes)
	}
	code := string(text)
	program, err := transpile.CompileJavaScript(code)
	if syntaxErr, ok := errors.AsType[*transpile.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: %w", path, syntaxErr.Line, err)
	}
	header := jsdoc.ParseHeader(code)
	script.Description, script.Signature = header.Description, header.FormatSignature()
	script.Example = fmt.Sprintf("await scripts.run(%s, %s)", jsontree.MustEncode(script.Name), header.FormatExample())
	script.Program, script.References = program.Text, catalog.ListScriptReferences(code)
	return nil
}
