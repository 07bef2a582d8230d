package upstream

import (
	"context"
	"iter"
	"log/slog"

	"harbor/internal/auth/credential"
	"harbor/internal/auth/oauthclient"
	"harbor/internal/catalog"
	"harbor/internal/config"
	"harbor/internal/jsontree"
)

// Kind is a protocol that a service can speak. Package kinds has the table of them.
// A Kind has no state, and is safe for concurrent use.
type Kind interface {
	// MatchesConfig reports whether service is of this kind.
	MatchesConfig(service *config.Service) bool
	// DescribeEndpoint returns what service's config alone says about the upstream.
	DescribeEndpoint(service *config.Service) Endpoint
	// GetDefinitionSource says where ReadDefinition reads from.
	GetDefinitionSource(service *config.Service) DefinitionSource
	// ReadDefinition reads what the upstream is built from, such as a spec. It starts nothing, since the
	// loader may discard the result. ctx bounds only network requests, so a local fallback outlasts it.
	ReadDefinition(ctx context.Context, service *config.Service) (Definition, error)
	// GetFixedMethod returns the Request.Method of every call, or "" if it depends on the operation.
	GetFixedMethod() string
	// BuildSpecOutline returns the value of a script's `spec`, with only the given operations of c.
	// {"$ref": N} in it stands for the node with index N in c.Document.
	BuildSpecOutline(c *catalog.Service, operations iter.Seq[*catalog.Operation]) jsontree.Value
}

// Endpoint is what a credential needs to know about an upstream.
type Endpoint struct {
	// URL is empty for a subprocess, and if the config leaves it to the definition.
	URL           string
	OAuthResource oauthclient.Resource
	// HasSharedSession is set if all callers use one session, which therefore carries no caller's token.
	HasSharedSession bool
	// IsSubprocess is set if there is no HTTP request to add a credential to.
	IsSubprocess bool
}

// DefinitionSource tells the loader how to detect that a definition has changed.
type DefinitionSource int

const (
	// SourceConfig is for an upstream that needs only its config, and describes itself once connected.
	SourceConfig DefinitionSource = iota
	// SourceFile is for a definition that changes only when its files do.
	SourceFile
	// SourceURL is for a definition that is fetched, and so is polled. It may fall back to files.
	SourceURL
)

// Definition is one version of what an upstream is built from.
type Definition interface {
	// GetRevision identifies what was read.
	GetRevision() Revision
	// GetDefaultURL returns the URL that requests go to if Endpoint.URL is empty, or "".
	GetDefaultURL() string
	// NewUpstream builds the upstream without waiting for the network. The caller closes it.
	NewUpstream(options BuildOptions) (Upstream, error)
}

// Revision identifies the content of a Definition. It is zero for SourceConfig.
type Revision struct {
	// Files are the paths that were read, which the loader watches.
	Files []string
	// URL is where Content was fetched from. It is empty after a fallback to files.
	URL     string
	Content string
}

// BuildOptions are what the loader adds to a Definition.
type BuildOptions struct {
	// Base has the service's name, configured description, skills and entries.
	Base       *catalog.Service
	Credential credential.Credential
	// Previous is the version being replaced, or nil. It may be of another kind. It is open during the
	// call, and is closed independently of the new one, so what they share must be reference counted.
	Previous Upstream
	Log      *slog.Logger
}

// FormatSpecName returns, as JSON, the "x-harbor-name" of operation in a spec outline.
func FormatSpecName(c *catalog.Service, operation *catalog.Operation) string {
	return jsontree.MustEncode(catalog.ToIdentifier(c.Name) + "." + operation.Name)
}
