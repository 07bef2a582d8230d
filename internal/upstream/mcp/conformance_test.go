package mcp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

// notApplicable are the suite's auth scenarios for extensions that Harbor does not offer.
var notApplicable = map[string]string{
	"auth/client-credentials-basic": "the client-credentials credential takes a tokenUrl, " +
		"and does no discovery",
	"auth/client-credentials-jwt":           "no private_key_jwt",
	"auth/enterprise-managed-authorization": "no identity assertion grant",
	"auth/wif-jwt-bearer":                   "no JWT bearer grant",
	"auth/dpop":                             "no DPoP",
	"auth/dpop-nonce":                       "no DPoP",
}

// TestConformance runs the official suite's client auth scenarios, with the
// test binary as the client. One run of the suite starts them all at once, so
// no other test runs beside it.
func TestConformance(t *testing.T) {
	node := testenv.FindNode(t)
	suite := filepath.Join(testenv.GetNodeModules(t), "@modelcontextprotocol/conformance/dist/index.js")
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	client := self + " conformance"
	run := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), node, append([]string{suite}, args...)...)
		cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "NO_COLOR=1", "GORACE=atexit_sleep_ms=0")
		out, _ := cmd.CombinedOutput() // it fails for the scenarios that do not apply
		return string(out)
	}
	scenarios := regexp.MustCompile(`auth/[\w-]+`).FindAllString(run("list", "--client"), -1)
	if len(scenarios) <= len(notApplicable) {
		t.Fatalf("the suite lists only %q; it needs Node.js 26", scenarios)
	}
	report := run("client", "--command", client, "--suite", "all", "--timeout", "60000")
	for _, scenario := range scenarios {
		t.Run(scenario, func(t *testing.T) {
			if reason, ok := notApplicable[scenario]; ok {
				t.Skip(reason)
			}
			decision := regexp.MustCompile(`(?m)^. ` + scenario + `: .*$`).FindString(report)
			if !regexp.MustCompile(`^✓ .*: [1-9]\d* passed, 0 failed$`).MatchString(decision) {
				t.Errorf("%q\n%s", decision, run("client", "--command", client, "--scenario", scenario))
			}
		})
	}
}

// runConformanceClient does what a user would: configure the server, call a tool,
// and sign in whenever an error says to.
func runConformanceClient() {
	scenario := os.Getenv("MCP_CONFORMANCE_SCENARIO")
	if !strings.HasPrefix(scenario, "auth/") || notApplicable[scenario] != "" {
		return
	}
	if err := followLoginHints(scenario, os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func followLoginHints(scenario, endpointURL string) (err error) {
	service := newHTTPConfig(endpointURL)
	if service.Dir, err = os.MkdirTemp("", "conformance"); err != nil {
		return err
	}
	defer os.RemoveAll(service.Dir)
	client := ""
	given, _ := jsontree.ParseJSON([]byte(os.Getenv("MCP_CONFORMANCE_CONTEXT")))
	if given.GetMember("client_id").IsPresent() {
		os.Setenv("CLIENT_SECRET", given.GetMember("client_secret").GetText())
		client = `,"clientSecretEnv":"CLIENT_SECRET","clientId":` + given.GetMember("client_id").GetRaw()
	} else if scenario == "auth/basic-cimd" {
		// The suite expects this name, which neither side fetches.
		client = `,"clientId":"https://conformance-test.local/client-metadata.json"`
	}
	block := `{"type":"oauth","tokenFile":"token.json"` + client + `}`
	service.Credentials = testenv.MustDecodeJSON[config.Strategy](block)
	advice := regexp.MustCompile("`harbor auth login --server tools(?: --scope (.*))?`")
	for logins := 0; ; logins++ {
		if err = callOnce(service); err == nil {
			return nil
		}
		advised := advice.FindStringSubmatch(err.Error())
		if advised == nil || logins == 3 {
			return err
		}
		err := signIn(service, strings.FieldsFunc(advised[1], func(r rune) bool { return r == ',' })...)
		if err != nil {
			return err
		}
	}
}

func callOnce(service *config.Service) error {
	secret, err := newCredential(service)
	if err != nil {
		return err
	}
	s := startUpstream(Options{Config: service, Credential: secret}, slowBackoff)
	defer s.Close()
	response, err := callUpstream(context.Background(), s, "test-tool", `{}`, nil)
	if err == nil && response.Failed {
		return errors.New(response.Data.GetText())
	}
	return err
}
