package store_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"harbor/internal/storage/store"
	"harbor/internal/testenv"
)

// faultProxy forwards TCP connections, and closes them on their next use, as a firewall that has expired them does.
type faultProxy struct {
	// generation is incremented to expire the open connections.
	generation atomic.Int32
	// dropsCommitResponse closes the connection that forwards the next commit.
	dropsCommitResponse atomic.Bool
}

// startFaultProxy returns a proxy for the server at location, and the location that leads through it.
func startFaultProxy(t *testing.T, location string) (*faultProxy, string) {
	proxy, parsed := &faultProxy{}, testenv.MustValue(url.Parse(location))
	listener, serverAddress := testenv.MustValue(net.Listen("tcp", "127.0.0.1:0")), parsed.Host
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go proxy.forwardConnection(client, serverAddress)
		}
	}()
	parsed.Host = listener.Addr().String()
	return proxy, parsed.String()
}

func (p *faultProxy) forwardConnection(client net.Conn, serverAddress string) {
	defer client.Close()
	generation := p.generation.Load()
	server, err := net.Dial("tcp", serverAddress)
	if err != nil {
		return
	}
	defer server.Close()
	go func() { _, _ = io.Copy(client, server) }()
	for buffer := make([]byte, 64<<10); ; {
		byteCount, err := client.Read(buffer)
		if err != nil || generation != p.generation.Load() {
			return
		}
		request := buffer[:byteCount]
		isCommit := bytes.Contains(request, []byte("commit\x00")) || bytes.Contains(request, []byte("\neval\r"))
		if isCommit && p.dropsCommitResponse.Swap(false) {
			client.Close()
		}
		if _, err := server.Write(request); err != nil {
			return
		}
	}
}

// fillConnectionPool leaves several idle connections in the pool of s.
func fillConnectionPool(t *testing.T, s store.Store) {
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 5 {
				if _, err := s.GetRecord(t.Context(), "key"); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
}

func TestLostConnectionIsRetriedOnlyBeforeCommit(t *testing.T) {
	for _, name := range []string{"postgres", "redis"} {
		t.Run(name, func(t *testing.T) {
			proxy, location := startFaultProxy(t, backends[name](t))
			s := openStore(t, location)
			requireApplyResult(t, s, nil, newSwap("key", "", "1"))
			for _, checkOperation := range []func(){
				func() { requireValue(t, s, "key", "1") },
				func() { requireApplyResult(t, s, nil, newSwap("key", "1", "2")) },
				func() { requireApplyResult(t, s, store.ErrConflict, newSwap("key", "1", "3")) },
				func() {
					if keys, err := s.ListKeys(t.Context(), store.KeyQuery{}); len(keys) != 1 || err != nil {
						t.Errorf("expected 1 key, actual %v, %v", keys, err)
					}
				},
				func() {
					events := []store.Event{{ID: "event", Time: time.Now()}}
					testenv.RequireNoError(t, s.AppendEvents(t.Context(), "run", store.Retention{}, events))
				},
				func() { requireEventIDs(t, s, "run", "event") },
			} {
				fillConnectionPool(t, s)
				proxy.generation.Add(1)
				checkOperation()
			}

			// A retry would conflict with the first attempt.
			proxy.dropsCommitResponse.Store(true)
			err := s.ApplyChanges(t.Context(), newSwap("key", "2", "3"))
			if err == nil || errors.Is(err, store.ErrConflict) {
				t.Fatalf("expected a connection error, actual %v", err)
			}
			testenv.WaitUntil(t, "the first attempt is committed", func() bool {
				return string(testenv.MustValue(s.GetRecord(t.Context(), "key"))) == "3"
			})
		})
	}
}

func TestTerminatedPostgresSessionIsRetried(t *testing.T) {
	location := testenv.StartPostgres(t)
	db, s := openDatabase(t, "pgx", location), openStore(t, location+"&application_name=store")
	for _, checkOperation := range []func(){
		func() { requireApplyResult(t, s, nil, newSwap("key", "", "1")) },
		func() { requireValue(t, s, "key", "1") },
	} {
		fillConnectionPool(t, s)
		testenv.MustValue(db.Exec(
			`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'store'`))
		checkOperation()
	}
}
