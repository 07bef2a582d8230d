package server

import (
	"log/slog"
	"net"
	"net/http"
	"sync"

	"harbor/internal/urlutil"
)

// LoopbackConsole serves the console of a stdio gateway, which has no other listener. It opens its
// port only when the stdio front end needs an approval link. It is safe for concurrent use.
type LoopbackConsole struct {
	Admin AdminHandlers
	Log   *slog.Logger

	mu     sync.Mutex
	server *http.Server
}

// GetConsoleURL starts the listener if necessary, and returns "http://127.0.0.1:PORT", or "" on failure.
func (c *LoopbackConsole) GetConsoleURL() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.server == nil {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			c.Log.Warn("the console cannot listen; decide with `harbor approvals`", "error", err)
			return ""
		}
		server := &http.Server{Addr: listener.Addr().String(), Handler: c, ReadHeaderTimeout: readHeaderTimeout}
		c.server = server
		go func() { _ = server.Serve(listener) }() // Serve returns after Close.
	}
	return "http://" + c.server.Addr
}

// ServeHTTP rejects a Host that is not loopback, which prevents DNS rebinding.
func (c *LoopbackConsole) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !urlutil.IsLoopback(r.Host) {
		http.Error(w, "This console accepts only a loopback Host, such as 127.0.0.1.", http.StatusForbidden)
		return
	}
	c.Admin.ServeHTTP(w, r)
}

// Close stops the listener, if it was started.
func (c *LoopbackConsole) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.server == nil {
		return nil
	}
	return c.server.Close()
}
