package openapi

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"harbor/internal/apierror"
	"harbor/internal/config"
	"harbor/internal/upstream"
)

func compressGzip(text string) string {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return buf.String()
}

func TestResponsesAreDecoded(t *testing.T) {
	const png = "\x89PNG\r\n\x1a\n\x00\xff"
	for _, c := range []struct {
		status                                   int
		contentType, encoding, body, data, bytes string
	}{
		{status: 200, contentType: "application/json", body: `{"id":9007199254740993}`,
			data: `{"id":9007199254740993}`},
		{status: 204, contentType: "application/json", data: "null"},
		{status: 200, contentType: "application/json", data: "null"},
		{status: 200, contentType: "application/json", body: "\r\n", data: "null"},
		{status: 400, contentType: "application/problem+json", body: `{"title":"no"}`, data: `{"title":"no"}`},
		{status: 200, contentType: "Application/JSON; charset=UTF-8", body: "\uFEFF[1]", data: "[1]"},
		{status: 200, contentType: "application/json", encoding: "gzip", body: compressGzip("[2]"), data: "[2]"},
		{status: 200, contentType: "application/json", body: "<html>", data: `"<html>"`},
		{status: 200, contentType: "application/json; charset=utf-16le", body: "\"\x00\xe9\x00\"\x00", data: `"é"`},
		{status: 200, contentType: "application/json; charset=ISO-8859-1", body: `"Müller"`, data: `"Müller"`},
		{status: 200, contentType: "application/json; charset=ISO-8859-1", body: "\"caf\xe9\"", data: `"café"`},
		{status: 200, contentType: "text/plain; charset=ISO-8859-1", body: "caf\xe9", data: `"café"`},
		{status: 200, contentType: "text/plain", body: "42", data: `"42"`},
		{status: 200, contentType: "application/atom+xml", body: "<a/>", data: `"<a/>"`},
		{status: 200, contentType: "text/event-stream", body: "data: 1\n\n", data: `"data: 1\n\n"`},
		{status: 200, contentType: "application/vnd.example.diff; charset=utf-8", body: "+a", data: `"+a"`},
		{status: 200, contentType: "image/png", body: png, bytes: png},
		{status: 200, body: png, bytes: png},
		{status: 200, body: "[3]", data: "[3]"},
	} {
		u := startFakeUpstream(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.contentType)
			w.Header().Set("Content-Encoding", c.encoding)
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		})
		response := mustSend(t, openUpstream(t, loadCatalog(t, anyPathSpec), u.URL), "GET /x")
		if response.Data.GetRaw() != c.data || string(response.Bytes) != c.bytes ||
			response.Failed != (c.status == 400) {
			t.Errorf("%+v: actual %s, %q", c, response.Data.GetRaw(), response.Bytes)
		}
	}
}

func TestSizeLimitAppliesToEveryTransferEncoding(t *testing.T) {
	const limit = 100_000
	u := startFakeUpstream(t, func(w http.ResponseWriter, r *http.Request) {
		body := strings.Repeat("a", limit) + r.URL.RawQuery
		switch r.URL.Path {
		case "/sized":
			w.Header().Set("Content-Length", fmt.Sprint(len(body)))
		case "/gzip":
			w.Header().Set("Content-Encoding", "gzip")
			body = compressGzip(body)
		}
		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, body)
	})
	s := openUpstream(t, loadCatalog(t, anyPathSpec), u.URL, func(c *config.Service) { c.API.MaxResponseBytes = limit })
	for _, path := range []string{"/sized", "/chunked", "/gzip"} {
		if actual := len(mustSend(t, s, "GET "+path).Data.GetText()); actual != limit {
			t.Errorf("%s: actual %d bytes", path, actual)
		}
		_, err := sendCall(t, s, "GET "+path+"?more")
		if failure := apierror.FromError(err, 0); failure.IsRetryable() ||
			!strings.Contains(failure.Error(), "maxResponseBytes") {
			t.Errorf("%s: actual %#v", path, failure)
		}
	}
	if response := mustSend(t, s, "HEAD /sized?more"); response.Data.GetRaw() != "null" {
		t.Errorf("HEAD: actual %+v", response)
	}
}

func TestEchoedCredentialIsRedacted(t *testing.T) {
	u := startFakeUpstream(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", r.URL.Query().Get("as"))
		w.Header().Set("X-Echo", r.Header.Get("Authorization"))
		w.Header().Set("Set-Cookie", "session=1")
		fmt.Fprintf(w, `{"received":%q}`, r.Header.Get("Authorization"))
	})
	s := openUpstream(t, loadCatalog(t, anyPathSpec), u.URL, bearer)
	for _, as := range []string{"application/json", "text/plain"} {
		response := mustSend(t, s, "GET /x?as="+as)
		all := fmt.Sprint(response.Header, response.Data.GetRaw(), string(response.Bytes))
		if strings.Contains(all, secret) || strings.Contains(all, "session") || !response.Redacted {
			t.Errorf("%s: actual %s", as, all)
		}
	}
	if actual := u.getLastRequest().Header.Get("Authorization"); actual != "Bearer "+secret {
		t.Errorf("the upstream received %q", actual)
	}
}

func TestBinaryBodiesAreNeverEdited(t *testing.T) {
	const archive = "PK\x03\x04\xff marketing/report.txt X-Project-Key: marketing"
	server := startFakeUpstream(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/zip")
		_, _ = io.WriteString(w, archive)
		if r.URL.Path == "/echo" {
			_, _ = io.WriteString(w, r.Header.Get("Authorization"))
		}
	})
	s := openUpstream(t, loadCatalog(t, anyPathSpec), server.URL, bearer, func(c *config.Service) {
		c.API.Headers = map[string]string{"X-Project-Key": "marketing"}
	})
	if response := mustSend(t, s, "GET /archive"); string(response.Bytes) != archive || response.Redacted {
		t.Errorf("Bytes = %q, Redacted = %t", response.Bytes, response.Redacted)
	}
	_, err := sendCall(t, s, "GET /echo")
	if !errors.Is(err, upstream.ErrSecretInBinary) || apierror.FromError(err, 0).IsRetryable() {
		t.Errorf("body with a secret: error = %#v", err)
	}
}
