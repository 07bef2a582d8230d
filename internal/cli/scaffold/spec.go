package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/config"
	"harbor/internal/redact"
	"harbor/internal/upstream/openapi"
	"harbor/internal/upstream/openapi/spec"
	"harbor/internal/urlutil"
)

// SpecOptions say which OpenAPI service to add. All but the first two fields may be empty.
type SpecOptions struct {
	Name string
	// Location is a file's path, or a URL.
	Location           string
	BaseURL, BearerEnv string
	// BearerToken is the value of BearerEnv. It is used to fetch the spec, and is never written.
	BearerToken string
}

// authorizeFetch is the spec.Authorizer for o.BearerToken. It requires o.BaseURL, because the host of
// o.Location may belong to another party than the API's.
func (o SpecOptions) authorizeFetch(request *http.Request) (redact.Redactor, bool) {
	if o.BearerToken == "" || o.BaseURL == "" || !urlutil.MatchOrigins(o.BaseURL)(request.URL) {
		return redact.Redactor{}, false
	}
	value := "Bearer " + strings.TrimSpace(o.BearerToken)
	request.Header.Set("Authorization", value)
	return redact.New(redact.SplitCredential("Authorization", value)...), true
}

// FromSpec makes the directory for an OpenAPI service.
func FromSpec(ctx context.Context, o SpecOptions) (*ServiceDirectory, error) {
	f, err := newServiceDirectory(o.Name, o.BearerEnv)
	if err != nil {
		return nil, err
	}
	if o.BaseURL != "" {
		if err := config.CheckBaseURL(o.BaseURL); err != nil {
			return nil, fmt.Errorf("--base-url: %w", err)
		}
	}
	var s *spec.Spec
	if config.CheckURL(o.Location) == nil {
		s, err = spec.LoadSpec(ctx, spec.Origin{Source: spec.FromURL, URL: o.Location, Authorize: o.authorizeFetch})
	} else {
		s, err = f.readLocal(ctx, o.Location)
	}
	if err != nil {
		return nil, err
	}
	f.OperationCount = len(s.Operations)
	if len(s.Warnings) > 0 {
		f.addNote(`The spec has errors that Harbor works around; "harbor check" lists them.`)
	}
	f.pinOrigins(s, o.BaseURL)
	f.readSecurity(s)
	f.markDestructiveOperations(s.Operations)
	return f, f.copySpec(s, o.Location)
}

var specExtension = regexp.MustCompile(`\.(json|ya?ml)(\.gz)?$`)

// copySpec copies a single-file spec unchanged, and any other as one bundled JSON document.
func (f *ServiceDirectory) copySpec(s *spec.Spec, location string) (err error) {
	extension := specExtension.FindString(strings.ToLower(location))
	if len(s.Files) == 1 && extension != "" {
		f.specName = "spec" + extension
		f.specText, err = os.ReadFile(location)
		return err
	}
	f.specName, f.specText = "spec.json", []byte(s.Document.GetRaw())
	if u, err := url.Parse(location); err == nil && s.URL != "" {
		if u.User != nil || u.RawQuery != "" {
			f.addNote("The spec's URL may hold a secret, so only a copy of the spec is kept.")
		} else {
			f.config.Spec = &config.Spec{Source: spec.FromURLWithFallback, URL: escapeReferences(location)}
		}
	} else if len(s.Files) > 1 {
		f.addNote("The spec's %d files were joined into spec.json.", len(s.Files))
	}
	return nil
}

// pinOrigins records the origins that may receive credentials, so that a later spec cannot change them.
func (f *ServiceDirectory) pinOrigins(s *spec.Spec, baseURL string) {
	root, others := openapi.ListServers(&catalog.Service{Document: s.Document, Operations: s.Operations}, s.URL)
	base := strings.TrimRight(cmp.Or(baseURL, root), "/")
	f.config.API.BaseURL = escapeReferences(base)
	if base == "" {
		f.addNote(`The spec names no host. Set "api.baseUrl" in config.json, ` +
			`or remove the directory and add it with --base-url.`)
	} else {
		f.addNote("Calls go to %s.", base)
	}
	if len(others) == 0 {
		return
	}
	if base == "" || (root != "" && getHost(root) != getHost(base)) {
		// The credentials may be for another deployment than the spec describes.
		f.addNote(`Some operations use %s. They are rejected until you list that in "api.allowedOrigins".`,
			strings.Join(others, ", "))
	} else {
		for _, origin := range others {
			f.config.API.AllowedOrigins = append(f.config.API.AllowedOrigins, escapeReferences(origin))
		}
		f.addNote("Some operations use %s, where credentials go too.", strings.Join(others, ", "))
	}
}

func getHost(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Host)
}
