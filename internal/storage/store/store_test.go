package store_test

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"harbor/internal/storage/store"
	"harbor/internal/testenv"
)

// backends create an empty store and return its location.
var backends = map[string]func(*testing.T) string{
	"sqlite":   func(t *testing.T) string { return filepath.Join(t.TempDir(), "état 100% #1.db") },
	"postgres": func(t *testing.T) string { return testenv.StartPostgres(t) },
	"redis":    func(t *testing.T) string { return "redis://" + testenv.StartRedis(t).Addr },
}

func openStore(t testing.TB, location string) store.Store {
	s := testenv.MustValue(store.OpenStore(location, nil))
	t.Cleanup(func() { s.Close() })
	return s
}

// TestBackends runs the contract of Store on each backend.
func TestBackends(t *testing.T) {
	for name, createStore := range backends {
		t.Run(name, func(t *testing.T) {
			location := createStore(t)
			t.Run("concurrent first use", func(t *testing.T) { testConcurrentFirstUse(t, location) })
			for name, test := range map[string]func(*testing.T, store.Store){
				"swap":               testSwapComparesOldValue,
				"atomicity":          testChangesAreAtomic,
				"opposite key order": testOppositeKeyOrderDoesNotDeadlock,
				"put and extend":     testPutAndExtend,
				"delete":             testDelete,
				"expiry":             testExpiredKeyIsAbsent,
				"key pages":          testKeyPages,
				"history queries":    testQueriesMatchModel,
				"history retention":  testRetention,
				"history encryption": testEncryptedHistory,
			} {
				t.Run(name, func(t *testing.T) { test(t, openStore(t, location)) })
			}
			testenv.RequireNoError(t, openStore(t, location).CheckConfig(t.Context()))
		})
	}
}

func TestUnresponsiveServerIsDeadlineExceeded(t *testing.T) {
	listener := testenv.MustValue(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	for _, pattern := range []string{"redis://ADDRESS?read_timeout=50ms", "postgres://u@ADDRESS/d?timeout=50ms"} {
		s := openStore(t, strings.Replace(pattern, "ADDRESS", listener.Addr().String(), 1))
		_, getErr := s.GetRecord(t.Context(), "key")
		_, queryErr := s.QueryEvents(t.Context(), store.EventQuery{Kind: "run"})
		for i, err := range []error{getErr, queryErr, s.ApplyChanges(t.Context(), newSwap("key", "", "1"))} {
			if !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("%s, operation %d: expected os.ErrDeadlineExceeded, actual %v", pattern, i, err)
			}
		}
	}
}

func TestInvalidLocationErrorOmitsPassword(t *testing.T) {
	for location, expected := range map[string]string{
		"mysql://u:hunter2@127.0.0.1":                   "postgres, postgresql, redis, rediss",
		"redis://u:hunter2@127.0.0.1:port":              "not a valid Redis URL",
		"postgres://u:hunter2@127.0.0.1:port":           "not a valid PostgreSQL URL",
		"postgres://u:hunter2@127.0.0.1?timeout=5":      `timeout="5"`,
		"postgres://u:hunter2@127.0.0.1?sslrootcert=/x": "cannot be read",
	} {
		_, err := store.OpenStore(location, nil)
		if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: expected %q and no password, actual %v", location, expected, err)
		}
	}
}
