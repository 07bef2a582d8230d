// Package scaffold writes service directories, and the setup for MCP clients.
package scaffold

import (
	"crypto/rand"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/config"
)

// ServiceDirectory is a service directory that is ready to be written.
type ServiceDirectory struct {
	Name string
	// OperationCount is 0 for an MCP server, which is not contacted.
	OperationCount int
	// Variables must be set before the service loads.
	Variables []Variable
	// Notes are further information and setup steps for the user.
	Notes []string

	config   configFile
	specName string
	specText []byte
}

// Variable is an environment variable, and what to put in it.
type Variable struct{ Name, Description string }

// configFile is the part of config.json that is ever written.
type configFile struct {
	Description string          `json:"description,omitempty"`
	Enabled     *bool           `json:"enabled,omitempty"`
	API         apiBlock        `json:"api,omitempty"`
	MCP         mcpBlock        `json:"mcp,omitempty"`
	GraphQL     *config.GraphQL `json:"graphql,omitempty"`
	Spec        *config.Spec    `json:"spec,omitempty"`
	Credentials credentials     `json:"credentials,omitempty"`
	Policy      *config.Policy  `json:"policy,omitempty"`
}

type apiBlock struct {
	BaseURL        string   `json:"baseUrl,omitempty"`
	AllowedOrigins []string `json:"allowedOrigins,omitempty"`

	AdditionalKeys        []config.APIKey `json:"additionalKeys,omitempty"`
	DestructiveOperations []string        `json:"destructiveOperations,omitempty"`
}

type credentials struct {
	Type         string `json:"type,omitempty"`
	Token        string `json:"token,omitempty"`
	In           string `json:"in,omitempty"`
	Name         string `json:"name,omitempty"`
	Value        string `json:"value,omitempty"`
	Username     string `json:"username,omitempty"`
	Password     string `json:"password,omitempty"`
	TokenURL     string `json:"tokenUrl,omitempty"`
	ClientID     string `json:"clientId,omitempty"`
	ClientSecret string `json:"clientSecret,omitempty"`
	loginSettings
}

// newServiceDirectory returns a directory whose policy requires approval for destructive calls.
func newServiceDirectory(name, bearerEnv string) (*ServiceDirectory, error) {
	if err := catalog.CheckServiceName(name); err != nil {
		return nil, err
	}
	f := &ServiceDirectory{Name: name}
	f.config.Policy = &config.Policy{Rules: []config.Rule{{
		Name: "confirm-destructive", When: "destructive", Effect: "approve",
		Reason: "This call may delete or overwrite data",
	}}}
	if bearerEnv != "" {
		if err := config.CheckVariable(bearerEnv); err != nil {
			return nil, fmt.Errorf("--bearer-env: %w", err)
		}
		f.config.Credentials = credentials{Type: "bearer", Token: f.referenceVariable(bearerEnv, "the bearer token")}
	}
	return f, nil
}

// WriteFiles creates the directory under servicesDir and returns its path. It is renamed into position, so a
// running gateway never reads a partial directory. It overwrites nothing.
func (f *ServiceDirectory) WriteFiles(servicesDir string) (string, error) {
	dir := filepath.Join(servicesDir, f.Name)
	siblings, _ := os.ReadDir(servicesDir) // On error, MkdirAll fails below.
	for _, sibling := range siblings {
		if name := sibling.Name(); name[0] != '.' && catalog.ToIdentifier(name) == catalog.ToIdentifier(f.Name) {
			return "", fmt.Errorf("%s already exists; remove it, or choose another name",
				filepath.Join(servicesDir, name))
		}
	}
	text, err := encodeIndentedJSON(f.config)
	if err != nil {
		return "", err
	}
	staging := filepath.Join(servicesDir, ".new-"+rand.Text())
	if err := os.MkdirAll(staging, 0o755); err != nil {
		return "", err
	}
	defer os.RemoveAll(staging)
	if err := os.WriteFile(filepath.Join(staging, "config.json"), text, 0o644); err != nil {
		return "", err
	}
	if f.specName != "" {
		if err := os.WriteFile(filepath.Join(staging, f.specName), f.specText, 0o644); err != nil {
			return "", err
		}
	}
	return dir, os.Rename(staging, dir)
}

func encodeIndentedJSON(v any) ([]byte, error) {
	text, err := json.Marshal(v, jsontext.WithIndent("  "), json.Deterministic(true), json.OmitZeroStructFields(true))
	return append(text, '\n'), err
}

func (f *ServiceDirectory) addNote(format string, args ...any) {
	f.Notes = append(f.Notes, replaceControlCharacters(fmt.Sprintf(format, args...)))
}

// referenceVariable records that a variable is needed, and returns the reference to it.
func (f *ServiceDirectory) referenceVariable(name, description string) string {
	if !f.hasVariable(name) {
		f.Variables = append(f.Variables, Variable{name, replaceControlCharacters(description)})
	}
	return "${" + name + "}"
}

func (f *ServiceDirectory) hasVariable(name string) bool {
	for _, v := range f.Variables {
		if v.Name == name {
			return true
		}
	}
	return false
}

// newVariable refers to a variable named after the service, so that two
// services never share one by accident.
func (f *ServiceDirectory) newVariable(suffix, description string) string {
	prefix, name := toUpperSnakeCase(f.Name)+"_", toUpperSnakeCase(suffix)
	if !strings.HasPrefix(name, prefix) {
		name = prefix + name
	}
	if config.CheckVariable(name) != nil {
		name = "SERVICE_" + name
	}
	for f.hasVariable(name) {
		name += "_2"
	}
	return f.referenceVariable(name, description)
}

var (
	notAlphanumeric = regexp.MustCompile(`[^A-Z0-9]+`)
	control         = regexp.MustCompile(`\p{Cc}`)
)

// replaceControlCharacters replaces the control characters in untrusted text with spaces.
func replaceControlCharacters(text string) string { return control.ReplaceAllString(text, " ") }

func toUpperSnakeCase(name string) string {
	return strings.Trim(notAlphanumeric.ReplaceAllString(strings.ToUpper(name), "_"), "_")
}

// escapeReferences escapes variable references in untrusted text. Otherwise a spec's author could choose a variable or
// file to be sent upstream.
func escapeReferences(text string) string { return strings.ReplaceAll(text, "${", "$${") }
