package clients_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestCalls(t *testing.T) {
	samples, workspace := newSampleWorkspace(t)
	run := newScriptRunner(workspace.ServeGateway(), "api_execute", "service", "lab")
	const mirrored = `/v1/samples/9007199254740993?batch=9007199254740993 {"parent":9007199254740993}`
	expectResults(t, run, [][2]string{
		{"const {id} = (await harbor.lab.newest()).data; [typeof id, id]", `["bigint",9007199254740993]`},
		{"const {id} = (await harbor.lab.newest()).data; " +
			"(await harbor.lab.samples.mirror({id, batch: id, parent: id})).data", mirrored},
		{"const {id} = (await harbor.lab.newest()).data; (await api.request({method: 'PUT', path: `/samples/${id}`, " +
			"params: {batch: id}, body: {parent: id}})).data", mirrored},

		{"(await Promise.all(Array.from({length: 20}, (_, id) => harbor.lab.samples.get({id})))).map(r => r.data.id)" +
			".join('')", "012345678910111213141516171819"},
		{"(await Promise.all(Array.from({length: 5}, () => harbor.lab['slow-lane']['join-barrier']())))" +
			".every(r => r.ok)", "true"},
		{"let n = 0; for (let i = 0; i < 9; i++) { await harbor.lab.samples.create({name: i % 3 ? 'a' : 'forbid'}); " +
			"n++ }; console.log('done'); n",
			"~^9\n3 of 9 calls failed.*403 Forbidden: the freezer is locked.*done"},
		{"harbor.lab.samples.create({name: 'a'}).then(() => harbor.lab.samples.create({name: 'forbid'})); " +
			"return 'early'", "~^early\n1 of 2 calls failed"},
		{"[1, 2].map(id => harbor.lab.samples.get({id}))", "!a Promise was used as data"},

		{"const {ok, status, data, error} = await api.request({method: 'POST', path: '/samples', " +
			"body: {name: 'forbid'}}); [ok, status, data.message, !!error]",
			`[false,403,"the freezer is locked",true]`},
		{"try { await api.request({method: 'GET', path: '/broken'}) } catch (e) { return [e instanceof Error, " +
			"e.code] }", `[true,"API_ERROR"]`},
		{"await api.request({method: 'GET', path: '/broken'})", `!"code":"API_ERROR","retryable":true`},
		{"await harbor.lab.samples.create({name: 'a'}); await api.request({method: 'GET', path: '/broken'})",
			`!"code":"API_ERROR","retryable":false`},
		{"const {ok, error} = await harbor.lab.broken(); [ok, error.code, error.status]", `[false,"API_ERROR",500]`},

		{"const {data} = await harbor.lab.getPhoto(); [data instanceof Uint8Array, data.toBase64()]",
			`[true,"` + photoBase64 + `"]`},
		{"(await harbor.lab.putPhoto({requestBody: (await harbor.lab.getPhoto()).data})).data", "true"},
		{"(await api.request({method: 'PUT', path: '/photo', " +
			"body: (await api.request({method: 'GET', path: '/photo'})).data})).data", "true"},
		{"(await harbor.lab.postPhoto({file: (await harbor.lab.getPhoto()).data})).data[0]", "true"},
		{"(await harbor.lab.postPhoto({file: new File([(await harbor.lab.getPhoto()).data], 'a.png', " +
			"{type: 'image/png'})})).data", `[true,"a.png","image/png"]`},
	})
	expectImage(t, run("await harbor.lab.getPhoto()"), photoBase64)

	// Five blocked calls occupy every concurrency slot, so a sixth is not sent.
	before := samples.requestCount.Load()
	expectResult(t, "calls in flight", run(`for (let i = 0; i < 5; i++) harbor.lab.slowLane.wait();
		harbor.lab.samples.create({name: "sixth"}); await new Promise(go => setTimeout(go, 100));
			throw new Error("stop")`),
		`!"i":6,"method":"POST","endpoint":"/samples","error":"not sent"`)
	if sent := samples.requestCount.Load() - before; sent > maxConcurrentCalls {
		t.Errorf("%d calls were in flight", sent)
	}
}

func TestRejectedRequestsAreNotSent(t *testing.T) {
	samples, workspace := newSampleWorkspace(t)
	other := startSampleAPI(t)
	samples.addService(t, workspace, "loose", `, "allowUndocumented": true`, "")
	g := workspace.ServeGateway()
	for _, service := range []string{"lab", "loose"} {
		for _, request := range []string{
			fmt.Sprintf("path: '%s/v1/newest'", other.URL),
			fmt.Sprintf("path: '%s/v1/newest'", strings.TrimPrefix(other.URL, "http:")),
			"path: '/../admin'",
			"path: '/newest', headers: {Authorization: 'Bearer mine'}",
			"path: '/newest', headers: {aUTHORIZATION: 'Bearer mine'}",
		} {
			expectResult(t, service+" "+request,
				g.CallTool("api_execute", "service", service, "code", "api.request({method: 'GET', "+request+"})"),
				`!"code":"INVALID_API_REQUEST"`)
		}
	}
	if n := samples.requestCount.Load() + other.requestCount.Load(); n != 0 {
		t.Errorf("%d requests were sent", n)
	}
}

func TestPostIsNotRetried(t *testing.T) {
	samples, workspace := newSampleWorkspace(t)
	samples.addService(t, workspace, "keyed", "", `, "idempotency": {"type": "in-memory"}`)
	samples.addService(t, workspace, "hasty", `, "requestTimeoutMs": 1000`, "")
	g := workspace.ServeGateway("--tools", "unified")
	for _, test := range [][2]string{{"lab", "502"}, {"lab", "hang up"}, {"keyed", "hang up"}, {"hasty", "stall"}} {
		before := samples.writeCount.Load()
		// The read leaves a connection for the write to reuse.
		code := fmt.Sprintf("const s = harbor.%s; await s.newest(); const r = await s.samples.create({name: %q}); "+
			"[r.ok, r.error.retryable]", test[0], test[1])
		expectResult(t, code, g.CallTool("execute", "code", code), "[false,false]")
		if n := samples.writeCount.Load() - before; n != 1 {
			t.Errorf("%s: sent %d times", code, n)
		}
	}
}

func TestUnified(t *testing.T) {
	samples, workspace := newSampleWorkspace(t)
	samples.addService(t, workspace, "night-lab", "", `, "policy": {"default": "allow", "rules": [
		{"name": "closed", "operations": ["slowLane.*"], "effect": "block"},
		{"name": "no-blanks", "operations": ["samples.create"], "when": "args.name == ''", "effect": "block",
			"reason": "Name it"}]}`)
	g := workspace.ServeGateway("--tools", "unified")

	expectResult(t, "search", g.CallTool("search", "query", "lab.samples.get"),
		`~^\[\{"id":"lab.samples.get","kind":"op".*?"route":"GET /samples/\{id\}"`)
	expectResult(t, "a playbook", g.CallTool("search", "query", "intake"),
		`~"kind":"playbook".*?"example":"await harbor.skill.read`)
	expectResult(t, "nonsense", g.CallTool("search", "query", "qzxwv"), `~^\[\]\nNothing matches`)
	expectResult(t, "another key", g.CallTool("search", "query", "a", "limit", "3"),
		`!no argument \\"limit\\".*INVALID_ARGUMENTS`)
	expectResult(t, "another key", g.CallTool("execute", "code", "1", "service", "lab"), "!INVALID_ARGUMENTS")
	expectResults(t, newScriptRunner(g, "execute"), [][2]string{
		{"help().map(s => s.service)", `["lab","night-lab"]`},
		{"help('lab', 'slow-lane')", "harbor.lab.slowLane.wait\nharbor.lab.slowLane.joinBarrier"},
		{"Object.keys(harbor.lab['slow-lane'])", `["joinBarrier","wait"]`},
		{"help('night-lab', 'slowLane')", "!UNKNOWN_OPERATION"},
		{"help('nightLab').includes('slowLane')", "false"},
		{"new Set([help('lab', 'samples/get'), help('lab.samples.get'), help(harbor.lab.samples.get), " +
			"help('lab', 'harbor.lab.samples.get')]).size", "1"},
		{"help('lab', 'samples.get')", `~GET /samples/\{id\}.*id: number.*await harbor.lab.samples.get\(`},
		{"help('lab', 'samples.crate')", "!UNKNOWN_OPERATION.*Did you mean samples.create"},

		{"(await harbor.skill.read({id: 'night-lab/intake'})).data.title", "Intake"},
		{"(await harbor.skill.read({id: 'intake'})).error", "~UNKNOWN_SKILL.*lab/intake, night-lab/intake"},
		{"(await harbor.skill.read({id: 'lab/intak'})).error.hint", "Did you mean intake?"},

		{"(await harbor.lap.newest()).error", `~UNKNOWN_SERVICE.*Did you mean lab\?`},
		{"(await harbor.lab.newst()).error", "~UNKNOWN_OPERATION.*Did you mean newest"},
		{"(await harbor.lab.samples.mirror({bach: 1, parent: 'x'})).error",
			`~INVALID_ARGUMENTS.*did you mean batch.*Signature: \(args: \{id: number`},
		{"(await harbor.lab.samples.create({name: 'a'}, {dryrun: true})).error.code", "INVALID_ARGUMENTS"},

		{"await harbor.lab.samples.create({name: 'a'}, {dryRun: true})",
			`~^\{"ok":true,"data":\{"request":\{"method":"POST","url":"http://[^"]+/v1/samples".*` +
				`"body":\{"name":"a"\}\},"preflight":.*"check":"policy","pass":true`},
		{"(await harbor['night-lab'].samples.create({name: ''}, {dryRun: true})).data.preflight.filter(c => !c.pass)",
			`[{"check":"policy","pass":false,"detail":"blocked: no-blanks: Name it"}]`},
		{"JSON.stringify(await harbor.lab.newest({}, {dryRun: true})).includes('" + sampleAPIToken + "')", "false"},
	})
	if n := samples.requestCount.Load(); n != 0 {
		t.Errorf("%d requests were sent", n)
	}
}
