package mcpservers

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"harbor/internal/testenv"
)

func TestHelpHasInstructions(t *testing.T) {
	t.Parallel()
	gateway := startFakeGateway(t, legacyRevision, "", func(*rpcCall) bool { return false })
	assertScripts(t, gateway, `help("fake")`, "~First sentence. Call read before write.")
}

func TestExpiredListIsReadAgain(t *testing.T) {
	t.Parallel()
	for _, ttl := range []string{"0", "150"} {
		var tools atomic.Pointer[string]
		tools.Store(new(defaultTools))
		gateway := startFakeGateway(t, newestRevision, "", func(c *rpcCall) bool {
			return c.method == "tools/list" && c.sendResult(`{"ttlMs":`+ttl+`,"tools":`+*tools.Load()+"}")
		})
		assertScripts(t, gateway, readData, "done")
		tools.Store(new(strings.Replace(defaultTools, "write", "added", 1)))
		testenv.WaitUntil(t, "the added tool is callable", func() bool {
			return runScript(gateway, "(await harbor.fake.added()).data") == "done"
		})
	}
}

func TestEmptyCursor(t *testing.T) {
	t.Parallel()
	const firstPage = `{"nextCursor":"","tools":` + defaultTools + "}"
	for _, c := range [][3]string{
		{"result", `{"tools":[{"name":"second"}]}`, `["read","resources","second","write"]`},
		{"result", firstPage, `["read","resources","write"]`},
		{"error", `{"code":-32602,"message":"invalid cursor"}`, `["read","resources","write"]`},
	} {
		gateway := startFakeGateway(t, legacyRevision, "", func(call *rpcCall) bool {
			if call.params.GetMember("cursor").GetRaw() == `""` {
				return call.sendMember(c[0], c[1])
			}
			return call.method == "tools/list" && call.sendResult(firstPage)
		})
		assertScripts(t, gateway, "Object.keys(harbor.fake)", c[2])
		testenv.RequireEqual(t, 0, len(gateway.Registry.ListStatuses(t.Context())[0].Warnings))
	}
}

func TestFailedResourceListKeepsTools(t *testing.T) {
	t.Parallel()
	gateway := startFakeGateway(t, legacyRevision, "", func(c *rpcCall) bool {
		return c.method == "resources/list" && c.sendStatus(http.StatusBadGateway, "down")
	})
	assertScripts(t, gateway, readData, "done")
	testenv.AssertContains(t, strings.Join(gateway.Registry.ListStatuses(t.Context())[0].Warnings, "\n"),
		"list of resources", "502")
}

func TestAllowToolsExcludesResources(t *testing.T) {
	t.Parallel()
	gateway := startFakeGateway(t, legacyRevision, `, "allowTools": ["read"]`, func(*rpcCall) bool { return false })
	assertScripts(t, gateway, "Object.keys(harbor.fake)", `["read"]`)
}

func TestResourceIsReadOnEveryCall(t *testing.T) {
	t.Parallel()
	var readCount atomic.Int32
	gateway := startFakeGateway(t, newestRevision, "", func(c *rpcCall) bool {
		if c.method == "server/discover" {
			return c.sendResult(`{"supportedVersions":["2026-07-28"],"capabilities":{"resources":{}}}`)
		}
		if c.method != "resources/read" {
			return false
		}
		readCount.Add(1)
		uri := c.request.Header.Get("Mcp-Name")
		return c.sendResult(`{"ttlMs":60000,"contents":[{"uri":"a","text":"` + uri + `"}]}`)
	})
	const code = `(await harbor.fake.resources.read({uri: "db://t/{id}{?q}", variables: {id: "a/b"}})).data`
	assertScripts(t, gateway, code, "db://t/a%2Fb", code, "db://t/a%2Fb")
	testenv.RequireEqual(t, 2, readCount.Load())
}
