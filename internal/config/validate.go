package config

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// validateMerged checks what the types alone cannot, and fills in what follows from other keys.
func (s *Service) validateMerged(shared, own layer) error {
	for _, l := range []layer{shared, own} {
		if err := validatePaging(l.top.getChild("paging")); err != nil {
			return err
		}
		for _, rule := range l.top.getChild("policy", "rules").listItems() {
			if !rule.GetMember("effect").IsPresent() {
				return rule.newError(`needs an "effect": allow, approve or block`)
			}
		}
	}
	if s.MCP != nil && own.spec.IsPresent() {
		return own.spec.newError(`a service has "mcp" or "spec", not both`)
	}
	if err := s.API.validateBlock(newLocator(shared.api, own.api)); err != nil {
		return err
	}
	if s.GraphQL != nil {
		return s.validateGraphQL(shared, own)
	}
	if s.MCP != nil {
		return s.MCP.validateBlock(shared, own)
	}
	if s.Spec.Source == SpecSourceNone {
		return s.validateWithoutSpec(newLocator(shared.spec, own.spec))
	}
	return s.Spec.validateBlock(newLocator(shared.spec, own.spec))
}

// locator finds where a key of a block was set, or should have been.
type locator func(keys ...string) node

func newLocator(shared, own node) locator {
	return func(keys ...string) node {
		if own.GetMember(keys...).IsPresent() || (own.IsPresent() && !shared.GetMember(keys...).IsPresent()) {
			return own.getChild(keys...)
		}
		return shared.getChild(keys...)
	}
}

func (a *API) validateBlock(at locator) error {
	switch {
	case a.BaseURL != "" && (a.Host != "" || a.Protocol != "" || a.Port != 0 || a.BasePath != ""):
		return at("baseUrl").newError("give either this, or protocol, host, port and basePath")
	case a.BaseURL != "":
		if err := CheckBaseURL(a.BaseURL); err != nil {
			return at("baseUrl").wrapError(err)
		}
	case a.Host != "":
		if strings.Contains(a.Host, "/") || CheckBaseURL(a.GetURL()) != nil {
			return at("host").newError(`must be a host name alone; give a whole URL as "baseUrl"`)
		}
	default:
		// "defaults" may give a port for those services that do name a host.
		for _, key := range []string{"protocol", "port", "basePath"} {
			if set := at(key); set.IsPresent() && !strings.HasPrefix(string(set.pointer), "/defaults/") {
				return set.newError(`needs "host" beside it`)
			}
		}
	}
	for i, origin := range at("allowedOrigins").listItems() {
		u, err := url.Parse(origin.GetText())
		if err != nil || CheckBaseURL(origin.GetText()) != nil || strings.Trim(u.Path, "/") != "" {
			return origin.newError("must be an origin with no path, such as https://uploads.example.com")
		}
		a.AllowedOrigins[i] = strings.TrimRight(origin.GetText(), "/")
	}
	return cmp.Or(a.validateSelectors(at), a.validateAdditionalKeys(at), validateHeadersAndTLS(a.Headers, a.TLS, at))
}

// validateHeadersAndTLS checks the "headers" and "tls" keys of the block that at locates.
func validateHeadersAndTLS(headers map[string]string, tls TLS, at locator) error {
	for name, value := range headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return at("headers", name).newError("is not a valid HTTP header")
		}
	}
	if (tls.CertPath == "") != (tls.KeyPath == "") {
		return at("tls").newError("certPath and keyPath go together")
	}
	return nil
}

// CheckBaseURL accepts a URL that paths can be added to.
func CheckBaseURL(rawURL string) error {
	if err := CheckURL(rawURL); err != nil {
		return err
	}
	if u, _ := url.Parse(rawURL); u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return errors.New(`must have no user, query or fragment; secrets go under "credentials"`)
	}
	return nil
}

func (s *Spec) validateBlock(at locator) error {
	if s.URL != "" && !at("source").IsPresent() {
		s.Source = "url"
	}
	if s.Source == "file" {
		return nil
	}
	return at("url").wrapError(CheckURL(s.URL))
}
