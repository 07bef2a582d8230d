package server

import (
	"net/http"
	"sync/atomic"
	"time"
)

const (
	// A draining server accepts requests until none has arrived for drainIdlePeriod, which shows that
	// the load balancer has removed it, or until drainMaxLinger has elapsed.
	drainIdlePeriod = time.Second
	drainMaxLinger  = 5 * time.Second
	// drainTimeout ends requests that outlast any run, such as those of a client that does not read.
	drainTimeout = 2 * time.Minute
)

type drainState struct {
	started atomic.Bool
	// lastRequest is in Unix nanoseconds.
	lastRequest atomic.Int64
}

// trackRequests records the time of each request. While draining, responses tell the client to close the connection:
// closing it here could race with the client's next request.
func (d *drainState) trackRequests(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.lastRequest.Store(time.Now().UnixNano())
		next.ServeHTTP(&drainWriter{ResponseWriter: w, drain: d}, r)
	})
}

func (d *drainState) waitUntilIdle() {
	for end := time.Now().Add(drainMaxLinger); ; {
		wait := min(time.Until(time.Unix(0, d.lastRequest.Load()).Add(drainIdlePeriod)), time.Until(end))
		if wait <= 0 {
			return
		}
		time.Sleep(wait)
	}
}

// drainWriter checks for draining when the header is written, because draining may start during a run.
type drainWriter struct {
	http.ResponseWriter
	drain       *drainState
	wroteHeader bool
}

func (w *drainWriter) WriteHeader(status int) {
	w.wroteHeader = true
	if w.drain.started.Load() {
		w.Header().Set("Connection", "close")
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *drainWriter) Write(p []byte) (int, error) {
	if !w.wroteHeader {
		w.WriteHeader(http.StatusOK)
	}
	return w.ResponseWriter.Write(p)
}

func (w *drainWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
