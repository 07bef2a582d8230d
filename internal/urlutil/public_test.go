package urlutil

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

// These addresses are only classified, never dialed.
func TestIsPublicAddress(t *testing.T) {
	for expected, addresses := range map[bool]string{
		true: `1.1.1.1 100.63.255.255 100.128.0.0 172.32.0.1 223.255.255.255
			2606:4700::1 ::ffff:1.1.1.1 64:ff9b::101:101`,
		false: `0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.9.9.9 168.63.129.16 169.254.1.1 172.31.0.1 192.0.0.8
			192.0.2.1 192.168.1.1 198.19.0.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255
			:: ::1 ::7f00:1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 100::1 2001::1 2001:db8::1
			2002:7f00:1:: fd00::1 fe80::1%eth0 fec0::1 ff02::1 2001:db8::1%eth0`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if actual := IsPublicAddress(netip.MustParseAddr(address)); actual != expected {
				t.Errorf("IsPublicAddress(%s) = %t, expected %t", address, actual, expected)
			}
		}
	}
}

func TestPublicTransportRejectsLoopbackUnlessExempt(t *testing.T) {
	var requestCount atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requestCount.Add(1) }))
	defer server.Close()
	serverURL, _ := url.Parse(server.URL)
	port := serverURL.Port()

	// The server is also the proxy, and forwards nothing.
	for name, base := range map[string]*http.Transport{"direct": {}, "proxy": {Proxy: http.ProxyURL(serverURL)}} {
		requestCount.Store(0)
		sendRequest := func(target string, isExempt func(*url.URL) bool) error {
			response, err := (&http.Client{Transport: NewPublicTransport(base, isExempt)}).Get(target)
			if err == nil {
				response.Body.Close()
			}
			return err
		}
		// This leaves an idle connection in base, which the checked requests must not reuse.
		if err := sendRequest(server.URL, MatchOrigins(server.URL+"/path")); err != nil {
			t.Errorf("%s: exempt origin: %v", name, err)
		}
		for _, origin := range []string{"http://127.0.0.1:", "http://localhost:", "https://localhost:"} {
			if err := sendRequest(origin+port, nil); !errors.Is(err, ErrNotPublic) {
				t.Errorf("%s: %s: error = %v, expected ErrNotPublic", name, origin, err)
			}
		}
		if actual := requestCount.Load(); actual != 1 {
			t.Errorf("%s: the server received %d requests, expected 1", name, actual)
		}
		base.CloseIdleConnections()
	}
}
