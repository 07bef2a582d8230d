package config

import (
	"net/http"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/net/http/httpguts"
)

// SpecSourceNone is the Spec.Source of an HTTP API that has no spec.
const SpecSourceNone = "none"

// APIKey is a key that an API requires beside the service's credential.
type APIKey struct {
	In    string `json:"in" enum:"header,query,cookie"`
	Name  string `json:"name"`
	Value string `json:"value"`
}

// SplitOperationSelector splits "POST /indexes/*/search". The method is empty for a glob over operation names.
func SplitOperationSelector(selector string) (method, glob string) {
	if method, glob, isRoute := strings.Cut(selector, " "); isRoute {
		return strings.ToUpper(method), strings.TrimSpace(glob)
	}
	return "", selector
}

// validateSelectors checks the keys of "api" that select operations or paths.
func (a *API) validateSelectors(at locator) error {
	for _, key := range []string{"readOperations", "destructiveOperations"} {
		for _, item := range at(key).listItems() {
			switch method, glob := SplitOperationSelector(item.GetText()); {
			case glob == "" || !doublestar.ValidatePattern(glob) || (method != "") != strings.HasPrefix(glob, "/"):
				return item.newError(`must be a glob over operation names, or a method and a path glob, ` +
					`such as "POST /indexes/*/search"`)
			case key == "readOperations" && method != "" && method != http.MethodPost:
				return item.newError("only a POST can be marked as a read")
			}
		}
	}
	for _, item := range at("downloadPaths").listItems() {
		if !strings.HasPrefix(item.GetText(), "/") || !doublestar.ValidatePattern(item.GetText()) {
			return item.newError(`must be a glob over paths from the origin's root, such as "/attachments/*"`)
		}
	}
	return nil
}

func (a *API) validateAdditionalKeys(at locator) error {
	for i, item := range at("additionalKeys").listItems() {
		key := &a.AdditionalKeys[i]
		key.Value = strings.TrimSpace(key.Value)
		switch {
		case key.In == "" || key.Name == "" || key.In != "query" && !httpguts.ValidHeaderFieldName(key.Name):
			return item.newError(`needs "in", and the "name" of the header, query parameter or cookie`)
		case key.Value == "" || !httpguts.ValidHeaderFieldValue(key.Value) ||
			key.In == "cookie" && (&http.Cookie{Name: key.Name, Value: key.Value}).Valid() != nil:
			return item.newError(`needs a "value" that is one line, and is valid in a %s`, key.In)
		}
	}
	return nil
}

// validateWithoutSpec checks a service whose spec.source is "none", and lets it call any route.
func (s *Service) validateWithoutSpec(at locator) error {
	switch {
	case s.API.GetURL() == "":
		return at("source").newError(`"none" needs "api.baseUrl"`)
	case s.Spec.URL != "":
		return at("url").newError(`has no effect with "source": "none"; remove one of them`)
	}
	s.API.AllowUndocumented = true
	return nil
}
