package oauthclient

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const defaultRedirectURI = "http://127.0.0.1/callback"

// callback receives the redirect that ends a login, pasted or from the browser.
type callback struct {
	redirect *url.URL
	state    string
	// server and received are nil until startServer.
	server   *http.Server
	received chan url.Values
}

func newCallback(redirectURI, state string) (*callback, error) {
	redirect, err := url.Parse(cmp.Or(redirectURI, defaultRedirectURI))
	return &callback{redirect: redirect, state: state}, err
}

// isLocal reports whether Harbor can serve the redirect URL, which isSecure limits to loopback for plain HTTP.
func (c *callback) isLocal() bool { return c.redirect.Scheme == "http" }

// startServer listens on port, or else on the redirect URL's port, or else on any free port.
func (c *callback) startServer(port int) error {
	if !c.isLocal() {
		return errors.New(`cannot listen for the redirect, because "redirectUri" is https; paste it instead`)
	}
	host, service := c.redirect.Hostname(), strconv.Itoa(port)
	if port == 0 {
		service = cmp.Or(c.redirect.Port(), service)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, service))
	if err != nil {
		return fmt.Errorf("cannot listen for the redirect: %w", err)
	}
	c.redirect.Host = net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	c.received = make(chan url.Values, 1)
	c.server = &http.Server{Handler: c, ReadHeaderTimeout: requestTimeout}
	go func() { _ = c.server.Serve(listener) }()
	return nil
}

func (c *callback) stopServer() {
	// The timeout lets the response finish, without waiting for a browser's idle connections.
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	_ = c.server.Shutdown(ctx)
	c.server.Close()
}

func (c *callback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	params := r.URL.Query()
	if r.URL.Path != cmp.Or(c.redirect.Path, "/") || params.Get("state") != c.state {
		http.Error(w, "This is not the login that Harbor is waiting for.", http.StatusBadRequest)
		return
	}
	fmt.Fprintln(w, "Harbor received the response. Close this tab and go back to the terminal.")
	select {
	case c.received <- params:
	default: // Only the first redirect counts.
	}
}

// waitForRedirect returns the parameters of a redirect with this login's state and redirect URL (RFC 8252,
// section 8.10).
func (c *callback) waitForRedirect(ctx context.Context, input io.Reader) (url.Values, error) {
	pasted := make(chan string, 1)
	go func() {
		for lines := bufio.NewScanner(input); lines.Scan(); {
			if line := strings.Trim(lines.Text(), " \t\"'"); line != "" {
				pasted <- line
				return
			}
		}
		if c.received == nil {
			close(pasted)
		}
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case params := <-c.received:
		return params, nil
	case line := <-pasted:
		// A browser may show the URL without its scheme.
		scheme := c.redirect.Scheme + "://"
		u, err := url.Parse(scheme + strings.TrimPrefix(line, scheme))
		if err != nil || u.RawQuery == "" || !strings.EqualFold(u.Host, c.redirect.Host) ||
			cmp.Or(u.Path, "/") != cmp.Or(c.redirect.Path, "/") {
			return nil, fmt.Errorf("the redirect was not pasted; it is the whole URL that begins %s?", c.redirect)
		}
		if u.Query().Get("state") != c.state {
			return nil, errors.New("the pasted URL has the state of another login; start again")
		}
		return u.Query(), nil
	}
}
