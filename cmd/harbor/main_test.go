package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"harbor": main})
}

// TestCommands runs the scripts in testdata against the real program. Each has a state
// directory of its own, the pets service in ./services, and that service's API at $API.
func TestCommands(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		Setup:               setUp,
		RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": checkExitStatus, "capture": captureMatch, "http": sendRequest,
		},
	})
}

func setUp(env *testscript.Env) error {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/pets/404" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprintf(w, `{"saw":%q,"source":%q}`, r.Method+" "+r.URL.RequestURI(), r.Header.Get("X-Request-Source"))
	}))
	env.Defer(api.Close)
	env.Setenv("API", api.URL)
	env.Setenv("HARBOR_STATE_DIR", filepath.Join(env.WorkDir, "state"))
	return os.CopyFS(filepath.Join(env.WorkDir, "services"), os.DirFS("testdata/services"))
}

// checkExitStatus N COMMAND... runs a command and checks its exit status.
func checkExitStatus(ts *testscript.TestScript, _ bool, args []string) {
	actual := "0"
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		actual = strings.TrimPrefix(err.Error(), "exit status ")
	}
	if actual != args[0] {
		ts.Fatalf("the status is %s, expected %s", actual, args[0])
	}
}

// captureMatch VAR FILE PATTERN waits for the pattern, and sets VAR to its first group.
func captureMatch(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile(args[2])
	for end := time.Now().Add(time.Minute); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(ts.MkAbs(args[1])); err != nil && args[1] != "stdout" {
			continue
		}
		if match := pattern.FindStringSubmatch(ts.ReadFile(args[1])); match != nil {
			ts.Setenv(args[0], match[1])
			return
		}
	}
	ts.Fatalf("%s never matched %s", args[1], pattern)
}

// http URL [BEARER [BODY]] prints the response's status and body.
func sendRequest(ts *testscript.TestScript, _ bool, args []string) {
	args = append(args, "", "")
	method := http.MethodGet
	if args[2] != "" {
		method = http.MethodPost
	}
	req, err := http.NewRequest(method, args[0], strings.NewReader(args[2]))
	ts.Check(err)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", "Bearer "+args[1])
	resp, err := http.DefaultClient.Do(req)
	ts.Check(err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	ts.Check(err)
	fmt.Fprintf(ts.Stdout(), "%d %s\n", resp.StatusCode, body)
}
