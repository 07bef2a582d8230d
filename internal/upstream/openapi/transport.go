package openapi

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"harbor/internal/config"
)

const (
	// maxIdleConnections is large enough for a thousand concurrent calls to reuse their connections.
	maxIdleConnections = 4096
	idleTimeout        = 30 * time.Second
	connectTimeout     = 10 * time.Second
	maxHeaderBytes     = 256 << 10
)

// NewHTTPClient returns a client with the service's TLS settings, for fetching its spec.
func NewHTTPClient(api config.API) (*http.Client, error) {
	transport, _, err := newTransports(api.TLS)
	if err != nil {
		return nil, err
	}
	return &http.Client{Transport: transport}, nil
}

// newTransports returns one transport that presents the client certificate, and one that does not.
func newTransports(files config.TLS) (own, anonymous *http.Transport, err error) {
	client, err := files.LoadClientConfig("api")
	if err != nil {
		return nil, nil, err
	}
	own = newTransport(client.RootCAs)
	if len(client.Certificates) == 0 {
		return own, own, nil
	}
	own.TLSClientConfig.Certificates = client.Certificates
	return own, newTransport(client.RootCAs), nil
}

// newTransport uses only HTTP/1.1. Over HTTP/2, net/http resends a write without a body after some stream resets,
// and a multiplexed connection cannot show whether one request was written.
func newTransport(roots *x509.CertPool) *http.Transport {
	dialer := &net.Dialer{Timeout: connectTimeout}
	t := &http.Transport{
		Proxy: selectProxyUnlessReplay,
		DialContext: func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, addr)
			if err != nil {
				return nil, err
			}
			return &countingConn{Conn: conn}, nil
		},
		TLSClientConfig:        &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout:    connectTimeout,
		MaxIdleConnsPerHost:    maxIdleConnections,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: maxHeaderBytes,
		Protocols:              &http.Protocols{},
	}
	t.Protocols.SetHTTP1(true)
	return t
}

// countingConn counts written bytes, which proves that a request was unsent.
type countingConn struct {
	net.Conn
	written atomic.Int64
}

func (c *countingConn) Write(p []byte) (int, error) {
	// Counting before the write makes a write in progress count as sent.
	c.written.Add(int64(len(p)))
	n, err := c.Conn.Write(p)
	c.written.Add(int64(n - len(p)))
	return n, err
}

// writeTracker records whether any byte was written to the connections that one request used.
type writeTracker struct {
	conn             *countingConn
	initialByteCount int64
	wasWritten       bool
}

func (t *writeTracker) trackConnection(conn net.Conn) {
	t.wasWritten = t.hasWritten()
	for {
		secure, ok := conn.(*tls.Conn)
		if !ok {
			break
		}
		conn = secure.NetConn()
	}
	if t.conn, _ = conn.(*countingConn); t.conn == nil {
		t.wasWritten = true // a SOCKS connection, whose writes cannot be counted
		return
	}
	t.initialByteCount = t.conn.written.Load()
}

func (t *writeTracker) hasWritten() bool {
	return t.wasWritten || t.conn != nil && t.conn.written.Load() != t.initialByteCount
}
