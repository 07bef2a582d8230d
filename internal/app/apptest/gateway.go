// Package apptest runs a whole gateway inside a test's process.
package apptest

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"harbor/internal/app"
	"harbor/internal/config"
	"harbor/internal/invoke/grant"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
	"harbor/internal/toolset"
)

// Gateway is an App with its services loaded.
type Gateway struct {
	*app.App
	t     testing.TB
	audit testenv.SyncBuffer
}

// StartGateway serves the toolset tools over files, which are by path below the services directory.
func StartGateway(t testing.TB, tools string, files map[string]string) *Gateway {
	t.Helper()
	services, state := t.TempDir(), filepath.Join(t.TempDir(), "state")
	testenv.WriteFiles(t, services, files)
	linkEngineCache(t, state)
	settings, err := config.LoadSettings(config.Flags{Services: services, Tools: tools},
		func(name string) (string, bool) {
			value, ok := map[string]string{"HARBOR_STATE_DIR": state}[name]
			return value, ok
		})
	testenv.RequireNoError(t, err)
	g := &Gateway{t: t}
	g.App, err = app.NewApp(app.Options{Settings: settings, Audit: &g.audit})
	testenv.RequireNoError(t, err)
	t.Cleanup(func() { testenv.RequireNoError(t, g.Close()) })
	testenv.RequireNoError(t, g.Loader.LoadServices(t.Context()))
	return g
}

// linkEngineCache makes the gateways of all tests share one compiled engine, which takes seconds to compile.
func linkEngineCache(t testing.TB, state string) {
	cache := filepath.Join(os.TempDir(), fmt.Sprint("harbor-apptest-engine-", os.Getuid()))
	testenv.RequireNoError(t, os.MkdirAll(cache, 0o700))
	testenv.RequireNoError(t, os.MkdirAll(state, 0o700))
	_ = os.Symlink(cache, filepath.Join(state, "engine")) // If it fails, the gateway compiles the engine itself.
}

// CallWithArguments calls tool with string arguments, given as names and values in turn.
func (g *Gateway) CallWithArguments(tool string, pairs ...string) *toolset.Result {
	arguments := map[string]string{}
	for i := 0; i+1 < len(pairs); i += 2 {
		arguments[pairs[i]] = pairs[i+1]
	}
	return g.CallTool(g.t.Context(), tool, []byte(jsontree.MustEncode(arguments)))
}

// ExecuteScript calls api_execute.
func (g *Gateway) ExecuteScript(service, code string) *toolset.Result {
	return g.CallWithArguments("api_execute", "service", service, "code", code)
}

// DecideResult decides the approval in result, and returns the script that resumes its run.
func (g *Gateway) DecideResult(result *toolset.Result, choice grant.Choice) string {
	g.t.Helper()
	var suspended struct {
		Approval struct {
			ID string `json:"id"`
		} `json:"approval"`
		Resume string `json:"resume"`
	}
	testenv.RequireNoError(g.t, json.Unmarshal([]byte(result.Text), &suspended))
	_, err := g.Approvals.DecideApproval(g.t.Context(), suspended.Approval.ID, choice)
	testenv.RequireNoError(g.t, err)
	return suspended.Resume
}

// CloseAndReadAudit closes the gateway, which flushes its audit log, and returns the log's records.
func (g *Gateway) CloseAndReadAudit() (records []jsontree.Value) {
	testenv.RequireNoError(g.t, g.Close())
	for line := range bytes.Lines([]byte(g.audit.String())) {
		records = append(records, testenv.MustValue(jsontree.ParseJSON(line)))
	}
	return records
}
