package urlutil

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
	"time"
)

const dialTimeout = 10 * time.Second

// ErrNotPublic is wrapped by the error of a request that a PublicTransport rejects.
var ErrNotPublic = errors.New("only public addresses are allowed")

var (
	globalUnicastIPv6 = netip.MustParsePrefix("2000::/3")
	nat64Prefix       = netip.MustParsePrefix("64:ff9b::/96")

	// specialPrefixes are the special-purpose ranges that netip has no predicate for.
	specialPrefixes = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),        // "this network"
		netip.MustParsePrefix("100.64.0.0/10"),    // carrier-grade NAT
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's host agent
		netip.MustParsePrefix("192.0.0.0/24"),     // protocol assignments
		netip.MustParsePrefix("192.0.2.0/24"),     // documentation
		netip.MustParsePrefix("192.88.99.0/24"),   // 6to4 relays
		netip.MustParsePrefix("198.18.0.0/15"),    // benchmarking
		netip.MustParsePrefix("198.51.100.0/24"),  // documentation
		netip.MustParsePrefix("203.0.113.0/24"),   // documentation
		netip.MustParsePrefix("240.0.0.0/4"),      // reserved
		netip.MustParsePrefix("2001::/23"),        // protocol assignments, including Teredo
		netip.MustParsePrefix("2001:db8::/32"),    // documentation
		netip.MustParsePrefix("2002::/16"),        // 6to4, which embeds any IPv4 address
		netip.MustParsePrefix("3fff::/20"),        // documentation
	}
)

// IsPublicAddress reports whether addr is a globally routable unicast address.
// An IPv4-mapped or NAT64 address is classified by the IPv4 address that it embeds.
func IsPublicAddress(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	if nat64Prefix.Contains(addr) {
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	if !addr.IsGlobalUnicast() || addr.IsPrivate() || addr.Is6() && !globalUnicastIPv6.Contains(addr) {
		return false
	}
	return !slices.ContainsFunc(specialPrefixes, func(prefix netip.Prefix) bool { return prefix.Contains(addr) })
}

// PublicTransport sends requests whose URL a remote party chose. It connects only to public addresses.
type PublicTransport struct {
	// base sends exempt and proxied requests. direct has a connection pool of its own,
	// so that an unchecked connection is never reused for a checked request.
	base, direct *http.Transport
	isExempt     func(*url.URL) bool
}

// NewPublicTransport restricts base. URLs for which isExempt returns true, such as
// those on configured origins, are not checked; isExempt may be nil.
func NewPublicTransport(base *http.Transport, isExempt func(*url.URL) bool) *PublicTransport {
	direct := base.Clone()
	direct.DialContext = (&net.Dialer{Timeout: dialTimeout, Control: checkDialAddress}).DialContext
	return &PublicTransport{base: base, direct: direct, isExempt: isExempt}
}

// RoundTrip implements http.RoundTripper.
func (t *PublicTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	transport, err := t.selectTransport(request)
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	return transport.RoundTrip(request)
}

// CloseIdleConnections closes those of the base transport too.
func (t *PublicTransport) CloseIdleConnections() {
	t.base.CloseIdleConnections()
	t.direct.CloseIdleConnections()
}

func (t *PublicTransport) selectTransport(request *http.Request) (*http.Transport, error) {
	if t.isExempt != nil && t.isExempt(request.URL) {
		return t.base, nil
	}
	if t.base.Proxy == nil {
		return t.direct, nil
	}
	proxyURL, err := t.base.Proxy(request)
	if err != nil || proxyURL == nil {
		return t.direct, err
	}
	return t.base, checkProxiedTarget(request)
}

// checkDialAddress runs after name resolution and before connect, so DNS rebinding cannot bypass it.
func checkDialAddress(_, address string, _ syscall.RawConn) error {
	addrPort, err := netip.ParseAddrPort(address)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNotPublic, err)
	}
	return checkAddresses(addrPort.Addr())
}

// checkProxiedTarget checks a host that the proxy will dial. The proxy resolves a name again and may
// get another address, so a name requires https, where certificate verification rejects another server.
func checkProxiedTarget(request *http.Request) error {
	host := request.URL.Hostname()
	if addr, err := netip.ParseAddr(host); err == nil {
		return checkAddresses(addr)
	}
	if request.URL.Scheme != "https" {
		return fmt.Errorf("%w, which cannot be verified for an http URL behind a proxy", ErrNotPublic)
	}
	addrs, err := net.DefaultResolver.LookupNetIP(request.Context(), "ip", host)
	if dnsErr, ok := errors.AsType[*net.DNSError](err); ok && dnsErr.IsNotFound {
		return fmt.Errorf("%w, and the host name does not resolve without the proxy", ErrNotPublic)
	}
	if err != nil {
		return err
	}
	return checkAddresses(addrs...)
}

func checkAddresses(addrs ...netip.Addr) error {
	if slices.ContainsFunc(addrs, func(addr netip.Addr) bool { return !IsPublicAddress(addr) }) {
		return ErrNotPublic
	}
	return nil
}
