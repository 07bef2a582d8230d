package results_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/execution/results"
	"harbor/internal/storage/store"
	"harbor/internal/testenv"
)

func newStore(t *testing.T, options results.Options) (*results.Store, store.Store) {
	backend := testenv.MustValue(store.OpenStore(filepath.Join(t.TempDir(), "harbor.db"), nil))
	t.Cleanup(func() { testenv.RequireNoError(t, backend.Close()) })
	options.Records = store.NewEncryptedStore(backend, func() ([]byte, error) { return []byte("secret"), nil })
	return results.NewStore(options), backend
}

var tenBytes = results.Value{Format: results.Text, Data: []byte("0123456789")}

func TestQuotaEvictsOnlyTheOldestUnpinnedResult(t *testing.T) {
	s, backend := newStore(t, results.Options{QuotaBytes: 25})
	ctx := t.Context()
	pinned := testenv.MustValue(s.SavePinnedResult(ctx, "a", "pinned", tenBytes))
	other := testenv.MustValue(s.SaveResult(ctx, "b", "other", tenBytes))
	var ids []string
	for i := range 3 {
		ids = append(ids, testenv.MustValue(s.SaveResult(ctx, "a", fmt.Sprint(i), tenBytes)))
	}
	for id, expected := range map[string]apierror.Kind{
		pinned.ID: 0, ids[0]: apierror.UnknownResult, ids[1]: 0, ids[2]: 0, other: apierror.UnknownResult,
	} {
		_, err := s.GetResult(ctx, "a", id)
		testenv.RequireEqual(t, expected, apierror.GetKind(err))
	}
	testenv.RequireEqual(t, tenBytes, testenv.MustValue(s.GetResult(ctx, "b", other)).Value)
	testenv.RequireEqual(t, 4, len(testenv.MustValue(backend.ListKeys(ctx, store.KeyQuery{Prefix: "result/"}))))

	_, err := s.SaveResult(ctx, "a", "large", results.Value{Format: results.Bytes, Data: make([]byte, 26)})
	testenv.RequireEqual(t, apierror.SizeLimit, apierror.GetKind(err))
}

func TestConcurrentSavesStayWithinTheQuota(t *testing.T) {
	s, _ := newStore(t, results.Options{QuotaBytes: 55})
	var rejectedCount atomic.Int64
	var group sync.WaitGroup
	for range 12 {
		group.Go(func() {
			if _, err := s.SavePinnedResult(t.Context(), "a", "a",
				tenBytes); apierror.GetKind(err) == apierror.ResultQuota {
				rejectedCount.Add(1)
			}
		})
	}
	group.Wait()
	testenv.RequireEqual(t, 7, rejectedCount.Load())
	testenv.RequireEqual(t, 5, len(testenv.MustValue(s.ListResults(t.Context(), "a"))))
}

func TestExpiredResultIsUnknownAndFreesItsQuota(t *testing.T) {
	s, _ := newStore(t, results.Options{QuotaBytes: 10, TTL: 50 * time.Millisecond})
	saved := testenv.MustValue(s.SavePinnedResult(t.Context(), "a", "a", tenBytes))
	testenv.WaitUntil(t, "the result expires", func() bool { return time.Now().After(saved.ExpiresAt) })
	_, err := s.GetResultAsAdmin(t.Context(), saved.ID)
	testenv.RequireEqual(t, apierror.UnknownResult, apierror.GetKind(err))
	_, err = s.SavePinnedResult(t.Context(), "a", "a", tenBytes)
	testenv.RequireNoError(t, err)
}

func TestNameMustBeAFileName(t *testing.T) {
	s, _ := newStore(t, results.Options{})
	for _, name := range []string{"", "..", "a/b", `a\b`, "a\r\nb", "a\u202etxt.exe", "\xff",
		strings.Repeat("a", 201)} {
		if _, err := s.SaveResult(t.Context(), "a", name,
			tenBytes); apierror.GetKind(err) != apierror.InvalidArguments {
			t.Errorf("%q: expected InvalidArguments, actual %v", name, err)
		}
	}
}
