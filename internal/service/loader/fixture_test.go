package loader

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/internal/auth"
	"harbor/internal/auth/inbound"
	"harbor/internal/catalog"
	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/service"
	"harbor/internal/testenv"
	"harbor/internal/upstream"
)

// TestMain lets the test binary be an MCP server, which leaves its process id
// in a directory and has one tool that returns it.
func TestMain(m *testing.M) {
	dir := os.Getenv("LOADER_TEST_PID_DIR")
	if dir == "" {
		os.Exit(m.Run())
	}
	pid := strconv.Itoa(os.Getpid())
	if err := os.WriteFile(filepath.Join(dir, pid), nil, 0o600); err != nil {
		panic(err)
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "child"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "pid"},
		func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: pid}}}, nil, nil
		})
	_ = server.Run(context.Background(), &sdk.StdioTransport{})
}

// fixture is a directory with services/ and, if a test writes one, gateway.json.
type fixture struct {
	testing.TB
	root string
	env  map[string]string
	*service.Registry
	loader        *Loader
	closeServices func()
}

type files map[string]string

func newFixture(t testing.TB, initial files) *fixture {
	f := &fixture{TB: t, root: t.TempDir(), env: map[string]string{"PID_DIR": t.TempDir()}}
	f.env["SELF"], _ = os.Executable()
	f.writeFiles(initial)
	return f
}

const subprocessConfig = `{"mcp": {"command": "${SELF}", ` +
	`"env": {"LOADER_TEST_PID_DIR": "${PID_DIR}", "GORACE": "atexit_sleep_ms=0"}}}`

func (f *fixture) getPath(name string) string { return filepath.Join(f.root, name) }

func (f *fixture) writeFiles(all files) {
	f.Helper()
	testenv.WriteFiles(f, f.root, all)
}

// replaceSymlink points a symlink somewhere in one step, as Kubernetes does.
func (f *fixture) replaceSymlink(name, target string) {
	f.Helper()
	testenv.RequireNoError(f, os.MkdirAll(filepath.Dir(f.getPath(name)), 0o755))
	temporary := filepath.Join(filepath.Dir(f.getPath(name)), "..link_tmp")
	if err := os.Symlink(target, temporary); err != nil {
		f.Skip(err)
	}
	testenv.RequireNoError(f, os.Rename(temporary, f.getPath(name)))
}

func (f *fixture) createLoader() *Loader {
	f.Helper()
	flags := config.Flags{Services: f.getPath("services")}
	if _, err := os.Stat(f.getPath("gateway.json")); err == nil {
		flags.Config = f.getPath("gateway.json")
	}
	settings, err := config.LoadSettings(flags, func(name string) (string, bool) {
		value, ok := f.env[name]
		return value, ok
	})
	testenv.RequireNoError(f, err)
	validators, err := inbound.NewValidators(inbound.Options{
		TokenCache: settings.TokenCache, TokenCacheTTL: settings.TokenCacheTTL, SecretKey: strings.Repeat("k", 32),
		GetGatewayToken: func() (string, error) { return "gateway-token", nil },
		Log:             slog.New(slog.DiscardHandler),
	})
	testenv.RequireNoError(f, err)
	registry := service.NewRegistry(nil)
	loader := NewLoader(Options{
		ServicesDir: settings.ServicesDir, GatewayFile: settings.ConfigFile, ReadGateway: settings.ReadGateway,
		LookupEnv: settings.LookupEnv, Registry: registry, Validators: validators,
	})
	f.Registry, f.loader = registry, loader
	f.closeServices = sync.OnceFunc(func() {
		loader.Close()
		registry.Close()
		testenv.RequireNoError(f, validators.Close())
	})
	f.Cleanup(f.closeServices)
	return loader
}

func (f *fixture) loadOnce() *fixture {
	f.Helper()
	testenv.RequireNoError(f, f.createLoader().LoadServices(f.Context()))
	return f
}

func (f *fixture) startWatching() *fixture {
	f.Helper()
	f.createLoader().StartWatching()
	return f
}

func (f *fixture) reloadOnce() {
	f.Helper()
	testenv.RequireNoError(f, f.loader.LoadServices(f.Context()))
}

// pinnedView is a View whose snapshot may be released more than once.
type pinnedView struct {
	*service.View
	release func()
}

func (f *fixture) tryOpenView(ctx context.Context, bearer auth.Bearer) (pinnedView, error) {
	snapshot, err := f.AcquireSnapshot(ctx)
	if err != nil {
		return pinnedView{}, err
	}
	principal, err := snapshot.AuthenticateBearer(ctx, bearer)
	if err != nil {
		snapshot.Release()
		return pinnedView{}, err
	}
	return pinnedView{snapshot.NewView(principal), sync.OnceFunc(snapshot.Release)}, nil
}

func (f *fixture) openView(bearer auth.Bearer) pinnedView {
	f.Helper()
	view, err := f.tryOpenView(f.Context(), bearer)
	testenv.RequireNoError(f, err)
	f.Cleanup(view.release)
	return view
}

var localBearer = auth.Bearer{Local: true}

// getStatus is the zero Status for a service that is not there.
func (f *fixture) getStatus(name string) service.Status {
	for _, status := range f.ListStatuses(f.Context()) {
		if status.Name == name {
			return status
		}
	}
	return service.Status{}
}

// waitForCatalog waits until a service has no error, and summarizeCatalog returns expected.
func (f *fixture) waitForCatalog(name, expected string) {
	f.Helper()
	testenv.WaitUntil(f, fmt.Sprintf("the catalog of %s is %q", name, expected), func() bool {
		status := f.getStatus(name)
		return summarizeCatalog(status.Catalog) == expected && status.Err == nil
	})
}

func (f *fixture) waitForError(name string) {
	f.Helper()
	testenv.WaitUntil(f, name+" reports an error", func() bool { return f.getStatus(name).Err != nil })
}

func (f *fixture) assertErrorContains(err error, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			f.Errorf("error = %v, expected one with %q", err, part)
		}
	}
}

// summarizeCatalog is a service's operation names, and then its skills' text.
func summarizeCatalog(serviceCatalog *catalog.Service) string {
	var words []string
	if serviceCatalog != nil {
		for _, op := range serviceCatalog.Operations {
			words = append(words, op.Name)
		}
		for _, skill := range serviceCatalog.Skills {
			words = append(words, skill.Content)
		}
	}
	return strings.Join(words, " ")
}

// unusedServerURL is the server of a spec that is never called.
const unusedServerURL = "http://upstream.invalid"

func formatSpecWithServer(server, operation string) string {
	return fmt.Sprintf(`{"openapi": "3.0.0", "info": {"title": "Shop"}, "servers": [{"url": %q}], `+
		`"paths": {"/x": {"get": {"operationId": %q}}}}`, server, operation)
}

func formatSpec(operation string) string { return formatSpecWithServer(unusedServerURL, operation) }

// callFirstOperation sends a service's first operation.
func callFirstOperation(ctx context.Context, access service.Access) (*upstream.Response, error) {
	serviceCatalog, err := access.Upstream.GetCatalog(ctx)
	if err != nil {
		return nil, err
	}
	request, err := access.Upstream.PrepareRequest(serviceCatalog.Operations[0], jsontree.MustParse("{}"), "")
	if err != nil {
		return nil, err
	}
	return access.Upstream.SendRequest(ctx, request, upstream.RequestMetadata{
		Caller: access.Caller, Header: http.Header{},
	})
}

func (f *fixture) callService(view pinnedView, name string) string {
	f.Helper()
	access, err := view.GetService(f.Context(), name)
	testenv.RequireNoError(f, err)
	response, err := callFirstOperation(f.Context(), access)
	testenv.RequireNoError(f, err)
	return response.Data.GetText()
}
