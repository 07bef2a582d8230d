package openapi

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptrace"
	"net/url"
)

// net/http replays a read on the next pooled connection each time a reused one fails, regardless of
// api.maxRetries. This file disables that replay, so that SendRequest alone decides on retries.

var errConnectionLost = errors.New("the connection was closed before the response")

type writeTrackerKey struct{}

// withWriteTracker returns a context in which tracker records whether the request was written.
func withWriteTracker(ctx context.Context, tracker *writeTracker) context.Context {
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { tracker.trackConnection(info.Conn) }}
	return httptrace.WithClientTrace(context.WithValue(ctx, writeTrackerKey{}, tracker), trace)
}

// selectProxyUnlessReplay is a Transport.Proxy function, which is the only hook that
// runs before every replay and can return an error.
func selectProxyUnlessReplay(request *http.Request) (*url.URL, error) {
	if tracker, ok := request.Context().Value(writeTrackerKey{}).(*writeTracker); ok && tracker.hasWritten() {
		return nil, errConnectionLost
	}
	return http.ProxyFromEnvironment(request)
}
