package openapi

import (
	"cmp"
	"context"
	"fmt"

	"harbor/internal/auth/credential"
	"harbor/internal/catalog"
	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/upstream"
	"harbor/internal/upstream/openapi/spec"
)

// Kind is the upstream.Kind of an HTTP API, which has an OpenAPI or Swagger spec, or none.
type Kind struct{}

// MatchesConfig accepts every service, since a spec needs no config.
func (Kind) MatchesConfig(*config.Service) bool { return true }

// DescribeEndpoint implements upstream.Kind.
func (Kind) DescribeEndpoint(service *config.Service) upstream.Endpoint {
	return upstream.Endpoint{URL: service.API.GetURL(), OAuthResource: GetOAuthResource(service)}
}

// GetDefinitionSource implements upstream.Kind.
func (Kind) GetDefinitionSource(service *config.Service) upstream.DefinitionSource {
	if service.Spec.Source == spec.FromFile || service.Spec.Source == config.SpecSourceNone {
		return upstream.SourceFile
	}
	return upstream.SourceURL
}

// GetFixedMethod implements upstream.Kind.
func (Kind) GetFixedMethod() string { return "" }

// ReadDefinition reads or fetches the spec.
func (Kind) ReadDefinition(ctx context.Context, service *config.Service) (_ upstream.Definition, err error) {
	if service.Spec.Source == config.SpecSourceNone {
		description := fmt.Sprintf("An HTTP API with no spec: follow its skills, and call "+
			"api.request({service: %q, method, path})", service.Name)
		return specDefinition{service: service,
			spec: &spec.Spec{Document: emptyDocument, Description: description}}, nil
	}
	origin := spec.Origin{Dir: service.Dir, Source: service.Spec.Source, URL: service.Spec.URL}
	if origin.Source != spec.FromFile {
		if origin.Client, err = NewHTTPClient(service.API); err != nil {
			return nil, err
		}
		origin.AllowedOrigins = append([]string{service.API.GetURL()}, service.API.AllowedOrigins...)
		origin.Authorize = newSpecAuthorizer(service)
	}
	loaded, err := spec.LoadSpec(ctx, origin)
	if err != nil {
		return nil, err
	}
	return specDefinition{service: service, spec: loaded}, nil
}

var emptyDocument = jsontree.MustParse(`{"paths":{}}`)

// specDefinition is the upstream.Definition of an OpenAPI service.
type specDefinition struct {
	service *config.Service
	spec    *spec.Spec
}

func (d specDefinition) GetRevision() upstream.Revision {
	return upstream.Revision{Files: d.spec.Files, URL: d.spec.URL, Content: d.spec.Document.GetRaw()}
}

func (d specDefinition) GetDefaultURL() string {
	baseURL, _ := ListServers(&catalog.Service{Document: d.spec.Document}, d.spec.URL)
	return baseURL
}

func (d specDefinition) NewUpstream(build upstream.BuildOptions) (upstream.Upstream, error) {
	options := Options{Config: d.service, SpecURL: d.spec.URL, Credential: build.Credential, Catalog: &catalog.Service{
		Name:        build.Base.Name,
		Description: cmp.Or(build.Base.Description, d.spec.Description),
		Skills:      build.Base.Skills,
		Entries:     build.Base.Entries,
		Document:    d.spec.Document,
		Operations:  d.spec.Operations,
		Warnings:    d.spec.Warnings,
	}}
	previous, isOpenAPI := build.Previous.(*Upstream)
	if isOpenAPI && previous.api.GetURL() == "" && requiresPinnedOrigins(d.service, build.Credential) {
		options.PinnedOrigins = previous.ListOrigins()
	}
	built, err := NewUpstream(options)
	if err != nil {
		return nil, err
	}
	return built, nil
}

// requiresPinnedOrigins reports whether a new spec may not change the service's origin. Only a spec
// file may, and only if requests carry nothing that could be a secret.
func requiresPinnedOrigins(service *config.Service, secret credential.Credential) bool {
	location, _ := secret.GetSlot()
	return service.Spec.Source != spec.FromFile || location != "" ||
		len(service.API.Headers) > 0 || len(service.API.AdditionalKeys) > 0 || service.API.TLS.CertPath != ""
}
