package loader

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"harbor/internal/testenv"

	"go.uber.org/goleak"
)

func TestEditsTakeEffect(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil).startWatching()
	f.waitForCatalog("a", "")
	f.writeFiles(files{"services/a/spec.json": formatSpec("one")})
	f.waitForCatalog("a", "one")
	f.writeFiles(files{"services/a/spec.json": formatSpec("two"), "services/a/skills/s/SKILL.md": "new"})
	f.waitForCatalog("a", "two new")
	f.writeFiles(files{"services/a/skills/s/SKILL.md": "old"})
	f.waitForCatalog("a", "two old")

	f.writeFiles(files{"services/a/spec.json": "{", "services/a/skills/s/SKILL.md": "next"})
	f.waitForError("a")
	if actual := summarizeCatalog(f.getStatus("a").Catalog); actual != "two old" {
		t.Errorf("a failed reload left %q", actual)
	}
	f.writeFiles(files{
		"services/a/spec.json": `{"openapi": "3.0.0", "servers": [{"url": "` + unusedServerURL + `"}], ` +
			`"paths": {"/x": {"$ref": "paths/x.yaml"}}}`,
		"services/a/paths/x.yaml": "get: {operationId: three}",
	})
	f.waitForCatalog("a", "three next")
	f.writeFiles(files{"services/a/paths/x.yaml": "get: {operationId: four}"})
	f.waitForCatalog("a", "four next")

	testenv.RequireNoError(t, os.RemoveAll(f.getPath("services/a")))
	f.waitForCatalog("a", "")
	f.writeFiles(files{"services/a/spec.json": formatSpec("back")})
	f.waitForCatalog("a", "back")
	f.writeFiles(files{"services/a/spec.json": formatSpec("again")})
	f.waitForCatalog("a", "again")
}

func TestSymlinkSwaps(t *testing.T) {
	for name, c := range map[string]struct {
		// swapped is the link that moves; the others stay as they are.
		swapped string
		links   map[string]string
	}{
		"the services directory":      {"services", nil},
		"a ConfigMap of all services": {"services/..data", map[string]string{"services/a": "..data/a"}},
		"a ConfigMap for each": {"services/a/..data", map[string]string{
			"services/a/spec.json": "..data/a/spec.json", "services/a/skills": "..data/a/skills"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, nil)
			for i, v := range []string{"v0", "v1", "v2"} {
				f.writeFiles(files{v + "/a/spec.json": formatSpec(v), v + "/a/skills/s.md": v})
				f.replaceSymlink(c.swapped, f.getPath(v))
				if i == 0 {
					for link, target := range c.links {
						f.replaceSymlink(link, target)
					}
					f.startWatching()
				}
				f.waitForCatalog("a", v+" "+v)
			}
			f.writeFiles(files{"v2/a/skills/s.md": "edited"})
			f.waitForCatalog("a", "v2 edited")

			// A swap to the same content changes nothing.
			before := f.getStatus("a").Service
			f.writeFiles(files{"v3/a/spec.json": formatSpec("v2"), "v3/a/skills/s.md": "edited"})
			f.replaceSymlink(c.swapped, f.getPath("v3"))
			f.reloadOnce()
			if f.getStatus("a").Service != before {
				t.Error("the service was rebuilt")
			}
		})
	}
}

func TestGatewayFileAndSecretsReload(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"gateway.json": `{}`, "services/a/spec.json": formatSpec("one")}).startWatching()
	header := func(expected string) {
		t.Helper()
		testenv.WaitUntil(t, "header X is "+expected, func() bool {
			return f.getStatus("a").Service.Config.API.Headers["X"] == expected
		})
	}
	header("")
	f.writeFiles(files{"gateway.json": `{"defaults": {"api": {"headers": {"X": "${file:secrets/x}"}}}}`})
	f.waitForError("a")
	f.writeFiles(files{"secrets/x": "first"})
	header("first")
	f.writeFiles(files{"secrets/x": "rotated"})
	header("rotated")

	f.writeFiles(files{"gateway.json": `{`, "services/a/spec.json": formatSpec("two")})
	f.waitForCatalog("a", "two")
	header("rotated")
}

func TestConflictKeepsExistingService(t *testing.T) {
	introspect := func(host string) string {
		return `{"auth": {"type": "oauth-introspection", "host": "` + host + `", "introspectionPath": "/i"}}`
	}
	f := newFixture(t, files{
		"services/m/spec.json": formatSpec("m"), "services/m/config.json": introspect("one.invalid"),
		"services/z/spec.json": formatSpec("z"),
	}).loadOnce()
	z := f.getStatus("z").Service
	f.writeFiles(files{
		"services/a/spec.json": formatSpec("a"), "services/a/config.json": `{"name": "m"}`,
		"services/z/config.json": introspect("two.invalid"),
	})
	for range 2 {
		f.reloadOnce()
		all := f.ListStatuses(t.Context())
		f.assertErrorContains(all[0].Err, "is taken")
		f.assertErrorContains(all[2].Err, "HARBOR_SHARED_INTROSPECTION")
		if summarizeCatalog(all[1].Catalog) != "m" || all[2].Service != z {
			t.Errorf("actual %+v", all)
		}
	}
}

func TestPollingContinuesAfterRejectedChange(t *testing.T) {
	t.Parallel()
	var fetches atomic.Int64
	specServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fetches.Add(1)
		fmt.Fprint(w, formatSpec("z"))
	}))
	defer specServer.Close()
	settings := `"serviceRefreshIntervalMs": 20, "spec": {"source": "url", "url": "` + specServer.URL + `"}}`
	f := newFixture(t, files{
		"services/m/spec.json": formatSpec("m"), "services/z/config.json": "{" + settings,
	}).startWatching()
	f.waitForCatalog("z", "z")
	f.writeFiles(files{"services/z/config.json": `{"name": "m",` + settings})
	f.waitForError("z")
	from := fetches.Load()
	testenv.WaitUntil(t, "the spec is polled again", func() bool { return fetches.Load() > from+5 })
}

func TestPolledSpecCannotMoveTheCredential(t *testing.T) {
	t.Parallel()
	var served atomic.Value
	var fetches, otherOriginCalls atomic.Int64
	specServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/spec" {
			fetches.Add(1)
			fmt.Fprint(w, served.Load())
		}
	}))
	defer specServer.Close()
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { otherOriginCalls.Add(1) }))
	defer other.Close()
	awaitFetches := func() {
		from := fetches.Load()
		testenv.WaitUntil(t, "the spec is polled again", func() bool { return fetches.Load() > from+2 })
	}

	served.Store(formatSpecWithServer(specServer.URL, "one"))
	settings := `"serviceRefreshIntervalMs": 20, "credentials": {"type": "bearer", "token": "secret"},
		"spec": {"source": "url-with-fallback", "url": "` + specServer.URL + `/spec"}}`
	f := newFixture(t, files{
		"services/a/config.json": "{" + settings,
		"services/a/spec.json":   formatSpecWithServer(specServer.URL, "fallback"),
	}).startWatching()
	f.waitForCatalog("a", "one")
	served.Store(formatSpecWithServer(specServer.URL, "two"))
	f.waitForCatalog("a", "two")
	second := f.getStatus("a").Service
	awaitFetches()

	served.Store("no spec")
	awaitFetches()
	if status := f.getStatus("a"); status.Service != second || status.Err == nil {
		t.Errorf("an unchanged spec or a failed fetch gave %+v", status)
	}

	served.Store(formatSpecWithServer(other.URL, "moved"))
	for _, description := range []string{"", "an unrelated edit"} {
		f.writeFiles(files{"services/a/config.json": `{"description": "` + description + `",` + settings})
		f.reloadOnce()
		access, err := f.openView(localBearer).GetService(t.Context(), "a")
		testenv.RequireNoError(t, err)
		if _, err := callFirstOperation(t.Context(), access); otherOriginCalls.Load() > 0 {
			t.Fatalf("the request followed the spec (%v)", err)
		}
	}

	f.writeFiles(files{"services/a/config.json": `{"api": {"baseUrl": "` + other.URL + `"},` + settings})
	f.reloadOnce()
	if f.callService(f.openView(localBearer), "a"); otherOriginCalls.Load() != 1 {
		t.Error("the config could not move the service")
	}
}

func TestSlowSpecURLDelaysOnlyItsService(t *testing.T) {
	t.Parallel()
	var responseMutex sync.RWMutex
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		responseMutex.RLock()
		defer responseMutex.RUnlock()
		fmt.Fprint(w, formatSpec(r.URL.Path[1:]))
	}))
	defer host.Close()
	blockResponses := func() (release func()) {
		responseMutex.Lock()
		return sync.OnceFunc(responseMutex.Unlock)
	}
	from := func(source, path string) string {
		return `{"serviceRefreshTimeoutMs": 60000, ` +
			`"spec": {"source": "` + source + `", "url": "` + host.URL + path + `"}}`
	}

	release := blockResponses()
	defer release()
	f := newFixture(t, files{
		"services/file/spec.json":   formatSpec("one"),
		"services/url/config.json":  from("url", "/first"),
		"services/both/spec.json":   formatSpec("fallback"),
		"services/both/config.json": from("url-with-fallback", "/first"),
	}).startWatching()
	testenv.WaitUntil(t, "the first load ends without the URL", func() bool { return f.IsReady() })
	f.assertErrorContains(f.getStatus("url").Err, "still being fetched")
	if actual := summarizeCatalog(f.getStatus("both").Catalog); actual != "fallback" {
		t.Errorf("meanwhile the service with a fallback has %q", actual)
	}
	release()
	f.waitForCatalog("url", "first")
	f.waitForCatalog("both", "first")

	release = blockResponses()
	defer release()
	f.writeFiles(files{
		"services/both/config.json": from("url-with-fallback", "/second"), "services/file/spec.json": formatSpec("two"),
	})
	f.waitForCatalog("file", "two")
	if actual := summarizeCatalog(f.getStatus("both").Catalog); actual != "first" {
		t.Errorf("meanwhile the service has %q", actual)
	}
	release()
	f.waitForCatalog("both", "second")
}

func isProcessRunning(pid string) bool {
	n, _ := strconv.Atoi(pid)
	process, err := os.FindProcess(n)
	if err != nil {
		return false
	}
	defer process.Release() //nolint:errcheck // it only frees a handle
	return process.Signal(syscall.Signal(0)) == nil
}

func TestSubprocessRunsUntilLastViewIsReleased(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"services/child/config.json": subprocessConfig}).loadOnce()
	old := f.openView(localBearer)
	pid := f.callService(old, "child")

	f.writeFiles(files{"services/other/spec.json": formatSpec("list")})
	f.reloadOnce()
	next := f.openView(localBearer)
	if f.callService(next, "child") != pid {
		t.Error("another service's change restarted the subprocess")
	}
	next.release()

	f.writeFiles(files{"services/child/skills/s.md": "edited"})
	f.reloadOnce()
	next = f.openView(localBearer)
	if f.callService(next, "child") != pid || summarizeCatalog(f.getStatus("child").Catalog) != "pid edited" {
		t.Error("a new skill restarted the subprocess, or is not served")
	}
	access, err := old.GetService(t.Context(), "child")
	testenv.RequireNoError(t, err)
	if serviceCatalog, _ := access.Upstream.GetCatalog(t.Context()); summarizeCatalog(serviceCatalog) != "pid" {
		t.Errorf("an earlier view has %q", summarizeCatalog(serviceCatalog))
	}
	next.release()

	testenv.RequireNoError(t, os.RemoveAll(f.getPath("services/child")))
	f.reloadOnce()
	if f.callService(old, "child") != pid || !slices.Equal(f.ListNames(), []string{"other"}) {
		t.Error("a view lost its version")
	}
	old.release()
	testenv.WaitUntil(t, "the subprocess has exited", func() bool { return !isProcessRunning(pid) })
}

// The link is swapped while loads are reading through it, and calls go on throughout.
func TestAThousandReloadsUnderLoad(t *testing.T) {
	others := goleak.IgnoreCurrent()
	var connections atomic.Int64
	upstream := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header.Get("Version"))
	}))
	upstream.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		connections.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	upstream.Start()
	defer upstream.Close()

	f := newFixture(t, files{"services/child/config.json": subprocessConfig})
	publish := func(n int) {
		v := fmt.Sprint("v", n)
		f.writeFiles(files{
			v + "/spec.json": formatSpecWithServer(upstream.URL, v), v + "/skills/s.md": v,
			v + "/config.json": `{"api": {"headers": {"Version": "` + v + `"}}}`,
		})
		f.replaceSymlink("services/a", f.getPath(v))
	}
	publish(0)
	f.loadOnce()

	var done atomic.Bool
	var calls atomic.Int64
	var wg sync.WaitGroup
	callRequests := make(chan struct{}, 4)
	check := func() error {
		view, err := f.tryOpenView(t.Context(), localBearer)
		if err != nil {
			return err
		}
		defer view.release()
		access, err := view.GetService(t.Context(), "a")
		if err != nil {
			return err
		}
		response, err := callFirstOperation(t.Context(), access)
		if err != nil {
			return err
		}
		serviceCatalog, _ := access.Upstream.GetCatalog(t.Context())
		if v := response.Data.GetText(); summarizeCatalog(serviceCatalog) != v+" "+v {
			return fmt.Errorf("config %s is with spec and skill %s", v, summarizeCatalog(serviceCatalog))
		}
		calls.Add(1)
		return nil
	}
	for range 3 {
		wg.Go(func() {
			for range callRequests {
				if err := check(); err != nil && !done.Swap(true) {
					t.Error(err)
				}
			}
		})
	}
	n := 0
	for swaps := 0; swaps < 1000 && !done.Load(); swaps++ {
		before := f.loader.state.Load().entries[0].service
		n += 2
		publish(n - 1)
		var racing sync.WaitGroup
		racing.Go(func() { publish(n) })
		callRequests <- struct{}{}
		callRequests <- struct{}{}
		switch swaps % 100 {
		case 50:
			f.writeFiles(files{"services/child/skills/s.md": fmt.Sprint(swaps)})
		case 0:
			f.writeFiles(files{
				"services/child/config.json": fmt.Sprintf(`{"description": "%d", %s`, swaps, subprocessConfig[1:]),
			})
		}
		f.reloadOnce()
		racing.Wait()
		if f.loader.state.Load().entries[0].service == before {
			t.Fatalf("reload %d swapped nothing in", swaps)
		}
		if err := check(); err != nil {
			t.Fatal(err)
		}
	}
	close(callRequests)
	wg.Wait()

	view := f.openView(localBearer)
	f.callService(view, "child")
	view.release()
	f.closeServices()
	testenv.WaitUntil(t, "every connection is closed", func() bool { return connections.Load() == 0 })
	processes, _ := os.ReadDir(f.env["PID_DIR"])
	var stillRunning []string
	for _, process := range processes {
		if isProcessRunning(process.Name()) {
			stillRunning = append(stillRunning, process.Name())
		}
	}
	if len(stillRunning) > 0 || len(processes) < 2 {
		t.Errorf("of %d subprocesses, these are left: %s", len(processes), strings.Join(stillRunning, " "))
	}
	upstream.Close()
	goleak.VerifyNone(t, others)
	t.Logf("%d calls, %d subprocesses", calls.Load(), len(processes))
}

func TestServiceChangesKindOnReload(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"services/a/spec.json": formatSpec("list")}).loadOnce()
	f.writeFiles(files{"services/a/config.json": subprocessConfig})
	f.reloadOnce()
	view := f.openView(localBearer)
	pid := f.callService(view, "a")
	view.release()

	f.writeFiles(files{"services/a/config.json": `{}`})
	f.reloadOnce()
	f.waitForCatalog("a", "list")
	testenv.WaitUntil(t, "the subprocess has exited", func() bool { return !isProcessRunning(pid) })
}
