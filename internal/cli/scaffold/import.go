package scaffold

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/jsontree"
)

// ImportedFile is the result of importing a client's file.
type ImportedFile struct {
	Servers []ImportResult
	// IgnoredKeys are the file's top-level settings for servers or tools that were not imported.
	IgnoredKeys []string
}

// ImportResult is the result of importing one server.
type ImportResult struct {
	// Key is the server's name in that file.
	Key string
	// Directory is nil if Err is set, or if the server is Harbor itself.
	Directory *ServiceDirectory
	Err       error
}

// ImportServers converts the servers in a client's file. Each of a server's keys is converted or named in a note.
// Whatever might be a secret stays in that file, and the directory refers to a variable instead.
func ImportServers(path string, lookupEnv func(string) (string, bool)) (ImportedFile, error) {
	file, err := readClientFile(path)
	if err != nil {
		return ImportedFile{}, err
	}
	imported := ImportedFile{IgnoredKeys: file.listGlobalSettings()}
	usedIdentifiers := map[string]int{}
	for _, server := range file.listServers() {
		name := toServiceName(server.key)
		identifier := catalog.ToIdentifier(name)
		if usedIdentifiers[identifier]++; usedIdentifiers[identifier] > 1 {
			name += "-" + strconv.Itoa(usedIdentifiers[identifier])
		}
		im := &importer{file: file, server: server, entry: trackedObject{value: server.value}, lookupEnv: lookupEnv}
		result := ImportResult{Key: server.key}
		if result.Err = im.readServer(name); result.Err == nil && !im.isHarbor() {
			result.Directory = im.ServiceDirectory
		}
		imported.Servers = append(imported.Servers, result)
	}
	if imported.Servers == nil {
		return imported, fmt.Errorf(`%s has no servers under "mcpServers", "servers" or "mcp_servers"`, path)
	}
	return imported, nil
}

var notInName = regexp.MustCompile(`[^\pL\pN_-]+`)

func toServiceName(key string) string {
	name := strings.Trim(notInName.ReplaceAllString(key, "-"), "-")
	if catalog.CheckServiceName(name) != nil {
		name += "-mcp"
	}
	return name
}

// importer fills one directory.
type importer struct {
	*ServiceDirectory
	file      *clientFile
	server    clientServer
	entry     trackedObject
	lookupEnv func(string) (string, bool)
}

func (im *importer) isHarbor() bool {
	command := strings.ReplaceAll(im.config.MCP.Command, `\`, "/")
	return strings.TrimSuffix(filepath.Base(command), ".exe") == "harbor"
}

func (im *importer) readServer(name string) (err error) {
	if im.ServiceDirectory, err = newServiceDirectory(name, ""); err != nil {
		return err
	}
	if err := im.checkArrays(); err != nil {
		return err
	}
	transport := strings.ToLower(im.entry.consumeMember("type", "transport", "transportType").GetText())
	hasURL := slices.ContainsFunc(urlKeys, func(key string) bool { return !isEmpty(im.entry.value.GetMember(key)) })
	if hasURL && (isRemoteTransport(transport) || isEmpty(im.entry.value.GetMember("command"))) {
		err = im.readEndpoint(transport)
	} else {
		err = im.readCommand()
	}
	if err != nil {
		return err
	}
	im.entry.consumeMember("name")
	im.config.Description = escapeReferences(im.entry.consumeMember("description").GetText())
	im.readEnabled()
	im.readTimeouts()
	im.readToolFilters()
	im.readApprovalModes()
	im.reportUnconsumedKeys(&im.entry, "")
	return nil
}

// checkArrays rejects a list of another type, which would otherwise be read as empty.
func (im *importer) checkArrays() error {
	for _, key := range slices.Concat([]string{"args", "env_vars"}, allowedToolKeys, blockedToolKeys) {
		if value := im.entry.value.GetMember(key); !isEmpty(value) && value.GetKind() != jsontree.Array {
			return fmt.Errorf("its %q must be an array", key)
		}
	}
	return nil
}

func (im *importer) reportUnconsumedKeys(object *trackedObject, prefix string) {
	for _, key := range object.listUnconsumedKeys() {
		im.addNote("Its %q was not imported.", prefix+key)
	}
}

func (im *importer) disableService(reason string) {
	im.config.Enabled = new(false)
	im.addNote(`It has "enabled": false, because %s.`, reason)
}

func (im *importer) readEnabled() {
	disabled, enabled := im.entry.consumeMember("disabled").GetText(), im.entry.consumeMember("enabled").GetText()
	if disabled == "true" || enabled == "false" || im.server.isDisabled {
		im.disableService("it was disabled")
	}
	if im.entry.consumeMember("sandboxEnabled").IsTrue() {
		im.disableService(`it had "sandboxEnabled", and Harbor runs a subprocess with its own permissions; ` +
			`enable it if you accept that`)
	}
}

// maxTimeoutSeconds separates the units of "timeout": Cline, Roo Code and Goose count seconds, and the other
// clients milliseconds.
const maxTimeoutSeconds = 3600

func (im *importer) readTimeouts() {
	m := &im.config.MCP
	if m.StartTimeoutMS = im.readTimeout("startup_timeout_sec", 1000); m.StartTimeoutMS == 0 {
		m.StartTimeoutMS = im.readTimeout("startup_timeout_ms", 1)
	}
	if m.RequestTimeoutMS = im.readTimeout("tool_timeout_sec", 1000); m.RequestTimeoutMS != 0 {
		return
	}
	unitMS := 1.0
	timeout, err := strconv.ParseFloat(im.entry.value.GetMember("timeout").GetText(), 64)
	if err == nil && timeout > 0 && timeout <= maxTimeoutSeconds {
		unitMS = 1000
		im.addNote(`Its "timeout" was read as %g seconds.`, timeout)
	}
	m.RequestTimeoutMS = im.readTimeout("timeout", unitMS)
}

// readTimeout returns milliseconds. It returns 0, and leaves key to be reported, unless its value is positive.
func (im *importer) readTimeout(key string, unitMS float64) int {
	if value, err := strconv.ParseFloat(im.entry.value.GetMember(key).GetText(), 64); err == nil && value > 0 {
		im.entry.consumeMember(key)
		return int(min(math.Ceil(value*unitMS), math.MaxInt32))
	}
	return 0
}

func (im *importer) readCommand() error {
	command, source := im.entry.consumeMember("command", "cmd"), &im.entry
	if command.GetKind() == jsontree.Object { // Zed's {path, args, env}
		source = &trackedObject{value: command}
		command = source.consumeMember("path")
		defer im.reportUnconsumedKeys(source, "command.")
	}
	words := slices.Concat(splitCommand(command), listStrings(source.consumeMember("args")))
	if len(words) == 0 {
		return errors.New(`it has neither "command" nor "url"`)
	}
	m := &im.config.MCP
	m.Transport = "stdio"
	im.readEnvironment(source.consumeMember("env", "environment", "envs"))
	m.Command = im.importValue(expandTilde(words[0]), isSecretCommand, "COMMAND", "its command")
	m.Cwd = im.translatePlaceholders(expandTilde(im.entry.consumeMember("cwd", "working_directory").GetText()))
	for index := 1; index < len(words); index++ {
		m.Args = append(m.Args, im.importArgument(words, index))
	}
	m.resolveRelativePaths(im.server.workspace)
	return nil
}

// splitCommand accepts OpenCode's array, and the command line that Cursor allows in "command". A path with
// spaces, or text with quotes, stays one word.
func splitCommand(command jsontree.Value) []string {
	text := command.GetText()
	words := strings.Fields(text)
	switch {
	case len(words) == 0:
		return listStrings(command)
	case strings.ContainsAny(words[0], `/\`) || strings.ContainsAny(text, `"'`):
		return []string{text}
	}
	return words
}
