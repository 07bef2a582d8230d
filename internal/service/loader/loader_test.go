package loader

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"harbor/internal/apierror"
	"harbor/internal/auth"
	"harbor/internal/catalog"
	"harbor/internal/service"
	"harbor/internal/testenv"
)

func TestServiceDirectoriesLoadIndependently(t *testing.T) {
	f := newFixture(t, files{
		"services/my-api/spec.json":         formatSpec("list"),
		"services/my-api/entries.json":      `[{"kind": "venue", "name": "Hall", "summary": "Big"}]`,
		"services/my-api/skills/a.md":       "A",
		"services/my-api/skills/b/SKILL.md": "B",
		"services/my-api/skills/b/more.md":  "not a skill",
		"services/my-api/skills/.draft.md":  "hidden",
		"services/my-api/skills/notes.txt":  "not Markdown",
		"services/.git/spec.json":           "hidden",
		"services/README.md":                "not a directory",
		"services/off/config.json":          `{"enabled": false}`,
		"services/typo/config.json":         `{"enabeld": false}`,
		"services/empty/skills/a.md":        "",
		"services/help/spec.json":           formatSpec("list"),
		"services/myApi/spec.json":          formatSpec("list"),
		"services/entries/spec.json":        formatSpec("list"),
		"services/entries/entries.json":     `[{"kind": "x", "nam": "y"}]`,
		"services/strategy/spec.json":       formatSpec("list"),
		"services/strategy/config.json":     `{"auth": {"type": "static-tokn"}}`,
		"services/condition/spec.json":      formatSpec("list"),
		"services/condition/config.json": `{"policy": {"rules": [{"name": "r", ` +
			`"when": "1 +", "effect": "block"}]}}`,
		"services/twice/spec.json":              formatSpec("list"),
		"services/twice/skills/launch.md":       "",
		"services/twice/skills/launch/SKILL.md": "",
		"elsewhere/spec.json":                   formatSpec("far"),
	})
	f.replaceSymlink("services/linked", "../elsewhere")
	f.loadOnce()

	if names := f.ListNames(); !slices.Equal(names, []string{"linked", "my-api"}) {
		t.Errorf("serving %v", names)
	}
	good := f.getStatus("my-api")
	if serviceCatalog := good.Catalog; summarizeCatalog(serviceCatalog) != "list A B" ||
		serviceCatalog.Description != "Shop" || serviceCatalog.Entries[0].Name != "Hall" ||
		serviceCatalog.Skills[1].ID != "b" || serviceCatalog.Skills[1].Filename != "b/SKILL.md" || good.Err != nil {
		t.Errorf("actual %+v", good)
	}
	for name, expected := range map[string]string{
		"typo": "Did you mean enabled?", "empty": "spec.yaml", "help": "cannot name", "myApi": `taken by "my-api"`,
		"entries": "entries.json:1: [0].nam", "strategy": "Did you mean static-token?",
		"condition": "config.json", "twice": "remove one",
	} {
		f.assertErrorContains(f.getStatus(name).Err, expected)
	}
	if n := len(f.ListStatuses(t.Context())); n != 10 {
		t.Errorf("actual %d statuses", n)
	}
}

func TestMissingServicesDirectory(t *testing.T) {
	f := newFixture(t, nil)
	if err := f.createLoader().LoadServices(t.Context()); !errors.Is(err, fs.ErrNotExist) || !f.IsReady() {
		t.Errorf("actual %v", err)
	}
	f.loader.options.ServicesOptional = true
	f.reloadOnce()
}

func TestInvalidServiceNameIsLocated(t *testing.T) {
	for name, expected := range map[string]string{
		"help":        `config.json:2: name: "help" cannot name a service`,
		"JSON":        "cannot name",
		"set-timeout": "already have a setTimeout",
		"a/b":         "cannot name",
	} {
		f := newFixture(t, files{
			"services/a/spec.json": formatSpec("list"), "services/a/config.json": "{\n\"name\": \"" + name + "\"}",
		}).loadOnce()
		f.assertErrorContains(f.getStatus("a").Err, "config.json:2: name:", expected)
	}
}

func TestCloseRejectsLoadsAndRequests(t *testing.T) {
	f := newFixture(t, files{"services/a/spec.json": formatSpec("list")}).loadOnce()
	f.closeServices()
	_, acquireErr := f.AcquireSnapshot(t.Context())
	for _, err := range []error{acquireErr, f.loader.LoadServices(t.Context())} {
		if !errors.Is(err, service.ErrClosed) {
			t.Errorf("error = %v, expected %v", err, service.ErrClosed)
		}
	}
}

func TestSkillFrontMatterAndDefaults(t *testing.T) {
	for _, c := range []struct {
		text     string
		expected catalog.Skill
	}{
		{"---\ntitle: Café\ndescription: >\n  Two\n  lines\ntags: [a, 2]\nother: x\n---\n# No\n",
			catalog.Skill{Title: "Café", Description: "Two lines", Tags: []string{"a", "2"}, Body: "# No\n"}},
		{"\n--- \nname: n\ntags: a, b\n---\t\nText",
			catalog.Skill{Title: "n", Description: "Text", Tags: []string{"a", "b"}, Body: "Text"}},
		{"\n# Launch #\n\nStart a\ncampaign\n\nLater\n\n---\n",
			catalog.Skill{Title: "Launch", Description: "Start a campaign", Tags: []string{},
				Body: "\n# Launch #\n\nStart a\ncampaign\n\nLater\n\n---\n"}},
		{"---\n---\n```sh\n# a comment\n```",
			catalog.Skill{Title: "s", Tags: []string{}, Body: "```sh\n# a comment\n```"}},
	} {
		c.expected.ID, c.expected.Filename, c.expected.Content = "s", "s.md", c.text
		for _, saved := range []string{c.text, "\uFEFF" + strings.ReplaceAll(c.text, "\n", "\r\n")} {
			skills, warnings, err := readSkills(newFixture(t, files{"skills/s.md": saved}).root)
			if diff := cmp.Diff([]catalog.Skill{c.expected}, skills); diff != "" || err != nil || warnings != nil {
				t.Errorf("%q: %v %v\n%s", saved, err, warnings, diff)
			}
		}
	}
	skills, warnings, _ := readSkills(newFixture(t, files{"skills/s.md": "---\ntitle: [\n---\n# Kept"}).root)
	if skills[0].Title != "Kept" || len(warnings) != 1 {
		t.Errorf("broken front matter gave %+v, %q", skills, warnings)
	}
}

func TestCallersSeeOnlyTheirServices(t *testing.T) {
	f := newFixture(t, files{
		"services/my-api/spec.json":     formatSpec("list"),
		"services/payroll/spec.json":    formatSpec("list"),
		"services/payroll/config.json":  `{"auth": {"type": "static-token", "token": "payroll-token"}}`,
		"services/payrolls/config.json": `{`,
	}).loadOnce()
	ctx := t.Context()
	if _, err := f.tryOpenView(ctx, auth.Bearer{Token: "guess"}); apierror.GetKind(err) != apierror.TokenInvalid {
		t.Errorf("actual %v", err)
	}

	remote := f.openView(auth.Bearer{Token: "gateway-token"})
	if all := remote.ListServices(ctx); len(all) != 1 || all[0].Config.Name != "my-api" {
		t.Errorf("actual %v", all)
	}
	if _, err := remote.GetService(ctx, "myApi"); err != nil {
		t.Error(err)
	}
	_, err := remote.GetService(ctx, "my-app")
	f.assertErrorContains(err, "Did you mean my-api?")
	for _, name := range []string{"payroll", "payrolls", "payrol"} {
		_, err := remote.GetService(ctx, name)
		expected := fmt.Sprintf("there is no service %q. The services are my-api.", name)
		if apierror.GetKind(err) != apierror.UnknownService || err.Error() != expected {
			t.Errorf("error = %v, expected %s", err, expected)
		}
	}

	_, err = f.openView(localBearer).GetService(ctx, "payrolls")
	f.assertErrorContains(err, "failed to load", "config.json")
	_, err = f.openView(localBearer).GetService(ctx, "payroll")
	f.assertErrorContains(err, "MCP_TOKEN")
	if all := f.openView(auth.Bearer{Local: true, Token: "payroll-token"}).ListServices(ctx); len(all) != 2 {
		t.Errorf("actual %v", all)
	}
	snapshot := testenv.MustValue(f.AcquireSnapshot(ctx))
	defer snapshot.Release()
	admin := snapshot.NewView(auth.NewAdminPrincipal())
	if all := admin.ListServices(ctx); len(all) != 2 || admin.CanRequireApproval() {
		t.Errorf("actual %v", all)
	}
}

func TestOnlyAServicesOwnTokenIsForwarded(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%d bytes", len(r.Header.Get("Authorization")))
	}))
	defer upstream.Close()
	f := newFixture(t, files{
		"services/open/spec.json":  formatSpecWithServer(upstream.URL, "list"),
		"services/own/spec.json":   formatSpecWithServer(upstream.URL, "list"),
		"services/own/config.json": `{"auth": {"type": "static-token", "token": "own-token"}}`,
	}).loadOnce()
	if actual := f.callService(f.openView(auth.Bearer{Token: "gateway-token"}), "open"); actual != "0 bytes" {
		t.Errorf("the gateway token went upstream: %s", actual)
	}
	if actual := f.callService(f.openView(auth.Bearer{Token: "own-token"}), "own"); actual != "16 bytes" {
		t.Errorf("actual %s", actual)
	}
	open, own := f.getStatus("open").Warnings, f.getStatus("own").Warnings
	if len(open) != 1 || !strings.Contains(open[0], "none") || len(own) != 0 {
		t.Errorf("warnings are %q and %q", open, own)
	}
}

func TestUnmatchedGlobFailsTheCheckButServes(t *testing.T) {
	f := newFixture(t, files{
		"gateway.json": `{"defaults": {"policy": {"rules": [{"name": "all", ` +
			`"operations": ["purge*"], "effect": "approve"}]}}}`,
		"services/a/spec.json":   formatSpec("list"),
		"services/b/spec.json":   formatSpec("list"),
		"services/b/config.json": `{"policy": {"rules": [{"name": "r", "operations": ["lsit"], "effect": "block"}]}}`,
	}).loadOnce()
	testenv.RequireNoError(t, f.getStatus("a").Err)
	f.assertErrorContains(f.getStatus("b").Err, "lsit")
	if len(f.ListNames()) != 2 || !f.openView(localBearer).CanRequireApproval() {
		t.Errorf("serving %v", f.ListNames())
	}
}

func newBenchmarkFixture(b *testing.B, services int) *fixture {
	all := files{}
	for i := range services {
		dir := fmt.Sprintf("services/s%d/", i)
		all[dir+"spec.json"], all[dir+"skills/a.md"] = formatSpec("list"), "---\ntags: a, b\n---\n# A\nText."
		all[dir+"config.json"] = `{"credentials": {"type": "bearer", "token": "${PID_DIR}"}}`
	}
	return newFixture(b, all)
}

func runForEachServiceCount(b *testing.B, run func(*testing.B, *fixture)) {
	for _, services := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint(services), func(b *testing.B) {
			b.ReportAllocs()
			run(b, newBenchmarkFixture(b, services))
		})
	}
}

func BenchmarkLoad(b *testing.B) {
	runForEachServiceCount(b, func(b *testing.B, f *fixture) {
		for b.Loop() {
			f.loadOnce().closeServices()
		}
	})
}

func BenchmarkOpenService(b *testing.B) {
	runForEachServiceCount(b, func(b *testing.B, f *fixture) {
		f.loadOnce()
		ctx := b.Context()
		for b.Loop() {
			view, err := f.tryOpenView(ctx, auth.Bearer{Token: "gateway-token"})
			if err == nil {
				_, err = view.GetService(ctx, "s7")
			}
			if err != nil {
				b.Fatal(err)
			}
			view.release()
		}
	})
}

// BenchmarkReload changes one service among many.
func BenchmarkReload(b *testing.B) {
	runForEachServiceCount(b, func(b *testing.B, f *fixture) {
		f.loadOnce()
		for i := 0; b.Loop(); i++ {
			f.writeFiles(files{"services/s7/skills/a.md": fmt.Sprint(i)})
			f.reloadOnce()
		}
	})
}
