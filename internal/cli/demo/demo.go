// Package demo holds three small example APIs, a shop with its warehouse and
// helpdesk, and the service directories that describe them. Their state is in
// memory and starts afresh each time.
package demo

import (
	"bytes"
	"embed"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"
)

//go:embed services
var embedded embed.FS

// urlPlaceholder stands for the APIs' base URL in the embedded files.
const urlPlaceholder = "${DEMO_URL}"

const maxBodyBytes = 64 << 10

// StartDemo serves the APIs on a loopback port, and writes their service directories into dir.
func StartDemo(dir string) (io.Closer, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	if err := writeServices(dir, "http://"+listener.Addr().String()); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	server := &http.Server{Handler: newHandler(), ReadHeaderTimeout: 5 * time.Second}
	go func() { _ = server.Serve(listener) }() // It ends when server is closed.
	return server, nil
}

func writeServices(dir, baseURL string) error {
	services, err := fs.Sub(embedded, "services")
	if err != nil {
		return err
	}
	return fs.WalkDir(services, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := filepath.Join(dir, filepath.FromSlash(name))
		if entry.IsDir() {
			return os.MkdirAll(target, 0o700)
		}
		text, err := fs.ReadFile(services, name)
		if err != nil {
			return err
		}
		return os.WriteFile(target, bytes.ReplaceAll(text, []byte(urlPlaceholder), []byte(baseURL)), 0o600)
	})
}

// newHandler returns the three APIs, with a state of their own.
func newHandler() http.Handler {
	shop, warehouse, helpdesk := newShop(), newWarehouse(), newHelpdesk()
	routes := map[string]func(*http.Request) response{
		"GET /shop/orders":                        shop.listOrders,
		"GET /shop/orders/{orderId}":              shop.getOrder,
		"POST /shop/orders/{orderId}/refunds":     shop.refundOrder,
		"GET /warehouse/products":                 warehouse.listProducts,
		"GET /warehouse/products/{sku}":           warehouse.getProduct,
		"POST /warehouse/products/{sku}/restocks": warehouse.restockProduct,
		"GET /helpdesk/tickets":                   helpdesk.listTickets,
		"POST /helpdesk/tickets":                  helpdesk.createTicket,
		"POST /helpdesk/tickets/{ticketId}/close": helpdesk.closeTicket,
	}
	// One lock covers all the state, and the encoding of responses that point into it.
	var lock sync.Mutex
	mux := http.NewServeMux()
	for pattern, handle := range routes {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			lock.Lock()
			defer lock.Unlock()
			result := handle(r)
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(result.status)
			_ = json.MarshalWrite(w, result.body) // It fails only if the client has gone.
		})
	}
	return http.MaxBytesHandler(mux, maxBodyBytes)
}

type response struct {
	status int
	body   any
}

func newErrorResponse(status int, format string, args ...any) response {
	return response{status, map[string]string{"message": fmt.Sprintf(format, args...)}}
}

// filterItems returns the items that keep accepts.
func filterItems[T any](items []*T, keep func(*T) bool) []*T {
	var kept []*T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// findItem returns the first item that match accepts, or nil.
func findItem[T any](items []*T, match func(*T) bool) *T {
	for _, item := range items {
		if match(item) {
			return item
		}
	}
	return nil
}
