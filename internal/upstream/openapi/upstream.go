// Package openapi turns calls into HTTP requests as a spec describes them, and sends them.
package openapi

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"harbor/internal/auth/credential"
	"harbor/internal/catalog"
	"harbor/internal/config"
	"harbor/internal/upstream"
	"harbor/internal/urlutil"
)

// Options configures an Upstream.
type Options struct {
	Config  *config.Service
	Catalog *catalog.Service
	// SpecURL is where the spec was fetched from, if it was.
	SpecURL    string
	Credential credential.Credential
	// PinnedOrigins is the previous version's ListOrigins. Unless the config sets a base URL, a spec whose server
	// is not among them is rejected.
	PinnedOrigins []string
}

// Upstream is one version of an OpenAPI service.
type Upstream struct {
	api        config.API
	catalog    *catalog.Service
	credential credential.Credential
	servers    *serverResolver
	reserved   reservedNames
	getRoutes  func() *routeTable
	hasNoSpec  bool
	// header goes with every request to the service's own origins.
	header         http.Header
	secrets        credential.HeaderSecrets
	additionalKeys credential.AdditionalKeys
	transport      *http.Transport
	// redirectTransport follows redirects to other origins, without the client certificate.
	redirectTransport *urlutil.PublicTransport
}

var (
	_ upstream.Upstream = (*Upstream)(nil)
	_ upstream.Router   = (*Upstream)(nil)
)

// NewUpstream reads no schema and opens no connection; both wait for the first call.
func NewUpstream(o Options) (*Upstream, error) {
	s := &Upstream{
		api:        o.Config.API,
		credential: o.Credential,
		servers:    newServerResolver(o.Config.API, o.Catalog, o.SpecURL),
		reserved:   newReservedNames(o.Config, o.Credential),
		header:     http.Header{},
		secrets:    credential.FindHeaderSecrets(o.Config.API.Headers),

		additionalKeys: credential.NewAdditionalKeys(o.Config.API.AdditionalKeys),
		hasNoSpec:      o.Config.Spec.Source == config.SpecSourceNone,
	}
	origin := s.servers.base.origin
	if s.api.GetURL() == "" && len(o.PinnedOrigins) > 0 && !slices.Contains(o.PinnedOrigins, origin) {
		return nil, fmt.Errorf("the spec's server has moved from %s to %q, and credentials do not follow a spec; "+
			"if that is right, set api.baseUrl", o.PinnedOrigins[0], origin)
	}
	transport, anonymousTransport, err := newTransports(s.api.TLS)
	if err != nil {
		return nil, err
	}
	s.transport = transport
	s.redirectTransport = urlutil.NewPublicTransport(anonymousTransport,
		urlutil.MatchOrigins(s.servers.allowedOrigins...))
	for name, value := range s.api.Headers {
		s.header.Set(name, value)
	}
	operations, warnings := classifyOperations(s.api, o.Catalog.Operations)
	s.catalog = &catalog.Service{
		Name:        o.Catalog.Name,
		Description: o.Catalog.Description,
		Operations:  s.reserved.removeReservedParams(operations),
		Skills:      o.Catalog.Skills,
		Entries:     o.Catalog.Entries,
		Document:    o.Catalog.Document,
		Warnings:    slices.Concat(warnings, s.servers.listWarnings(o.Catalog.Operations), o.Catalog.Warnings),
	}
	s.getRoutes = sync.OnceValue(func() *routeTable { return newRouteTable(s.catalog.Operations) })
	return s, nil
}

// GetCatalog returns Options.Catalog without the reserved parameters, and with warnings about servers.
func (s *Upstream) GetCatalog(context.Context) (*catalog.Service, error) { return s.catalog, nil }

// ListOrigins returns where the credential may go, the service's own origin first.
func (s *Upstream) ListOrigins() []string { return s.servers.allowedOrigins }

// Close drops idle connections. Calls in flight finish.
func (s *Upstream) Close() error {
	s.closeIdleConnections()
	return nil
}

func (s *Upstream) closeIdleConnections() {
	s.transport.CloseIdleConnections()
	s.redirectTransport.CloseIdleConnections()
}
