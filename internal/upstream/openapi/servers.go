package openapi

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/auth/credential"
	"harbor/internal/catalog"
	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/urlutil"
)

// serverAddress is a base URL. Its path has no trailing slash, and the zero value means no server.
type serverAddress struct{ origin, path string }

func (a serverAddress) String() string { return a.origin + a.path }

// parseServerAddress parses text, which may be relative to referenceURL.
func parseServerAddress(text, referenceURL string) serverAddress {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil {
		return serverAddress{}
	}
	if base, err := url.Parse(referenceURL); err == nil {
		if u.Host != "" && base.Scheme == "" {
			base.Scheme = "https" // "//host/path"
		}
		u = base.ResolveReference(u)
	}
	return serverAddress{urlutil.GetOrigin(u), strings.TrimRight(u.EscapedPath(), "/")}
}

// expandServerURL fills a Server Object's variables with their defaults.
func expandServerURL(server jsontree.Value) string {
	server = server.ResolveRef()
	text := server.GetMember("url").GetText()
	for name, variable := range server.GetMember("variables").IterateMembers() {
		value := cmp.Or(variable.GetMember("default").GetText(), variable.GetByPointer("/enum/0").GetText())
		text = strings.ReplaceAll(text, "{"+name+"}", value)
	}
	return text
}

// serverResolver decides where each operation is sent.
type serverResolver struct {
	// root is the spec's root server; base is the effective one, after api.baseUrl.
	root, base serverAddress
	// referenceURL is the base for resolving relative server URLs.
	referenceURL   string
	allowedOrigins []string
	mask           credential.PathMask
}

func newServerResolver(api config.API, c *catalog.Service, specURL string) *serverResolver {
	s := &serverResolver{referenceURL: specURL, mask: credential.NewPathMask(api)}
	s.root = s.findFirstServer(c.Document.GetMember("servers").ResolveRef())
	if !c.Document.GetByPointer("/servers/0").IsPresent() && len(c.Operations) > 0 {
		s.root.origin = s.findFirstServer(c.Operations[0].Servers).origin
	}
	if s.root.origin == "" && specURL != "" {
		s.root = parseServerAddress("/", specURL)
	}
	s.base = s.root
	if api.GetURL() != "" {
		s.base = parseServerAddress(api.GetURL(), "")
	}
	if s.base.origin != "" {
		s.referenceURL = cmp.Or(specURL, s.base.String()+"/")
		s.allowedOrigins = append(s.allowedOrigins, s.base.origin)
	}
	for _, origin := range api.AllowedOrigins {
		s.allowedOrigins = append(s.allowedOrigins, parseServerAddress(origin, "").origin)
	}
	return s
}

// findFirstServer returns the first of a list of servers that names a host.
func (s *serverResolver) findFirstServer(list jsontree.Value) serverAddress {
	for server := range list.IterateItems() {
		if a := parseServerAddress(expandServerURL(server), s.referenceURL); a.origin != "" {
			return a
		}
	}
	return serverAddress{}
}

// selectServer returns the base URL for an operation's own servers, if it has any. If
// none of them is allowed, it returns the first, and false.
func (s *serverResolver) selectServer(own jsontree.Value) (serverAddress, bool) {
	var denied serverAddress
	for server := range own.IterateItems() {
		text := expandServerURL(server)
		a := parseServerAddress(text, s.referenceURL)
		isRelative := parseServerAddress(text, "").origin == ""
		if a.origin != "" && (isRelative || a.origin == s.root.origin) {
			return s.rebaseServer(a), true
		}
		if slices.Contains(s.allowedOrigins, a.origin) {
			return a, true
		}
		if denied.origin == "" {
			denied = a
		}
	}
	if denied.origin != "" {
		return denied, false
	}
	return s.base, s.base.origin != ""
}

// rebaseServer maps a, which shares the root's origin, to the configured base URL.
func (s *serverResolver) rebaseServer(a serverAddress) serverAddress {
	if below, ok := strings.CutPrefix(a.path+"/", s.root.path+"/"); ok && s.root.path != "" {
		return serverAddress{s.base.origin, strings.TrimRight(s.base.path+"/"+below, "/")}
	}
	// mount is the path prefix that a reverse proxy adds to the whole origin.
	mount, ok := strings.CutSuffix(s.base.path, s.root.path)
	if !ok || s.root.origin == "" || strings.HasPrefix(a.path+"/", mount+"/") {
		mount = ""
	}
	return serverAddress{s.base.origin, mount + a.path}
}

// resolveBaseURL returns the result of selectServer with its path's secrets masked, or an error if it is not
// allowed.
func (s *serverResolver) resolveBaseURL(own jsontree.Value) (string, error) {
	switch a, ok := s.selectServer(own); {
	case ok:
		return a.origin + s.mask.MaskPath(a.path), nil
	case a.origin == "":
		return "", newRequestError("the service has no base URL: its spec names no host").
			WithHint("Set api.baseUrl in its config.json")
	default:
		return "", newRequestError("this operation is served from %s, which is not an allowed origin", a.origin).
			WithHint("Add that origin to api.allowedOrigins in the service's config.json")
	}
}

// listDeniedOrigins lists the origins of the operations that cannot be sent.
func (s *serverResolver) listDeniedOrigins(ops []*catalog.Operation) (origins []string) {
	seen := map[string]bool{}
	for _, op := range ops {
		if list := op.Servers.GetRaw(); !seen[list] {
			seen[list] = true
			if a, ok := s.selectServer(op.Servers); !ok && a.origin != "" && !slices.Contains(origins, a.origin) {
				origins = append(origins, a.origin)
			}
		}
	}
	return origins
}

func (s *serverResolver) listWarnings(ops []*catalog.Operation) (warnings []string) {
	if s.base.origin == "" {
		warnings = append(warnings, "the spec names no host, so calls fail until api.baseUrl is set")
	}
	for _, origin := range s.listDeniedOrigins(ops) {
		warnings = append(warnings,
			fmt.Sprintf("operations served from %s are rejected until api.allowedOrigins lists it", origin))
	}
	return warnings
}

// ListServers returns a spec's base URL, or "" if it names no host, and the other
// origins that its operations are served from.
func ListServers(c *catalog.Service, specURL string) (baseURL string, otherOrigins []string) {
	s := newServerResolver(config.API{}, c, specURL)
	if s.base.origin != "" {
		baseURL = s.base.String()
	}
	return baseURL, s.listDeniedOrigins(c.Operations)
}

// newRequestError is the error for a request that is not sent.
func newRequestError(format string, args ...any) *apierror.Error {
	return apierror.New(apierror.InvalidAPIRequest, format, args...).WithUnsent(true)
}
