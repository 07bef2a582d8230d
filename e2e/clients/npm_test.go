package clients_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

func addNPMServer(t testing.TB, workspace *harness.Workspace, name, pkg string, args ...string) {
	main := filepath.Join(testenv.GetNodeModules(t), "@modelcontextprotocol", pkg, "dist/index.js")
	workspace.WriteFile("services/"+name+"/config.json", jsontree.MustEncode(object{
		"mcp": object{"transport": "stdio", "command": testenv.FindNode(t), "args": append([]string{main}, args...)},
	}))
}

// addFilesServer adds the filesystem MCP server, on its own directory, as the service "files".
func addFilesServer(t testing.TB, workspace *harness.Workspace) {
	workspace.WriteFile("files/photo.png", photo)
	addNPMServer(t, workspace, "files", "server-filesystem",
		filepath.Dir(workspace.WriteFile("files/names.txt", "moss\nfern\nlichen\n")))
}

func TestNPMServers(t *testing.T) {
	t.Parallel()
	samples, workspace := newSampleWorkspace(t)
	addFilesServer(t, workspace)
	addNPMServer(t, workspace, "everything", "server-everything")
	const tinyImage = "iVBORw0KGgoAAAANSUhEUg"

	testTypedCalls := func(t *testing.T, everything, files func(string) harness.Result) {
		expectResults(t, everything, [][2]string{
			{"(await harbor.everything.echo({message: 'héllo'})).data", "Echo: héllo"},
			{"(await harbor.everything['get-sum']({a: 2, b: 40})).data", "~is 42"},
			{"harbor.everything.get-sum({a: 2, b: 40})", "!A name with a dash goes in brackets"},
			{"typeof (await harbor.everything.getStructuredContent({location: 'Chicago'})).data.temperature", "number"},
			{"(await harbor.everything.getSum({a: 'two'})).error",
				`~INVALID_ARGUMENTS.*Signature: \(args: \{a: number; b: number\}`},
		})
		expectImage(t, everything("await harbor.everything.getTinyImage()"), tinyImage)
		expectResults(t, files, [][2]string{
			{"await harbor.files.write_file({path: 'new.txt', content: 'é'}); " +
				"(await harbor.files.read_text_file({path: 'new.txt'})).data.content", "é"},
			{"await harbor.files.read_text_file({path: 'missing.txt'})",
				`~^\{"ok":false,"error":\{"code":"API_ERROR".*ENOENT.*\n1 of 1 calls failed`},
		})
		expectImage(t, files("await harbor.files.read_media_file({path: 'photo.png'})"), photoBase64)
	}
	// A listing does not wait long for a server to start, so each toolset makes its calls first.
	t.Run("scoped", func(t *testing.T) {
		s := harness.ConnectSession(t, workspace.NewStdioTransport("serve", "--stdio"), "")
		testTypedCalls(t, newScriptRunner(s, "api_execute", "service", "everything"),
			newScriptRunner(s, "api_execute", "service", "files"))
		expectResult(t, "services", s.CallTool("discover_services"),
			`~"service":"files","description":"Offers read_file, read_text_file`)
		expectResult(t, "a query", s.CallTool("discover_services", "query", "sum of two numbers"),
			`~^\[\{"service":"everything".*?"matches":\[\{"id":"everything.get-sum"`)
		expectResult(t, "spec.tools", s.CallTool("search_code", "service", "everything", "code",
			"const t = spec.tools.find(t => t.name === 'get-sum'); [t['x-harbor-name'], t.inputSchema.required]"),
			`["everything.get-sum",["a","b"]]`)
	})
	t.Run("unified", func(t *testing.T) {
		s := harness.ConnectSession(t, workspace.NewStdioTransport("serve", "--stdio", "--tools", "unified"), "")
		run := newScriptRunner(s, "execute")
		testTypedCalls(t, run, run)
		expectResult(t, "search", s.CallTool("search", "query", "list a directory"), `~^\[\{"id":"files.list_directory`)
		expectResult(t, "from a file to an API",
			run(`const names = (await harbor.files.read_text_file({path: "names.txt"})).data.content.trim().split("\n");
			(await Promise.all(names.map(name => harbor.lab.samples.create({name})))).map(r => r.data.sent.name)`),
			`["moss","fern","lichen"]`)
		if n := samples.writeCount.Load(); n != 3 {
			t.Errorf("expected 3 writes, actual %d", n)
		}
	})
	t.Run("run-js", func(t *testing.T) {
		run := newScriptRunner(connectWithConfig(t, workspace, object{}, "--services", "services"), "run_js")
		expectResults(t, run, [][2]string{
			{"(await everything.echo({message: 'héllo'})).content[0].text", "Echo: héllo"},
			{"help('everything', 'get-sum').tools[0].inputSchema.required", `["a","b"]`},
			{"try { await files.read_text_file({path: 'missing.txt'}) } catch (e) { return e.category }", "tool"},
			{`const {data} = (await files.read_media_file({path: "photo.png"})).content[0];
				(await lab.putPhoto({requestBody: Uint8Array.from(atob(data), c => c.charCodeAt(0))}))
					.structuredContent`, "true"},
		})
		expectImage(t, run("await everything.getTinyImage()"), tinyImage)
		expectImage(t, run("await files.read_media_file({path: 'photo.png'})"), photoBase64)
		links := fmt.Sprintf("%s", run("(await everything.getResourceLinks({count: 2})).content").Content[1:])
		if strings.Count(links, `"resource_link"`) != 2 {
			t.Errorf("the further blocks are %s", links)
		}
	})
}
