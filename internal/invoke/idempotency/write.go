package idempotency

import (
	"crypto/sha256"
	"strconv"
	"strings"

	"harbor/internal/digest"
	"harbor/internal/storage/cache"
	"harbor/internal/upstream"
)

// Write is one write of one run.
type Write struct {
	Caller, Service string
	// Script is a digest of the script and its input.
	Script  string
	Request *upstream.Request
	// Masked are the segments that Request.URL does not show.
	Masked []string
	// Occurrence counts the run's earlier writes with an equal Request.
	Occurrence int
}

// Result is a write's response, and how it came about.
type Result struct {
	Response *upstream.Response
	// Replayed is set when the response is an earlier run's and nothing was sent.
	Replayed bool
	// Unprotected is set, beside an error too, when the cache could not record
	// the write, so that running the script again may repeat it.
	Unprotected bool
}

func (w Write) getCacheKey() cache.Key {
	r := w.Request
	body := sha256.Sum256(r.Body)
	parts := []string{w.Caller, w.Service, w.Script, strconv.Itoa(w.Occurrence), r.Method,
		r.URL + strings.Join(w.Masked, "/"), string(body[:])}
	return cache.NewKey("write", digest.AppendHeader(parts, r.Header)...)
}
