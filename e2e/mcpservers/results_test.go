package mcpservers

import (
	"net/http"
	"sync/atomic"
	"testing"

	"harbor/internal/testenv"
)

// echoResponse responds to a tool call with the "result" or "error" in its arguments.
func echoResponse(c *rpcCall) bool {
	for key, value := range c.params.GetMember("arguments").IterateMembers() {
		return c.sendMember(key, value.GetRaw())
	}
	return false
}

func TestContentAndJSON(t *testing.T) {
	t.Parallel()
	const setup = `const call = (texts, rest) =>
		harbor.fake.read({result: {content: texts.map(text => ({type: "text", text})), ...rest}});`
	assertScripts(t, startFakeGateway(t, legacyRevision, "", echoResponse),
		setup+`const r = await call(["body"], {structuredContent: {n: 1}}); [r.content[0].text, r]`,
		`["body",{"ok":true,"data":{"n":1},"status":200,"headers":{}}]`,
		setup+`const r = await call(['[{"id":9007199254740993}]']); [typeof r.data, r.json, r.content.length]`,
		`["string",[{"id":9007199254740993}],1]`,
		setup+`(await call(['{"a":1}', '{"a":2}'])).json`, `[{"a":1},{"a":2}]`,
		setup+`typeof (await call(["plain"])).json`, "undefined",
		setup+`(await call(["why"], {isError: true, structuredContent: {}})).content[0].text`, "why",
		setup+`const r = await call(["a"]); r.content = 1; Object.keys(r).at(-1)`, "content")
}

func TestErrorsKeepDetails(t *testing.T) {
	t.Parallel()
	assertScripts(t, startFakeGateway(t, newestRevision, "", echoResponse),
		`(await harbor.fake.write({error: {code: -32000, message: "no", data: {field: "x"}}})).error.data.data`,
		`{"field":"x"}`,
		`(await harbor.fake.write({result: {resultType: "deferred"}})).error.code`, "OUTCOME_UNKNOWN",
		`(await harbor.fake.write({error: {code: -32042, message: "Sign in",
			data: {elicitations: [{mode: "url", message: "Open", url: "https://example.com/a"}]}}})).error.message`,
		"~Open https://example.com/a",
		`const {error} = await harbor.fake.write({result: {resultType: "input_required", requestState: "s",
			inputRequests: {a: {method: "elicitation/create", params: {message: "Which account?"}}}}});
		[error.code, error.message.endsWith("Which account?"), Object.keys(error.data.inputRequests)]`,
		`["API_ERROR",true,["a"]]`)
}

func TestRequestStateContinuesCall(t *testing.T) {
	t.Parallel()
	assertScripts(t, startFakeGateway(t, newestRevision, "", func(c *rpcCall) bool {
		return c.method == "tools/call" && c.params.GetMember("requestState").GetText() != "s" &&
			c.sendResult(`{"resultType":"input_required","requestState":"s"}`)
	}), "(await harbor.fake.write()).data", "done")
}

func TestOnlyReadIsRetriedAfter429(t *testing.T) {
	t.Parallel()
	var callCount atomic.Int32
	gateway := startFakeGateway(t, legacyRevision, "", func(c *rpcCall) bool {
		return c.method == "tools/call" && callCount.Add(1) != 2 && c.sendStatus(http.StatusTooManyRequests, "slow")
	})
	assertScripts(t, gateway, readData, "done",
		"const {error} = await harbor.fake.write(); [error.status, error.retryable]", "[429,true]")
	testenv.RequireEqual(t, 3, callCount.Load())
}

func TestTraceparentIsInMeta(t *testing.T) {
	t.Parallel()
	assertScripts(t, startFakeGateway(t, legacyRevision, "", func(c *rpcCall) bool {
		return c.method == "tools/call" && c.sendText(c.params.GetMember("_meta", "traceparent").GetText())
	}), `/^00-\w{32}-\w{16}-\w\w$/.test(`+readData+")", "true")
}

func TestTaskExtension(t *testing.T) {
	t.Parallel()
	var pollCount, cancelCount atomic.Int32
	gateway := startFakeGateway(t, newestRevision, `, "requestTimeoutMs": 2000`, func(c *rpcCall) bool {
		const working = `"status":"working","pollIntervalMs":1}`
		id := c.request.Header.Get("Mcp-Name")
		switch {
		case c.method == "tools/call" && c.params.GetMember("_meta", "io.modelcontextprotocol/clientCapabilities",
			"extensions", "io.modelcontextprotocol/tasks").IsPresent():
			return c.sendResult(`{"resultType":"task","taskId":"` + id + `",` + working)
		case c.method == "tasks/cancel":
			cancelCount.Add(1)
			return c.sendResult("{}")
		case c.method != "tasks/get":
			return false
		case id == "write" || pollCount.Add(1) == 1:
			return c.sendResult("{" + working)
		}
		return c.sendResult(`{"status":"completed","result":{"content":[{"type":"text","text":"finished"}]}}`)
	})
	assertScripts(t, gateway, readData, "finished", "(await harbor.fake.write()).error.code", "OUTCOME_UNKNOWN")
	testenv.WaitUntil(t, "the abandoned task is cancelled", func() bool { return cancelCount.Load() == 1 })
}
