//go:build unix

package replicas

import (
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/redis/go-redis/v9"

	"harbor/e2e/harness"
	"harbor/internal/jsontree"
	"harbor/internal/redact"
	"harbor/internal/testenv"
)

const secretMarker = "Zq7PlantedMarker"

// makeSecret returns a secret that contains secretMarker and kind.
func makeSecret(kind string) string { return secretMarker + "-" + kind + "-0123456789abcdef" }

// outputs collects everything that a gateway emitted, by sink name.
type outputs struct {
	mu    sync.Mutex
	texts map[string]string
}

func (o *outputs) addOutput(sinkName string, texts ...any) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.texts[sinkName] += fmt.Sprintln(texts...)
}

// assertNoSecrets searches each sink for secretMarker, also in base64, and for extraSecrets.
// Each sink must contain its sentinel, which proves that the sink was collected.
func (o *outputs) assertNoSecrets(t *testing.T, sentinels map[string]string, extraSecrets ...string) {
	patterns := append([]string{secretMarker}, extraSecrets...)
	for shift := range 3 {
		patterns = append(patterns, base64.StdEncoding.EncodeToString([]byte(secretMarker[shift:shift+12])))
	}
	for sinkName, sentinel := range sentinels {
		if !strings.Contains(o.texts[sinkName], sentinel) {
			t.Errorf("there is no %q in the %s", sentinel, sinkName)
		}
	}
	for sinkName, text := range o.texts {
		for _, pattern := range patterns {
			if offset := strings.Index(text, pattern); offset >= 0 {
				t.Errorf("a secret is in the %s: %q", sinkName, text[max(0, offset-300):min(len(text), offset+80)])
			}
		}
	}
}

// buildSecretServices has every kind of credential and auth. It returns the files,
// and the bearer for each OpenAPI service.
func buildSecretServices(t *testing.T, api *upstream, idp *provider) (files, bearers map[string]string) {
	files, bearers = map[string]string{"bearer.txt": makeSecret("bearer-file")}, map[string]string{}
	addService := func(name, bearer string, config object) {
		config["circuitBreaker"] = object{"type": "noop"}
		config["policy"] = object{
			"rules": []object{{"name": "ask", "operations": []string{"order"}, "effect": "approve"}},
		}
		if config["api"] == nil {
			config["api"] = object{}
		}
		config["api"].(object)["maxRetries"] = 0
		api.addService(files, name, config)
		bearers[name] = bearer
	}
	buildOAuthConfig := func(name, refreshToken string) object {
		files[name+".json"] = jsontree.MustEncode(object{
			"access_token": makeSecret("oauth-access-token"), "refresh_token": refreshToken, "token_type": "Bearer",
			"issuer": idp.URL, "resource": api.URL, "expires_at": time.Now().Add(time.Hour).Unix(),
		})
		return object{
			"type": "oauth", "tokenFile": "../../" + name + ".json",
			"clientId": "harbor", "clientSecretEnv": "OAUTH_SECRET", "issuer": idp.URL,
			"authorizationEndpoint": idp.URL + "/authorize", "tokenEndpoint": idp.URL + "/token",
		}
	}
	for name, credentials := range map[string]object{
		"bearer":       {"type": "bearer", "token": makeSecret("bearer")},
		"bearerFile":   {"type": "bearer", "tokenFile": "../../bearer.txt"},
		"header":       {"type": "api-key", "in": "header", "name": "X-Key", "value": makeSecret("header-key")},
		"query":        {"type": "api-key", "in": "query", "name": "key", "value": makeSecret("query-key+/=")},
		"cookie":       {"type": "api-key", "in": "cookie", "name": "key", "value": makeSecret("cookie-key")},
		"basic":        {"type": "basic", "username": "harbor", "password": makeSecret("basic-password")},
		"machine":      idp.buildCredentialsConfig("client-credentials", "harbor"),
		"unregistered": idp.buildCredentialsConfig("client-credentials", "unregistered"),
		"oauth":        buildOAuthConfig("oauth", makeSecret("oauth-refresh-token")),
		"signedOut":    buildOAuthConfig("signedOut", "revoked."+makeSecret("oauth-refresh-token")),
	} {
		addService(name, makeSecret("gateway-token"), object{"credentials": credentials})
	}
	addService("headers", makeSecret("gateway-token"), object{
		"api": object{"headers": object{"X-App-Token": makeSecret("api-headers")}},
	})
	files["tenant.txt"] = makeSecret("harmless-header")
	addService("harmless", makeSecret("gateway-token"), object{
		"api": object{"headers": object{"X-Tenant-Code": "${file:../../tenant.txt}"}},
	})
	addService("keyedPath", makeSecret("gateway-token"), object{"api": object{"baseUrl": "/bot${PATH_KEY}/${REGION}"}})
	addService("static", makeSecret("static-token"), object{
		"auth": object{"type": "static-token", "token": makeSecret("static-token")},
	})

	// The buffer is longer than a token's lifetime, so the first call refreshes it.
	renewing := idp.buildIntrospectionConfig()
	maps.Copy(renewing, object{"refreshPath": "/token", "tokenRefreshBufferSec": 7200})
	addService("introspected", "caller."+makeSecret("callers-bearer"), object{"auth": renewing})
	addService("exchanged", "caller."+makeSecret("callers-bearer"), object{
		"auth": renewing, "credentials": idp.buildCredentialsConfig("token-exchange", "harbor"),
	})
	own := idp.buildJWTConfig()
	own["audience"] = "orders"
	addService("jwt", idp.signJWT("caller", object{"aud": "orders"}),
		object{"auth": own, "credentials": object{"type": "forward"}})

	server := newEchoServer(func(r *mcp.CallToolRequest) string { return fmt.Sprint(r.Extra.Header) })
	remote := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server {
		return server
	}, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(remote.Close)
	buildStdioConfig := func(mode string) object {
		return object{
			"mcp": object{
				"command": testenv.MustValue(os.Executable()),
				"env":     object{"ECHO_SERVER": mode, "API_TOKEN": makeSecret("mcp-env")},
			},
		}
	}
	for name, config := range map[string]object{
		"child": buildStdioConfig("serve"), "crashing": buildStdioConfig("crash"),
		"remote": {
			"mcp":         object{"endpointUrl": remote.URL},
			"credentials": object{"type": "bearer", "token": makeSecret("mcp-bearer")},
		},
		"keyedURL": {"mcp": object{"endpointUrl": api.URL + "/echo?status=500&code=${PATH_KEY}"}},
		"rejecting": {
			"mcp":         object{"endpointUrl": api.URL + "/echo?status=500"},
			"credentials": object{"type": "bearer", "token": makeSecret("mcp-bearer")},
		},
		// These fail to load, and their errors could quote the secret.
		"misspelt": {"credentials": object{"type": "bearer", "tokn": makeSecret("misspelt-key")}},
		"mistyped": {"credentials": makeSecret("mistyped-block")},
		"noSpec":   {"spec": object{"url": api.URL + "/echo?status=500&key=" + makeSecret("spec-url")}},
	} {
		files["services/"+name+"/config.json"] = jsontree.MustEncode(config)
	}
	files["services/misspelt/spec.json"] = spec
	files["services/unquoted/config.json"] = `{"credentials": {"type": "bearer", "token": ` + makeSecret("unquoted") +
		`}}`
	return files, bearers
}

// The scripts output everything that they receive: as a result, on the console and in an error.
const (
	echoScript = `
		const seen = [];
		for (const status of [200, 403, 500, 401, 200]) for (const as of ["json", "text"])
			seen.push(await service.echo({status, as}));
		seen.push(await service.echo({as: "garbage"}), await service.echo({}, {dryRun: true}),
			await service.echo({unknown: 1}), await service.echoWrite());
		console.log(JSON.stringify(seen[0]));
		return seen`
	uncaughtErrorScript = `await service.echoWrite(); ` +
		`await api.request({method: "GET", path: "/echo", params: {status: 500}})`
	approvalScript = `const first = await service.echo(); ` +
		`return [first, await service.order({id: "1"}), await service.echo()]`
	mcpToolsScript = `[await service.echo(), await service.fail(), await service.reject()]`
)

func TestSecretsAreRedactedFromAllOutputs(t *testing.T) {
	for _, store := range []string{"sqlite", "redis"} {
		t.Run(store, func(t *testing.T) { testSecretRedaction(t, store == "redis") })
	}
}

func testSecretRedaction(t *testing.T, storeInRedis bool) {
	seen := &outputs{texts: map[string]string{}}
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		seen.addOutput("span export", string(testenv.MustValue(io.ReadAll(r.Body))))
	}))
	defer collector.Close()
	address := testenv.StartRedis(t).Addr
	cache := redis.NewClient(&redis.Options{Addr: address, PoolSize: 1, ReadTimeout: time.Minute})
	defer cache.Close()
	testenv.MustValue(cache.Do(t.Context(), "config", "set", "rdbcompression", "no", "requirepass",
		makeSecret("redis-password")).Result())
	redisURL := "redis://:" + makeSecret("redis-password") + "@" + address + "?read_timeout=30s"

	api, idp := newUpstream(t), newProvider(t)
	files, bearers := buildSecretServices(t, api, idp)
	workspace := harness.NewWorkspace(t, files, "LOG_LEVEL=debug", "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL,
		"HARBOR_TOKEN="+makeSecret("gateway-token"), "HARBOR_ADMIN_TOKEN="+makeSecret("admin-token"),
		"HARBOR_METRICS_TOKEN="+makeSecret("metrics-token"),
		"HARBOR_SECRET_KEY="+makeSecret("secret-key"), "OAUTH_SECRET="+makeSecret("oauth-client-secret"),
		"PATH_KEY="+makeSecret("base-path"), "REGION=us",
		"REDIS_URL="+redisURL, "TOKEN_CACHE_TYPE=redis", "IDEMPOTENCY_TYPE=redis")
	if storeInRedis {
		workspace.Env = append(workspace.Env, "HARBOR_STORE="+redisURL)
	}
	trace := filepath.Join(workspace.Dir, "trace.log")
	g := workspace.ServeGateway("--config",
		workspace.WriteFile("gateway.json", jsontree.MustEncode(object{"traceLogPath": trace})))
	runScript := func(bearer, service, code string) string {
		result, err := g.TryTool(t.Context(), bearer, "api_execute", object{
			"service": service, "code": "const service = harbor." + service + ";\n" + code,
		})
		seen.addOutput("results", result.Text, result.Notes, string(result.Structured), err)
		return result.Text
	}
	runCommand := func(expectedStatus int, args ...string) {
		stdout, stderr, status := workspace.RunCommand(args...)
		if status != expectedStatus {
			t.Errorf("harbor %q: expected status %d, actual %d\n%s%s", args, expectedStatus, status, stdout, stderr)
		}
		seen.addOutput("commands' output", stdout, stderr)
	}

	var paused jsontree.Value
	for service, bearer := range bearers {
		if text := runScript(bearer, service, echoScript); service != "unregistered" &&
			!strings.Contains(text, redact.Marker) {
			t.Errorf("%s had no secret echoed: %.600s", service, text)
		}
		runScript(bearer, service, uncaughtErrorScript)
		if text := runScript(bearer, service, approvalScript); service == "introspected" {
			paused = jsontree.MustParse(text)
		}
	}
	const bothURLs = `[(await service.echo({}, {dryRun: true})).data.request.url, (await service.echo()).data.url]`
	actual, expected := runScript(bearers["keyedPath"], "keyedPath", bothURLs), jsontree.MustEncode([]string{
		api.URL + "/[redacted]/[redacted]/echo", "/bot" + redact.Marker + "/us/echo",
	})
	if actual != expected {
		t.Errorf("expected %s, actual %s", expected, actual)
	}
	for _, service := range []string{"child", "remote"} {
		text := runScript(makeSecret("gateway-token"), service, mcpToolsScript)
		if strings.Count(text, redact.Marker) < 3 {
			t.Errorf("%s had no secret echoed: %.600s", service, text)
		}
	}
	for _, service := range []string{"crashing", "rejecting", "keyedURL", "misspelt"} {
		runScript(makeSecret("gateway-token"), service, mcpToolsScript)
	}
	runCommand(0, "approvals", "list", "--json")
	runCommand(0, "approvals", "approve", paused.GetByPointer("/approval/id").GetText())
	resumed := testenv.MustValue(executeScript(t.Context(), g, bearers["introspected"], "introspected",
		paused.GetMember("resume").GetText()))
	if strings.Contains(resumed.Text, "needs_approval") {
		t.Errorf("the approved run did not resume: %.600s", resumed.Text)
	}
	seen.addOutput("results", resumed.Text)
	runScript("revoked."+makeSecret("rejected-bearer"), "static", "1")
	idp.down.Store(true)
	runScript("newuser."+makeSecret("unchecked-bearer"), "introspected", "1")
	idp.down.Store(false)

	for _, token := range []string{makeSecret("metrics-token"), makeSecret("wrong-metrics-token")} {
		_, text := g.FetchPath("/metrics", token)
		seen.addOutput("metrics", text)
	}
	crawlConsole(g, seen)
	for _, key := range testenv.MustValue(cache.Keys(t.Context(), "*").Result()) {
		seen.addOutput("cache", key, cache.Dump(t.Context(), key).Val())
	}
	for _, path := range testenv.MustValue(filepath.Glob(filepath.Join(workspace.Dir, "state", "*"))) {
		text, _ := os.ReadFile(path) // One of them is a directory.
		seen.addOutput("state directory", string(text))
	}

	// From here on Redis rejects the gateway's password.
	testenv.MustValue(cache.ConfigSet(t.Context(), "requirepass", "another").Result())
	testenv.MustValue(cache.ClientKillByFilter(t.Context(), "type", "normal").Result())
	for range 2 {
		runScript("late."+makeSecret("callers-bearer"), "introspected", "await service.echoWrite();"+approvalScript)
	}
	runCommand(1, "check")
	runCommand(1, "auth", "refresh", "--server", "signedOut")
	workspace.Env = append(workspace.Env, "REDIS_URL="+redisURL+"%zz",
		"HARBOR_STORE="+strings.Replace(redisURL, "@", "@[", 1))
	runCommand(1, "check")

	testenv.RequireNoError(t, g.Process.Signal(syscall.SIGTERM))
	<-g.Exited
	seen.addOutput("log", g.ReadLog())
	seen.addOutput("trace log", string(testenv.MustValue(os.ReadFile(trace))))
	sentinels := map[string]string{
		"results":          "INTROSPECTION_FAILED",
		"log":              "the cache failed",
		"trace log":        redact.Marker,
		"span export":      "api_execute",
		"metrics":          "harbor_calls_total",
		"console":          "/orders/1",
		"cache":            "harbor",
		"commands' output": "tokn",
	}
	if !storeInRedis {
		sentinels["state directory"] = "SQLite format"
	}
	seen.assertNoSecrets(t, sentinels, strings.Split(bearers["jwt"], ".")[2])
}

// crawlConsole reads every page that the console links to.
func crawlConsole(g *harness.Gateway, seen *outputs) {
	link := regexp.MustCompile(`href="(/console[^"#?]*)`)
	pages, known := []string{"/console"}, map[string]bool{"/console": true}
	for i := 0; i < len(pages); i++ {
		_, text := g.FetchPath(pages[i], makeSecret("admin-token"))
		seen.addOutput("console", text)
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			if !known[match[1]] {
				known[match[1]], pages = true, append(pages, match[1])
			}
		}
	}
}
