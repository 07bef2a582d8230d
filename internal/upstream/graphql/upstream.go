package graphql

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v7"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/config"
	"harbor/internal/upstream"
)

// maxRetryInterval is the longest delay between attempts at introspection, before jitter.
const maxRetryInterval = 30 * time.Second

// Upstream is one version of a GraphQL service.
type Upstream struct {
	service *config.Service
	base    *catalog.Service
	client  *client

	state atomic.Pointer[schemaState]
	// ready is closed when state is first set to a schema or an error.
	ready     chan struct{}
	markReady func()

	cancel  context.CancelFunc
	workers sync.WaitGroup
}

// schemaState is immutable. Once it has a schema, every later state has one.
type schemaState struct {
	schema  *Schema
	catalog *catalog.Service
	// err says why schema is nil.
	err error
}

var (
	_ upstream.Upstream = (*Upstream)(nil)
	_ upstream.Selector = (*Upstream)(nil)
)

// newUpstream starts introspection in the background if schema is nil.
func newUpstream(service *config.Service, schema *Schema, build upstream.BuildOptions) (*Upstream, error) {
	client, err := newClient(service, build.Credential)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	u := &Upstream{service: service, base: build.Base, client: client, ready: make(chan struct{}), cancel: cancel}
	u.markReady = sync.OnceFunc(func() { close(u.ready) })
	if schema != nil {
		u.publishSchema(schema)
		return u, nil
	}
	u.state.Store(&schemaState{catalog: u.base, err: apierror.New(apierror.UpstreamFailure,
		"the schema of %s is still being fetched", service.Name).WithRetryable(true).WithUnsent(true)})
	// A reload keeps serving the schema that it has until introspection succeeds again.
	if previous, ok := build.Previous.(*Upstream); ok && *previous.service.GraphQL == *service.GraphQL {
		if inherited := previous.state.Load().schema; inherited != nil {
			u.publishSchema(inherited)
		}
	}
	log := cmp.Or(build.Log, slog.New(slog.DiscardHandler)).With("service", service.Name)
	u.workers.Go(func() { u.pollSchema(ctx, log) })
	return u, nil
}

func (u *Upstream) publishSchema(schema *Schema) {
	u.state.Store(&schemaState{schema: schema, catalog: &catalog.Service{
		Name: u.base.Name, Description: cmp.Or(u.base.Description, schema.types.Description),
		Skills: u.base.Skills, Entries: u.base.Entries, Operations: schema.Operations, Document: schema.document,
	}})
	u.markReady()
}

// pollSchema runs introspection until it succeeds, and then at the service's refresh interval, if it has one.
func (u *Upstream) pollSchema(ctx context.Context, log *slog.Logger) {
	delays := backoff.NewExponentialBackOff()
	delays.MaxInterval = maxRetryInterval
	lastMessage := ""
	for {
		err := u.refreshSchema(ctx)
		delay := config.FromMilliseconds(u.service.RefreshMS)
		if ctx.Err() != nil || err == nil && delay == 0 {
			return
		}
		if err == nil {
			lastMessage = ""
			delays.Reset()
		} else {
			if err.Error() != lastMessage {
				log.Warn("cannot fetch the GraphQL schema", "error", err.Error())
			}
			lastMessage, delay = err.Error(), delays.NextBackOff()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
	}
}

// refreshSchema publishes a changed schema, or the error if there is no earlier schema to keep.
func (u *Upstream) refreshSchema(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, config.FromMilliseconds(u.service.RefreshTimeoutMS))
	defer cancel()
	current := u.state.Load().schema
	fetched, err := u.client.fetchSchema(ctx, current)
	if err == nil && fetched != current {
		u.publishSchema(fetched)
	} else if err != nil && current == nil {
		u.state.Store(&schemaState{catalog: u.base, err: err})
		u.markReady()
	}
	return err
}

// GetCatalog waits for the first attempt at introspection, or until ctx ends.
func (u *Upstream) GetCatalog(ctx context.Context) (*catalog.Service, error) {
	if u.state.Load().schema == nil {
		select {
		case <-u.ready:
		case <-ctx.Done():
		}
	}
	state := u.state.Load()
	return state.catalog, state.err
}

// SendRequest implements upstream.Upstream.
func (u *Upstream) SendRequest(
	ctx context.Context, request *upstream.Request, metadata upstream.RequestMetadata,
) (*upstream.Response, error) {
	return u.client.sendRequest(ctx, request, metadata, getFieldName(request.Operation))
}

// Close stops introspection and drops idle connections. Calls in flight finish.
func (u *Upstream) Close() error {
	u.cancel()
	u.workers.Wait()
	u.markReady()
	return u.client.sender.Close()
}
