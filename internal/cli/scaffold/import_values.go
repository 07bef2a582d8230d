package scaffold

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"harbor/internal/config"
	"harbor/internal/jsontree"
)

var (
	// placeholder is a variable in a client's syntax: ${A}, ${A:-b}, ${env:A}, ${input:a}, or Continue's
	// ${{ secrets.A }}.
	placeholder = regexp.MustCompile(`\$\{\{\s*(?:secrets\.)?([\w.-]+)\s*\}\}|` +
		`\$\{(?:(\w+):)??([^}:-][^}:]*)(:-([^}]*))?\}`)
	// openCodePlaceholder is {env:A} or {file:path}.
	openCodePlaceholder = regexp.MustCompile(`\$?(\{(?:env|file):[^}]+\})`)
	// shellVariable is a value that is only $A, which Gemini CLI and Copilot CLI expand.
	shellVariable = regexp.MustCompile(`^(Bearer )?\$([A-Z][A-Z0-9_]*)$`)
	// dotenvName is the name that a line of an "envFile" assigns.
	dotenvName = regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?([A-Za-z_]\w*)[ \t]*=`)
)

// isLiteral reports whether the file is Codex's, which expands nothing.
func (im *importer) isLiteral() bool { return im.file.root.GetMember("mcp_servers").IsPresent() }

// importValue returns the config value for text: a reference to a new variable if its literal part could be a
// secret, and otherwise text with its placeholders translated.
func (im *importer) importValue(text string, isSecret func(string) bool, suffix, description string) string {
	literal := text
	if !im.isLiteral() {
		text = openCodePlaceholder.ReplaceAllString(text, "$$$1")
		literal = placeholder.ReplaceAllString(text, "$5")
	}
	if literal != "" && isSecret(literal) {
		return im.newVariable(suffix, description)
	}
	return im.translatePlaceholders(text)
}

// normalizeShellVariable rewrites the value $A as ${A}, unless it is more likely a password.
func (im *importer) normalizeShellVariable(text string) string {
	match := shellVariable.FindStringSubmatch(text)
	if match == nil || im.isLiteral() {
		return text
	}
	if _, isSet := im.lookupEnv(match[2]); !isSet && !strings.Contains(match[2], "_") {
		return text
	}
	return match[1] + "${" + match[2] + "}"
}

func (im *importer) importArgument(words []string, index int) string {
	isSecret := newArgumentClassifier(words[index-1])
	// A proxy such as mcp-remote expands ${A} itself, from the "env" that it is given.
	isOwnReference := func(match []string) bool {
		value := im.config.MCP.Env[match[3]]
		return match[2] == "" && value != "" && value != match[0]
	}
	if slices.ContainsFunc(placeholder.FindAllStringSubmatch(words[index], -1), isOwnReference) &&
		!isSecret(placeholder.ReplaceAllString(words[index], "$5")) {
		return placeholder.ReplaceAllStringFunc(words[index], func(reference string) string {
			if isOwnReference(placeholder.FindStringSubmatch(reference)) {
				return escapeReferences(reference)
			}
			return im.translatePlaceholders(reference)
		})
	}
	return im.importValue(words[index], isSecret, fmt.Sprint("ARG_", index), fmt.Sprint("its argument number ", index))
}

func (im *importer) readEnvironment(variables jsontree.Value) {
	env := map[string]string{}
	// Codex and Goose pass variables on by name.
	for item := range im.entry.consumeMember("env_vars", "env_keys").IterateItems() {
		name := cmp.Or(item.GetText(), item.GetMember("name").GetText())
		env[name] = im.referenceClientVariable(name)
	}
	for name, value := range variables.IterateMembers() {
		if value.GetKind() != jsontree.Null {
			env[name] = im.importValue(im.normalizeShellVariable(value.GetText()), newValueClassifier(name), name,
				"the value of its env."+name)
		}
	}
	im.config.MCP.Env = env
	if path := im.entry.consumeMember("envFile").GetText(); path != "" {
		im.readEnvFile(path)
	}
}

// readEnvFile imports only the names in the file at path, since its values are secrets.
func (im *importer) readEnvFile(path string) {
	path = os.Expand(im.translatePlaceholders(expandTilde(path)), func(name string) string {
		value, _ := im.lookupEnv(name)
		return value
	})
	if !filepath.IsAbs(path) {
		path = filepath.Join(im.server.workspace, path)
	}
	text, err := config.ReadText(path)
	if err != nil {
		im.addNote(`Its "envFile" was not imported (%v). Add its variables to "mcp.env".`, err)
		return
	}
	// A line within a quoted value, such as a private key, can look like an assignment.
	for _, match := range dotenvName.FindAllStringSubmatch(quotedValue.ReplaceAllString(string(text), "="), -1) {
		if _, isSet := im.config.MCP.Env[match[1]]; !isSet {
			im.config.MCP.Env[match[1]] = im.newVariable(match[1], "the value of "+match[1]+` in its "envFile", `+path)
		}
	}
}

var quotedValue = regexp.MustCompile(`=[ \t]*(?:"(?:[^"\\]|\\.)*"|'[^']*')`)

func expandTilde(path string) string {
	if rest, hasTilde := strings.CutPrefix(path, "~/"); hasTilde {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return path
}

// referenceClientVariable refers to a variable that the client read, or to a new one if no config may read it.
func (im *importer) referenceClientVariable(name string) string {
	if config.CheckVariable(name) != nil {
		return im.newVariable(name, "what "+name+" held for the client")
	}
	return im.referenceVariable(name, "what it held for the client")
}

// translatePlaceholders turns a client's placeholders into Harbor's.
func (im *importer) translatePlaceholders(text string) string {
	if im.isLiteral() {
		return escapeReferences(text)
	}
	var out strings.Builder
	offset := 0
	for _, bounds := range placeholder.FindAllStringIndex(text, -1) {
		out.WriteString(escapeReferences(text[offset:bounds[0]]))
		out.WriteString(im.translatePlaceholder(placeholder.FindStringSubmatch(text[bounds[0]:bounds[1]])))
		offset = bounds[1]
	}
	return out.String() + escapeReferences(text[offset:])
}

func (im *importer) translatePlaceholder(match []string) string {
	kind, name, hasFallback, fallback := match[2], cmp.Or(match[1], match[3]), match[4] != "", match[5]
	if value := im.resolvePredefinedVariable(name); kind == "" && value != "" {
		if note := fmt.Sprintf("Its %s was read as %s.", match[0], value); !slices.Contains(im.Notes, note) {
			im.addNote("%s", note)
		}
		return escapeReferences(value)
	}
	_, isSet := im.lookupEnv(name)
	switch {
	case kind == "" && name == "userHome":
		return "${HOME}"
	case hasFallback && !isSet:
		return escapeReferences(fallback)
	case kind == "" || kind == "env" || kind == "localEnv":
		return im.referenceClientVariable(name)
	}
	description := "what the client put for " + match[0]
	if prompt := im.file.findInput(name).GetMember("description").GetText(); kind == "input" && prompt != "" {
		description += " (" + prompt + ")"
	}
	for _, variable := range im.Variables {
		if variable.Description == description {
			return "${" + variable.Name + "}"
		}
	}
	return im.newVariable(name, description)
}

// resolvePredefinedVariable returns the value of a variable that a client defines itself, or "".
func (im *importer) resolvePredefinedVariable(name string) string {
	switch name {
	case "workspaceFolder", "workspaceRoot", "cwd", "CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT", "extensionPath":
		return im.server.workspace
	case "workspaceFolderBasename", "workspaceRootFolderName":
		return filepath.Base(im.server.workspace)
	case "pathSeparator", "/":
		return string(filepath.Separator)
	}
	return ""
}
