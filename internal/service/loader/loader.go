// Package loader builds services from their files, publishes them to a service.Registry, and reloads
// them when the files change. A service that fails to reload keeps its last good version.
package loader

import (
	"cmp"
	"context"
	"hash/maphash"
	"log/slog"
	"sync"
	"sync/atomic"

	"harbor/internal/auth/inbound"
	"harbor/internal/config"
	"harbor/internal/invoke/idempotency"
	"harbor/internal/service"
)

// Options say where the services are defined, and what they are built with. The caller closes Registry,
// Validators and IdempotencyCaches after the Loader.
type Options struct {
	// ServicesDir is empty if no directory is read. With ServicesOptional it need not exist.
	ServicesDir      string
	ServicesOptional bool
	// GatewayFile is the path that ReadGateway reads, or empty.
	GatewayFile string
	ReadGateway func() (*config.Gateway, error)
	LookupEnv   func(name string) (string, bool)

	Registry          *service.Registry
	Validators        *inbound.Validators
	IdempotencyCaches *idempotency.Caches
	// Log may be nil.
	Log *slog.Logger
}

// Loader is the only publisher to its registry. It is safe for concurrent use.
type Loader struct {
	options  Options
	hashSeed maphash.Seed

	// state is nil until the first load. publishMutex is held from reading it until replacing it.
	state        atomic.Pointer[loadState]
	publishMutex sync.Mutex
	// parsedBytes counts the definitions read since memory was last released.
	parsedBytes atomic.Int64

	// lifecycle ends on Close.
	lifecycle context.Context
	cancel    context.CancelFunc
	workers   sync.WaitGroup
}

// NewLoader reads nothing. Call StartWatching or LoadServices next.
func NewLoader(options Options) *Loader {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	l := &Loader{options: options, hashSeed: maphash.MakeSeed()}
	l.lifecycle, l.cancel = context.WithCancel(context.Background())
	return l
}

// StartWatching loads in the background, and then reloads on each change until Close.
func (l *Loader) StartWatching() {
	l.workers.Go(func() { newReloader(l).runEventLoop(l.lifecycle) })
}

// LoadServices reads everything once, and may be called again to reload. Its error is about the services
// directory or gateway.json; Registry.ListStatuses has each service's own.
func (l *Loader) LoadServices(ctx context.Context) error {
	_, err := l.reloadServices(ctx, loadPass{})
	return err
}

// Close returns once nothing more can be published.
func (l *Loader) Close() {
	l.cancel()
	l.workers.Wait()
	// A LoadServices call that began before the cancellation holds the mutex.
	l.publishMutex.Lock()
	defer l.publishMutex.Unlock()
	l.state.Store(nil)
}
