package spec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"harbor/internal/jsontree"
	"harbor/internal/urlutil"
)

const (
	// fetchTimeout applies where the caller sets no deadline.
	fetchTimeout = 30 * time.Second
	maxRedirects = 10
)

var errOtherOrigin = errors.New("it is outside the spec's origin")

// httpSource is the documentSource of a fetched spec, for one load.
type httpSource struct {
	ctx    context.Context
	client http.Client
	// root is where the spec was found, after redirects; nil until then.
	root *url.URL
}

func loadURL(ctx context.Context, origin Origin) (*Spec, error) {
	u, err := url.Parse(origin.URL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("spec.url must be an http or https URL")
	}
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, fetchTimeout)
		defer cancel()
	}
	s := &httpSource{ctx: ctx, client: *cmp.Or(origin.Client, http.DefaultClient)}
	s.client.CheckRedirect = s.checkRedirect
	baseTransport, ok := cmp.Or(s.client.Transport, http.DefaultTransport).(*http.Transport)
	if !ok {
		return nil, errors.New("the spec client's transport must be an *http.Transport")
	}
	isExempt := urlutil.MatchOrigins(append([]string{origin.URL}, origin.AllowedOrigins...)...)
	transport := urlutil.NewPublicTransport(baseTransport, isExempt)
	defer transport.CloseIdleConnections()
	s.client.Transport = transport
	if origin.Authorize != nil {
		s.client.Transport = authorizingTransport{transport, origin.Authorize}
	}

	b := &budget{}
	doc, err := s.readDocument(u, b)
	if err != nil {
		// The rest of the URL may hold a password or a token.
		return nil, fmt.Errorf("%s://%s%s: %w", u.Scheme, u.Host, u.Path, err)
	}
	bundle, err := newBundle(s, b, s.root, doc)
	if err != nil {
		return nil, err
	}
	spec, err := buildSpec(bundle, u.Scheme)
	if err != nil {
		return nil, err
	}
	spec.URL = origin.URL
	return spec, nil
}

// checkRedirect lets the root document redirect to any origin, but confines referenced files to its final origin.
func (s *httpSource) checkRedirect(req *http.Request, via []*http.Request) error {
	req.Header.Del("Referer") // It would carry the query of the URL before.
	switch {
	case len(via) >= maxRedirects:
		return errors.New("too many redirects")
	case via[0].URL.Scheme == "https" && req.URL.Scheme != "https":
		return errors.New("redirected from https to http")
	case s.root != nil:
		_, err := s.resolveName(req.URL)
		return err
	}
	return nil
}

func (s *httpSource) resolveName(u *url.URL) (string, error) {
	if u.Scheme != s.root.Scheme || !strings.EqualFold(u.Host, s.root.Host) {
		return "", errOtherOrigin
	}
	return cmp.Or(u.Path, "/"), nil
}

// readDocument makes a transient failure fatal, so that a reload keeps the last complete version.
func (s *httpSource) readDocument(u *url.URL, b *budget) (jsontree.Value, error) {
	req, err := http.NewRequestWithContext(s.ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return jsontree.Value{}, errors.Unwrap(err)
	}
	req.Header.Set("Accept", "application/json, application/yaml;q=0.9, */*;q=0.8")
	resp, err := s.client.Do(req)
	switch {
	case errors.Is(err, errOtherOrigin):
		return jsontree.Value{}, errOtherOrigin
	case errors.Is(err, urlutil.ErrNotPublic):
		return jsontree.Value{}, fatalError{fmt.Errorf("a redirect was not followed (%w); "+
			"use the final URL as the spec's, or add its origin to api.allowedOrigins", urlutil.GetErrorCause(err))}
	case err != nil:
		return jsontree.Value{}, fatalError{errors.Unwrap(err)} // The wrapper quotes the URL.
	}
	defer resp.Body.Close()
	if status := resp.StatusCode; status != http.StatusOK {
		err := fmt.Errorf("the server responded with %d %s", status, http.StatusText(status))
		if isTransientStatus(status) {
			err = fatalError{err}
		} else if status == http.StatusUnauthorized || status == http.StatusForbidden {
			err = fmt.Errorf("%w; a spec is fetched with the service's credentials (--bearer-env) "+
				"only on the origin of api.baseUrl (--base-url)", err)
		}
		return jsontree.Value{}, err
	}
	if s.root == nil {
		s.root = resp.Request.URL
		s.root.Fragment = ""
	}
	return b.decodeDocument(u.Path, resp.Body, resp.ContentLength)
}
