package mcp

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

func newNPMServerConfig(t *testing.T, name string, args ...string) *config.Service {
	main := filepath.Join(testenv.GetNodeModules(t), "@modelcontextprotocol", name, "dist/index.js")
	return newStdioConfig(testenv.FindNode(t), append([]string{main}, args...)...)
}

func TestServerEverything(t *testing.T) {
	t.Parallel()
	c := connectClient(t, newNPMServerConfig(t, "server-everything"), slowBackoff)
	assertContains(t, c.callTool("echo", `{"message":"héllo"}`).Data.GetText(), "héllo")
	assertContains(t, c.callTool("getSum", `{"a":2,"b":40}`).Data.GetText(), "42")
	assertContains(t, c.callTool("get-tiny-image", `{}`).Result.GetRaw(), `"type":"image"`, `"data":"iVBOR`)
	weather := c.callTool("get-structured-content", `{"location":"Chicago"}`).Data
	if weather.GetMember("temperature").GetKind() != jsontree.Number {
		t.Errorf("weather = %s", weather.GetRaw())
	}
	if !c.requireCatalog().GetOperation("get-structured-content").Result.GetMember("properties",
		"temperature").IsPresent() {
		t.Error("the output schema is missing")
	}
}

func TestServerFilesystem(t *testing.T) {
	t.Parallel()
	root, _ := filepath.EvalSymlinks(t.TempDir())
	allowed := filepath.Join(root, "allowed")
	if err := os.Mkdir(allowed, 0o700); err != nil {
		t.Fatal(err)
	}
	c := connectClient(t, newNPMServerConfig(t, "server-filesystem", allowed), slowBackoff)
	path := jsontree.AppendString(nil, filepath.Join(allowed, "note.txt"))
	c.callTool("write_file", fmt.Sprintf(`{"path":%s,"content":"one\ntwo"}`, path))
	actual := c.callTool("read_text_file", fmt.Sprintf(`{"path":%s}`, path)).Data.GetMember("content").GetText()
	if actual != "one\ntwo" {
		t.Errorf("read back %q", actual)
	}
	response := c.callTool("list_directory", fmt.Sprintf(`{"path":%s}`, jsontree.AppendString(nil, root)))
	if !response.Failed {
		t.Errorf("the server's own rejection is not a failure: %s", response.Result.GetRaw())
	}
	for name, expected := range map[string][2]bool{
		"read_text_file": {false, false}, "create_directory": {true, false}, "write_file": {true, true},
	} {
		if op := c.requireCatalog().GetOperation(name); [2]bool{op.Write, op.Destructive} != expected {
			t.Errorf("%s: write %t, destructive %t", name, op.Write, op.Destructive)
		}
	}
}
