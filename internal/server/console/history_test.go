package console

import (
	"encoding/json/jsontext"
	"log/slog"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"harbor/internal/storage/store"
	"harbor/internal/telemetry"
	"harbor/internal/testenv"
)

func openHistoryStore(t *testing.T) *store.EncryptedStore {
	backend := testenv.MustValue(store.OpenStore(filepath.Join(t.TempDir(), "harbor.db"), nil))
	t.Cleanup(func() { backend.Close() })
	testenv.MustValue(backend.GetRecord(t.Context(), "key")) // migrates, which may outlast a flush's timeout
	return store.NewEncryptedStore(backend, func() ([]byte, error) { return []byte("secret"), nil })
}

// newHistoryConsole returns the console of a process that has finished runCount runs, whose code is their index.
func newHistoryConsole(t *testing.T, records *store.EncryptedStore, runCount int) *Console {
	reporter := testenv.MustValue(telemetry.NewTelemetry(telemetry.Options{}))
	for i := range runCount {
		reporter.StartRun(t.Context(), telemetry.RunInfo{Code: strconv.Itoa(i)}).EndRun(telemetry.RunOutcome{})
	}
	c := NewConsole(Options{ShareRuns: true, Records: records, Telemetry: reporter, Log: slog.Default()})
	t.Cleanup(c.Close)
	return c
}

func TestFlushAppendsOnlyLatestRuns(t *testing.T) {
	const runCount = maxRunsPerFlush + 10
	records := openHistoryStore(t)
	writer := newHistoryConsole(t, records, runCount)
	writer.Close()
	if actual := len(testenv.MustValue(writer.listRecentRuns(t.Context()))); actual != runCount {
		t.Errorf("expected the writer to list its %d runs once each, actual %d", runCount, actual)
	}
	runs := testenv.MustValue(newHistoryConsole(t, records, 0).listRecentRuns(t.Context()))
	if len(runs) != maxRunsPerFlush {
		t.Fatalf("expected %d stored runs, actual %d", maxRunsPerFlush, len(runs))
	}
	for _, stored := range runs {
		if testenv.MustValue(strconv.Atoi(stored.Code)) < runCount-maxRunsPerFlush {
			t.Errorf("run %s is not among the latest", stored.Code)
		}
	}
}

func TestRunListRecordIsListed(t *testing.T) {
	records := openHistoryStore(t)
	runList := jsontext.Value(`[{"ID":"a1","Caller":"ann","Start":"2020-01-02T03:04:05Z","Duration":2000000,
		"Calls":[{"Index":1,"Offset":1000}]}]`)
	change := testenv.MustValue(records.EncryptChange("recent/PROCESS", nil, runList, time.Hour))
	testenv.RequireNoError(t, records.ApplyChanges(t.Context(), change))
	runs := testenv.MustValue(newHistoryConsole(t, records, 1).listRecentRuns(t.Context()))
	if len(runs) != 2 || runs[1].Duration != 2*time.Millisecond || runs[1].Calls[0].Offset != time.Microsecond {
		t.Fatalf("expected this process's run and then the stored one, actual %+v", runs)
	}
}
