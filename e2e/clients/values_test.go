package clients_test

import "testing"

func TestValuesThroughMCPTools(t *testing.T) {
	_, workspace := newSampleWorkspace(t)
	s := connectWithConfig(t, workspace, object{
		"servers": []object{buildFakeServerConfig(t, "inspect", []string{"inspect"})},
	})
	const record = `{"amount":1234567890.123456789,"id":1234567890123456789,"price":1.10,"tiny":1e-400}`
	expectResults(t, newScriptRunner(s, "run_js"), [][2]string{
		{`const first = await inspect.inspect(JSON.parse('` + record + `'));
			return (await mcp.call("inspect", "inspect", structuredClone(first.structuredContent))).content[0].text`,
			record},
		{`try { await mcp.call("inspect", "inspect", {days: [NaN]}) } catch (error) { return [error.code, ` +
			`error.message] }`,
			`["INVALID_ARGUMENTS",` +
				`"the arguments cannot be sent: TypeError: args.days[0] (NaN) is not a finite number"]`},
	})
}
