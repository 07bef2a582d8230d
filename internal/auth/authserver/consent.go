package authserver

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"harbor/internal/auth"
	"harbor/internal/urlutil"
)

const (
	// signInLifetime is how long a user has for the consent page, and then for the provider's pages.
	signInLifetime = 15 * time.Minute
	browserCookie  = "harbor_browser"
	// maxStateBytes keeps the sign-in cookie below the 4,096 bytes that browsers store.
	maxStateBytes = 1536
)

var codeChallengePattern = regexp.MustCompile(`^[\w-]{43}$`)

// authorizationRequest is a client's validated request.
type authorizationRequest struct {
	ClientHash    string `json:"client"`
	ClientName    string `json:"name"`
	RedirectURI   string `json:"redirect"`
	State         string `json:"state"`
	CodeChallenge string `json:"challenge"`
}

// consentForm is the CSRF token of the consent page: only the browser that loaded the page can submit it.
type consentForm struct {
	Request     authorizationRequest `json:"request"`
	BrowserHash string               `json:"browser"`
}

// showConsent never redirects on an error. Anyone can register a redirect URI, so that would be an open redirect.
func (s *Server) showConsent(w http.ResponseWriter, r *http.Request) error {
	request, err := s.parseAuthorizationRequest(r)
	if err != nil {
		return err
	}
	if _, err := s.provider.discoverEndpoints(r.Context()); err != nil {
		return err
	}
	// The cookie keeps its value, so that a second page does not invalidate the first.
	browserID := cmp.Or(s.readCookie(r, browserCookie), rand.Text())
	form, err := s.opts.Codec.encodeValue(consentPurpose, consentForm{request, hashText(browserID)}, signInLifetime)
	if err != nil {
		return err
	}
	s.setCookie(w, browserCookie, browserID, signInLifetime)
	page := map[string]any{
		"Request": form, "ClientName": request.ClientName, "ProviderHost": formatHost(s.opts.SSO.Issuer),
		"RedirectHost": formatHost(request.RedirectURI), "IsLocalRedirect": isLocalRedirect(request.RedirectURI),
	}
	if clientID := r.URL.Query().Get("client_id"); isMetadataURL(clientID) {
		page["PublisherHost"] = formatHost(clientID)
	}
	return writePage(w, http.StatusOK, "consent", page)
}

// formatHost includes a private-use scheme, because the scheme selects the program that receives the URI.
func formatHost(uri string) string {
	parsed, _ := url.Parse(uri) // The caller has validated uri.
	if urlutil.GetOrigin(parsed) == "" {
		return parsed.Scheme + "://" + parsed.Host
	}
	return parsed.Host
}

func isLocalRedirect(uri string) bool {
	parsed, _ := url.Parse(uri) // The caller has validated uri.
	return parsed.Scheme != "https" || urlutil.IsLoopback(parsed.Host)
}

func (s *Server) parseAuthorizationRequest(r *http.Request) (request authorizationRequest, err error) {
	query := r.URL.Query()
	if err := s.checkParameters(query); err != nil {
		return request, err
	}
	client, err := s.resolveClient(r.Context(), query.Get("client_id"))
	if err != nil {
		return request, err
	}
	request = authorizationRequest{
		ClientHash: hashText(query.Get("client_id")), ClientName: cmp.Or(client.Name, "An unnamed client"),
		RedirectURI: query.Get("redirect_uri"), State: query.Get("state"), CodeChallenge: query.Get("code_challenge"),
	}
	if request.RedirectURI == "" && len(client.RedirectURIs) == 1 {
		request.RedirectURI = client.RedirectURIs[0]
	}
	switch {
	case !client.allowsRedirectURI(request.RedirectURI):
		err = newProtocolError("invalid_request", "The redirect_uri is not one that the client registered.")
	case query.Get("response_type") != "code":
		err = newProtocolError("unsupported_response_type", `response_type must be "code".`)
	case query.Get("code_challenge_method") != "S256" || !codeChallengePattern.MatchString(request.CodeChallenge):
		err = newProtocolError("invalid_request", "PKCE is required: send code_challenge, with the method S256.")
	case len(request.State) > maxStateBytes || !isPrintableASCII(request.State):
		err = newProtocolError("invalid_request", "state must have at most %d ASCII characters.", maxStateBytes)
	}
	return request, err
}

// checkParameters rejects a repeated parameter, and a resource indicator (RFC 8707) for another server.
func (s *Server) checkParameters(parameters url.Values) error {
	for name, values := range parameters {
		if len(values) > 1 && name != "resource" {
			return newProtocolError("invalid_request", "The parameter %.50q is repeated.", name)
		}
	}
	for _, resource := range parameters["resource"] {
		if resource != "" && (strings.ContainsAny(resource, "?#") ||
			!auth.IsUpstreamAudience(resource, s.opts.ResourceURI)) {
			return newProtocolError("invalid_target", "resource must be %s.", s.opts.ResourceURI)
		}
	}
	return nil
}

func (s *Server) submitConsent(w http.ResponseWriter, r *http.Request) error {
	form, err := s.opts.Codec.decodeValue[consentForm](consentPurpose, r.PostFormValue("request"))
	if err != nil || form.BrowserHash != hashText(s.readCookie(r, browserCookie)) {
		return newSignInExpiredError()
	}
	if r.PostFormValue("decision") != "allow" {
		http.Redirect(w, r, s.buildResponseURL(form.Request, "error", "access_denied"), http.StatusSeeOther)
		return nil
	}
	return s.redirectToProvider(w, r, pendingSignIn{Request: form.Request})
}

func newSignInExpiredError() error {
	return newProtocolError("access_denied", "This sign-in has expired, or was started in another browser. "+
		"Start it again, with cookies enabled.")
}

// buildResponseURL returns the authorization response that has the parameter name, with "state" and "iss".
func (s *Server) buildResponseURL(request authorizationRequest, name, value string) string {
	target, _ := url.Parse(request.RedirectURI) // parseAuthorizationRequest has validated it.
	query := target.Query()
	query.Set(name, value)
	query.Set("iss", s.opts.PublicURL)
	if request.State != "" {
		query.Set("state", request.State)
	}
	target.RawQuery = query.Encode()
	return target.String()
}
