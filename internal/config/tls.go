package config

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// LoadClientConfig reads the files of t. Errors name its keys below block, such as "api".
func (t TLS) LoadClientConfig(block string) (_ *tls.Config, err error) {
	client := &tls.Config{}
	if t.CAPath != "" {
		if client.RootCAs, err = loadRootCAs(t.CAPath); err != nil {
			return nil, fmt.Errorf("%s.tls.caPath: %w", block, err)
		}
	}
	if t.CertPath != "" {
		certificate, err := tls.LoadX509KeyPair(t.CertPath, t.KeyPath)
		if err != nil {
			return nil, fmt.Errorf("%s.tls.certPath and keyPath: %w", block, err)
		}
		client.Certificates = []tls.Certificate{certificate}
	}
	return client, nil
}

// loadRootCAs trusts the file's authorities as well as the system's.
func loadRootCAs(path string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s contains no PEM certificate", path)
	}
	return roots, nil
}
