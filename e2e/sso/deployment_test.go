package sso

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

const clientSecret = "s+cret/="

// deployment is a provider, an upstream, and a load balancer that alternates between two replicas.
type deployment struct {
	*harness.Workspace
	publicURL, issuer string
	provider          *exec.Cmd
	replicas          [2]*harness.Gateway
}

func newDeployment(t *testing.T) *deployment {
	d := &deployment{}
	var requestCount atomic.Int64
	loadBalancer := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(testenv.MustValue(url.Parse(d.replicas[requestCount.Add(1)%2].URL)))
		r.Out.Host = r.In.Host
	}})
	t.Cleanup(loadBalancer.Close)
	d.publicURL = loadBalancer.URL
	d.startProvider(t)

	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"authorizationBytes": %d}`, len(r.Header.Get("Authorization")))
	}))
	t.Cleanup(upstream.Close)
	spec := fmt.Sprintf(`{"openapi": "3.0.0", "servers": [{"url": %q}],
		"paths": {"/status": {"get": {"operationId": "getStatus"}}}}`, upstream.URL)
	d.Workspace = harness.NewWorkspace(t, map[string]string{
		"gateway.json": fmt.Sprintf(`{"sso": {"issuer": %q, "clientId": "harbor", "clientSecret": "${SSO_SECRET}",
			"allowedGroups": ["eng", "sales"], "adminGroups": ["platform"]},
			"defaults": {"auth": {"type": "sso"}}}`, d.issuer),
		"services/builds/spec.json":   spec,
		"services/builds/config.json": `{"auth": {"type": "sso", "groups": ["eng"]}}`,
		"services/wiki/spec.json":     spec,
		"services/wiki/config.json": `{"policy": {"default": "block", "rules": [{"name": "engineers", "effect": "allow",
			"when": "'eng' in caller.groups && caller.email == 'engineer@example.com'"}]}}`,
	}, "HARBOR_PUBLIC_URL="+d.publicURL, "SSO_SECRET="+clientSecret, "HARBOR_SECRET_KEY="+strings.Repeat("k", 32))
	return d
}

func (d *deployment) startProvider(t *testing.T) {
	d.provider = exec.CommandContext(t.Context(),
		testenv.FindNode(t), "testdata/provider.mjs", testenv.GetNodeModules(t), d.publicURL+"/auth/callback")
	output := bufio.NewScanner(testenv.MustValue(d.provider.StdoutPipe()))
	testenv.RequireNoError(t, d.provider.Start())
	t.Cleanup(func() { _ = d.provider.Wait() })
	for !strings.HasPrefix(d.issuer, "http://") {
		if !output.Scan() {
			t.Fatal("the provider did not start")
		}
		d.issuer = output.Text()
	}
}
