package catalog

import (
	"regexp"
	"slices"
	"strings"
)

// ScriptKind is the Kind of a saved script's Entry.
const ScriptKind = "script"

// maxScriptReferences bounds the scripts that one text has loaded in advance.
const maxScriptReferences = 32

// Script is a saved script.
type Script struct {
	// ID is the file's name without ".js", and Name is "service/ID".
	ID, Name    string
	Description string
	// Signature is a TypeScript function type, and Example is a call.
	Signature, Example string
	// Program is the script as a function expression, and References are the saved scripts that it names.
	Program    string
	References []string
	// Err says why the script cannot run, if it cannot.
	Err error
}

var (
	scriptIDPattern        = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_-]*$`)
	scriptReferencePattern = regexp.MustCompile("scripts\\.run\\(\\s*[\"'`]([^\"'`$\\\\\\n]+)[\"'`]")
)

// IsScriptID reports whether id can name a saved script.
func IsScriptID(id string) bool { return scriptIDPattern.MatchString(id) }

// SplitScriptName splits "service/ID", and reports whether name has that form.
func SplitScriptName(name string) (service, id string, ok bool) {
	service, id, _ = strings.Cut(name, "/")
	return service, id, serviceNamePattern.MatchString(service) && IsScriptID(id)
}

// ListScriptReferences returns the names that code passes to scripts.run as literals.
func ListScriptReferences(code string) (names []string) {
	if !strings.Contains(code, "scripts.run(") {
		return nil
	}
	for _, match := range scriptReferencePattern.FindAllStringSubmatch(code, -1) {
		_, _, isName := SplitScriptName(match[1])
		if isName && len(names) < maxScriptReferences && !slices.Contains(names, match[1]) {
			names = append(names, match[1])
		}
	}
	return names
}
