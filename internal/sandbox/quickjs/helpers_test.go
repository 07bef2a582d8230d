package quickjs_test

import (
	"context"
	"crypto/rand"
	"flag"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/jsontree"
	"harbor/internal/sandbox"
	"harbor/internal/sandbox/pool"
	"harbor/internal/sandbox/worker"
)

// testPrelude has echo(text), whose promise gives text as the host parses it, and `doc`.
const testPrelude = `(kit) => {
	kit.defineGlobal("echo", (text) => kit.sendRequest("echo", "", text, (_, data) => data));
	kit.defineGlobal("encode", kit.encodeRequest);
	kit.defineGlobal("format", kit.encodeOutput);
	return (setup) => {
		kit.defineGlobal("input", setup);
		kit.defineLazyGlobal("doc", () => kit.loadDocument(2000));
	};
}`

// echoHost responds to every request with its own body, and fires timers in the order set.
type echoHost struct {
	events []sandbox.Event
	// wait, if set, runs before each event.
	beforeEvent func()
}

func (h *echoHost) HandleMessage(m sandbox.Message) (jsontree.Value, error) {
	if m.ID != 0 {
		data, err := jsontree.ParseJSON([]byte(m.Body))
		h.events = append(h.events, sandbox.Event{ID: m.ID, Data: data})
		return jsontree.Value{}, err
	}
	return jsontree.Value{}, nil
}

func (h *echoHost) WaitForEvent(ctx context.Context, _ bool) (sandbox.Event, error) {
	if len(h.events) == 0 {
		return sandbox.Event{}, nil
	}
	if h.beforeEvent != nil {
		h.beforeEvent()
	}
	event := h.events[0]
	h.events = h.events[1:]
	return event, context.Cause(ctx)
}

func (h *echoHost) GetTime() int64 { return time.Now().UnixMilli() }

var getTestPool = sync.OnceValue(func() *pool.Pool {
	scripts := pool.NewPool(getTestOptions())
	if err := scripts.WaitUntilReady(context.Background()); err != nil {
		panic(err)
	}
	return scripts
})

// getTestOptions follows SANDBOX_ISOLATION, so that the same tests check both kinds.
func getTestOptions() pool.Options {
	return pool.Options{
		CacheDir:  os.TempDir() + "/harbor-test-engine-" + strconv.Itoa(os.Getuid()),
		Isolation: os.Getenv("SANDBOX_ISOLATION"),
	}
}

// Property tests draw the same cases every time, unless -rapid.seed says otherwise.
func TestMain(m *testing.M) {
	if code, ok := worker.RunWorker(os.Args); ok {
		os.Exit(code)
	}
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func newJob(code string) *sandbox.Job {
	job := &sandbox.Job{Prelude: testPrelude, Code: code, MemoryBytes: 64 << 20, OutputBytes: 1 << 20}
	_, _ = rand.Read(job.Seed[:])
	return job
}

func runJob(t testing.TB, job *sandbox.Job) (sandbox.Output, error) {
	t.Helper()
	scripts := getTestPool()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	return scripts.RunJob(ctx, job, &echoHost{})
}

func requireResult(t testing.TB, job *sandbox.Job) string {
	t.Helper()
	output, err := runJob(t, job)
	if err != nil {
		t.Fatalf("%.300s\nfailed: %v", job.Code, err)
	}
	return output.Result.Head
}

func requireFailure(t testing.TB, code string) *apierror.Error {
	t.Helper()
	output, err := runJob(t, newJob(code))
	if err == nil {
		t.Fatalf("%.300s\nreturned %q, expected an error", code, output.Result.Head)
	}
	return apierror.FromError(err, 0)
}

// checkResults checks a table of scripts and their results.
func checkResults(t *testing.T, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		if output, err := runJob(t, newJob(c[0])); err != nil || output.Result.Head != c[1] {
			t.Errorf("%s\nactual   %q, %v\nexpected %q", c[0], output.Result.Head, err, c[1])
		}
	}
}
