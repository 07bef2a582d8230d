// Package mcp is the upstream kind for an MCP server, over stdio, Streamable HTTP or HTTP+SSE.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v7"

	"harbor/internal/apierror"
	"harbor/internal/auth/credential"
	"harbor/internal/catalog"
	"harbor/internal/config"
)

// Options describe one server.
type Options struct {
	Config *config.Service
	// Base has the name, description, skills and entries; the server adds the tools.
	Base *catalog.Service
	// Credential is for a server on HTTP, and may be nil.
	Credential credential.Credential
	Log        *slog.Logger
}

// timing holds the timeouts and backoff delays for a server.
type timing struct {
	connectTimeout, requestTimeout time.Duration
	// Listing again takes the longer of requestTimeout and minListTimeout.
	minListTimeout time.Duration
	// An unresponsive subprocess is restarted after that, or after writeTimeout if a write may be running.
	writeTimeout time.Duration
	// Attempts to connect are between minBackoff and maxBackoff apart.
	minBackoff, maxBackoff time.Duration
}

// Upstream is an upstream.Upstream that stays connected to one server.
type Upstream struct {
	Options
	timing timing

	state atomic.Pointer[connectionState]
	// connectRequests requests a connection attempt before the backoff delay ends.
	connectRequests chan struct{}

	lifecycle context.Context
	cancel    context.CancelCauseFunc
	workers   sync.WaitGroup
}

// connectionState is an immutable state of an Upstream. With neither a session nor an error,
// the first attempt is under way.
type connectionState struct {
	catalog *catalog.Service
	session *session
	// err is why the last attempt failed.
	err         error
	publishedAt time.Time
	// expiresAt is when catalog must be listed again, or zero for never.
	expiresAt time.Time
	// startRefresh requests that listing once, and returns the deadline for waiting for it.
	startRefresh func() time.Time
	// superseded is closed when the next state is published.
	superseded chan struct{}
}

var errClosed = errors.New("it was shut down")

// NewUpstream returns at once, and connects in the background.
func NewUpstream(o Options) *Upstream {
	return startUpstream(o, timing{
		connectTimeout: o.Config.MCP.GetStartTimeout(), requestTimeout: o.Config.GetRequestTimeout(),
		minListTimeout: max(30*time.Second, o.Config.MCP.GetStartTimeout()), writeTimeout: 10 * time.Minute,
		minBackoff: 500 * time.Millisecond, maxBackoff: 30 * time.Second,
	})
}

func startUpstream(o Options, t timing) *Upstream {
	o.Base = cmp.Or(o.Base, &catalog.Service{Name: o.Config.Name, Description: o.Config.Description})
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler)).With("server", o.Config.Name)
	s := &Upstream{Options: o, timing: t, connectRequests: make(chan struct{}, 1)}
	s.lifecycle, s.cancel = context.WithCancelCause(context.Background())
	s.state.Store(&connectionState{catalog: o.Base, superseded: make(chan struct{})})
	s.workers.Go(s.superviseConnection)
	return s
}

// GetCatalog returns the tools as last listed. While it has an error too, SendRequest
// still tries to reach the server.
func (s *Upstream) GetCatalog(ctx context.Context) (*catalog.Service, error) {
	state := s.refreshIfExpired(ctx, s.state.Load())
	if state.session == nil && state.err == nil {
		select {
		case <-state.superseded:
			state = s.state.Load()
		case <-ctx.Done():
			return state.catalog, s.newUnavailableError(errors.New("it is still starting"))
		}
	}
	if state.err != nil {
		return state.catalog, s.newUnavailableError(state.err)
	}
	return state.catalog, nil
}

// Close cancels calls in flight, and returns once the server's processes have exited.
func (s *Upstream) Close() error {
	s.cancel(errClosed)
	s.workers.Wait()
	return nil
}

// superviseConnection is the only goroutine that connects, lists tools or changes state.
func (s *Upstream) superviseConnection() {
	defer s.publishState(nil, nil, errClosed)
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.MaxInterval = s.timing.minBackoff, s.timing.maxBackoff
	for {
		current, tools, err := s.connectToServer()
		// A connection request made during the attempt gets its outcome.
		select {
		case <-s.connectRequests:
		default:
		}
		if err == nil {
			startTime := time.Now()
			s.serveSession(current, tools)
			if time.Since(startTime) > s.timing.maxBackoff {
				delays.Reset()
			}
		} else if s.lifecycle.Err() == nil {
			if last := s.state.Load().err; last == nil || last.Error() != err.Error() {
				s.Log.Warn("cannot connect to the MCP server", "error", err.Error())
			}
			s.publishState(nil, nil, err)
		}
		select {
		case <-s.lifecycle.Done():
			return
		case <-s.connectRequests:
		case <-time.After(delays.NextBackOff()):
		}
	}
}

// serveSession keeps the catalog current until the session ends.
func (s *Upstream) serveSession(current *session, tools *catalog.Service) {
	defer s.workers.Go(func() { current.drainAndClose(s.lifecycle) })
	s.publishState(tools, current, nil)
	s.Log.Info("connected to the MCP server", "tools", len(tools.Operations),
		"protocol", current.client.InitializeResult().ProtocolVersion)
	var retryTimer <-chan time.Time
	var unresponsiveFor time.Duration
	listTimeout := max(s.timing.requestTimeout, s.timing.minListTimeout)
	for {
		select {
		case <-current.lifecycle.Done():
			if s.lifecycle.Err() == nil {
				s.Log.Warn("lost the MCP server",
					"error", current.sanitizeError(context.Cause(current.lifecycle)).Error())
			}
			return
		case <-current.listRequests:
		case <-retryTimer:
		}
		ctx, cancel := context.WithTimeoutCause(current.lifecycle, listTimeout, errRequestTimeout)
		tools, err := s.fetchCatalog(ctx, current)
		cancel()
		retryTimer = nil
		switch {
		case err == nil:
			unresponsiveFor = 0
			current.hasAbandonedWrite.Store(false)
			s.publishState(tools, current, nil)
		case errors.Is(context.Cause(ctx), errRequestTimeout) && usesStdio(s.Config):
			unresponsiveFor += listTimeout
			if unresponsiveFor >= s.timing.writeTimeout || !current.hasAbandonedWrite.Load() {
				current.cancel(fmt.Errorf("it has not responded for %s", unresponsiveFor))
				_ = current.transport.Close() // Pending calls would block drainAndClose.
			}
			current.requestListing()
		case current.lifecycle.Err() == nil:
			s.Log.Warn("cannot list the MCP server's tools again", "error", current.sanitizeError(err).Error())
			retryTimer = time.After(s.timing.maxBackoff)
		}
		// A server that sends change notifications continuously costs a few lists per second.
		sleepContext(current.lifecycle, s.timing.minBackoff/5)
	}
}

// publishState keeps the last catalog where tools is nil.
func (s *Upstream) publishState(tools *catalog.Service, current *session, err error) {
	old := s.state.Load()
	next := &connectionState{
		catalog: cmp.Or(tools, old.catalog), session: current, err: err,
		publishedAt: time.Now(), superseded: make(chan struct{}),
	}
	if current != nil {
		next.expiresAt = current.lists.expiresAt
		next.startRefresh = sync.OnceValue(func() time.Time {
			current.requestListing()
			return time.Now().Add(refreshTimeout)
		})
	}
	s.state.Store(next)
	close(old.superseded)
}

// acquireSession returns an open session. If there is none, it requests a connection attempt, unless one
// failed within minBackoff.
func (s *Upstream) acquireSession(ctx context.Context) (*session, error) {
	for attempt := 0; ; attempt++ {
		state := s.state.Load()
		switch {
		case s.lifecycle.Err() != nil:
			return nil, errClosed
		case state.session != nil && state.session.lifecycle.Err() == nil:
			return state.session, nil
		case state.err != nil && (attempt > 0 || time.Since(state.publishedAt) < s.timing.minBackoff):
			return nil, state.err
		case attempt > 2:
			return nil, state.session.sanitizeError(context.Cause(state.session.lifecycle))
		}
		select {
		case s.connectRequests <- struct{}{}:
		default:
		}
		select {
		case <-state.superseded:
		case <-ctx.Done():
			return nil, errors.New("it is still starting")
		}
	}
}

// newUnavailableError is the error of a call that was never sent. A credential's own
// kind and hint are kept.
func (s *Upstream) newUnavailableError(cause error) *apierror.Error {
	err := apierror.New(apierror.UpstreamFailure, "the MCP server %q is unavailable: %w",
		s.Config.Name, cause).WithRetryable(true)
	if apiErr, ok := errors.AsType[*apierror.Error](cause); ok {
		err = err.WithKind(apiErr.GetKind()).WithRetryable(apiErr.IsRetryable())
	}
	return err.WithUnsent(true)
}

// sleepContext reports whether d elapsed before ctx ended.
func sleepContext(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
