package openapi

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"harbor/internal/apierror"
	"harbor/internal/config"
)

func startTLSUpstream(t *testing.T, clientAuth tls.ClientAuthType, handle http.HandlerFunc) *fakeUpstream {
	u := newFakeUpstream(t, handle)
	u.TLS = &tls.Config{ClientAuth: clientAuth}
	u.Config.ErrorLog = log.New(io.Discard, "", 0)
	u.StartTLS()
	return u
}

func writePEM(t *testing.T, kind string, der []byte) string {
	path := filepath.Join(t.TempDir(), "file.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestMutualTLS(t *testing.T) {
	other := startTLSUpstream(t, tls.RequestClientCert, nil)
	u := startTLSUpstream(t, tls.RequireAnyClientCert, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other.URL, http.StatusFound)
	})
	// The test servers' self-signed certificate serves as the authority's and the client's too.
	key, err := x509.MarshalPKCS8PrivateKey(u.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	certPath, keyPath := writePEM(t, "CERTIFICATE", u.Certificate().Raw), writePEM(t, "PRIVATE KEY", key)
	with := func(files config.TLS) configOption { return func(c *config.Service) { c.API.TLS = files } }

	_, err = sendCall(t, openUpstream(t, loadCatalog(t, anyPathSpec), u.URL), "POST /x")
	if failure := apierror.FromError(err, 0); !failure.IsUnsent() || failure.IsRetryable() ||
		!strings.Contains(failure.GetHint(), "api.tls.caPath") {
		t.Errorf("an unknown authority: actual %#v", failure)
	}
	if _, err = sendCall(t, openUpstream(t, loadCatalog(t, anyPathSpec), u.URL, with(config.TLS{CAPath: certPath})),
		"POST /x"); err == nil || len(u.listRequests()) != 0 {
		t.Errorf("no client certificate: actual %v after %d requests", err, len(u.listRequests()))
	}
	mustSend(t, openUpstream(t, loadCatalog(t, anyPathSpec), u.URL, allowOrigin(other.URL),
		with(config.TLS{CAPath: certPath, CertPath: certPath, KeyPath: keyPath})), "GET /x")
	if own, anonymous := len(u.getLastRequest().TLS.PeerCertificates), len(
		other.getLastRequest().TLS.PeerCertificates); own != 1 || anonymous != 0 {
		t.Errorf("the service saw %d certificates, and the redirect's target %d", own, anonymous)
	}
	if _, err := NewUpstream(buildOptions(t, loadCatalog(t, anyPathSpec), u.URL,
		with(config.TLS{CAPath: keyPath}))); err == nil || !strings.Contains(err.Error(), "api.tls.caPath") {
		t.Errorf("a key in place of an authority: actual %v", err)
	}
}
