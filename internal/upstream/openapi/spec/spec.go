// Package spec reads Swagger 2.0 and OpenAPI 3 descriptions, in JSON or YAML
// and in one file or many, into a single tree and a list of operations.
package spec

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/jsontree"
	"harbor/internal/textutil"
)

// The values of Origin.Source.
const (
	FromFile            = "file"
	FromURL             = "url"
	FromURLWithFallback = "url-with-fallback"
)

// Origin says where a spec is.
type Origin struct {
	// Dir is the service's directory. No $ref in a file reaches outside it.
	Dir string
	// File is the spec's path within Dir; if empty, spec.yaml, .yml or .json, gzipped or not.
	File string
	// Source is FromFile if empty.
	Source string
	URL    string
	// Client fetches URL; if nil, http.DefaultClient does. Its Transport is nil or an *http.Transport.
	Client *http.Client
	// AllowedOrigins are URLs on whose origins a redirect may reach addresses that are not public.
	AllowedOrigins []string
	// Authorize, unless nil, is offered each request that a server rejects.
	Authorize Authorizer
}

// Spec is a loaded description.
type Spec struct {
	// Document is in OpenAPI 3 shape, with every file that it refers to inside it.
	Document    jsontree.Value
	Description string
	Operations  []*catalog.Operation
	Warnings    []string
	// Files are the paths that were read, the spec's own first.
	Files []string
	// HasParentRefs is set if a $ref was not followed because it points above Origin.Dir.
	HasParentRefs bool
	// URL is set if the spec was fetched, and so is empty after a fallback.
	URL string
}

// LoadSpec reads the spec at origin. ctx bounds only the fetching, so that a
// fallback still works after a server has used up the time.
func LoadSpec(ctx context.Context, origin Origin) (*Spec, error) {
	switch origin.Source {
	case "", FromFile:
		return loadDirectory(origin)
	case FromURL:
		return loadURL(ctx, origin)
	case FromURLWithFallback:
		spec, urlErr := loadURL(ctx, origin)
		if urlErr == nil {
			return spec, nil
		}
		spec, err := loadDirectory(origin)
		if err != nil {
			return nil, fmt.Errorf("%w; the fallback failed too: %w", urlErr, err)
		}
		spec.Warnings = append([]string{fmt.Sprintf("using %s: %v", filepath.Base(spec.Files[0]), urlErr)},
			spec.Warnings...)
		return spec, nil
	}
	return nil, fmt.Errorf("spec source %q is not %s, %s or %s", origin.Source, FromFile, FromURL, FromURLWithFallback)
}

// ReadFile loads the spec at path, which may refer to files in and below its directory.
func ReadFile(path string) (*Spec, error) {
	return loadDirectory(Origin{Dir: filepath.Dir(path), File: filepath.Base(path)})
}

// buildSpec turns one self-contained document into a Spec. scheme is for a Swagger
// document that names none.
func buildSpec(b *bundle, scheme string) (*Spec, error) {
	doc := b.document
	swagger, err := isSwagger(doc)
	if err == nil && swagger {
		doc, err = convertSwagger(doc, scheme)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.name, err)
	}
	info := doc.GetMember("info").ResolveRef()
	spec := &Spec{Document: doc, Description: catalog.SummarizeDescription(getString(info, "description"))}
	if spec.Description == "" {
		spec.Description = catalog.SummarizeDescription(getString(info, "title"))
	}
	r := operationReader{dangling: findDanglingRefs(doc, b.refErrors)}
	if spec.Operations, err = r.readOperations(doc); err != nil {
		return nil, fmt.Errorf("%s: %w", b.name, err)
	}
	spec.Warnings = r.warnings.listMessages()
	return spec, nil
}

func isSwagger(doc jsontree.Value) (bool, error) {
	openapi, swagger := doc.GetMember("openapi").GetText(), doc.GetMember("swagger").GetText()
	switch {
	case getMajorVersion(openapi) == "3":
		return false, nil
	case getMajorVersion(swagger) == "2":
		return true, nil
	case openapi+swagger == "":
		return false, errors.New(
			`line 1: this is not an API description: it has neither "openapi" nor "swagger" at the top`)
	}
	return false, fmt.Errorf("version %q is not supported: use Swagger 2.0 or OpenAPI 3",
		textutil.TruncateLine(openapi+swagger, 20))
}

func getMajorVersion(version string) string {
	number, _, _ := strings.Cut(strings.TrimSpace(version), ".")
	return number
}

// getString reads a string that may be kept in another file.
func getString(v jsontree.Value, key string) string { return v.GetMember(key).ResolveRef().GetText() }
