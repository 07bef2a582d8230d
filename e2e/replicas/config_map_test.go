//go:build unix

package replicas

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

var teams = []string{"billing", "catalog", "shipping"}

// configMap is a directory that is updated as the kubelet updates a ConfigMap volume.
type configMap struct{ dir, current string }

// publishFiles writes files to a new directory, points ..data at it, links the top-level
// names, and removes the previous directory.
func (m *configMap) publishFiles(t *testing.T, files map[string]string) {
	next := testenv.MustValue(os.MkdirTemp(m.dir, "..version"))
	testenv.WriteFiles(t, next, files)
	testenv.RequireNoError(t, os.Symlink(filepath.Base(next), filepath.Join(m.dir, "..data_tmp")))
	testenv.RequireNoError(t, os.Rename(filepath.Join(m.dir, "..data_tmp"), filepath.Join(m.dir, "..data")))
	for _, entry := range testenv.MustValue(os.ReadDir(next)) {
		if err := os.Symlink("..data/"+entry.Name(), filepath.Join(m.dir, entry.Name())); !os.IsExist(err) {
			testenv.RequireNoError(t, err)
		}
	}
	testenv.RequireNoError(t, os.RemoveAll(m.current))
	m.current = next
}

func getServiceName(n int) string { return fmt.Sprintf("%s%02d", teams[n%len(teams)], n) }

// buildReleaseFiles returns the files of one release. Each service's config, spec and skill contain version.
func buildReleaseFiles(api *upstream, idp *provider, version string, services int) map[string]string {
	files := map[string]string{
		"gateway.json": jsontree.MustEncode(object{
			"defaults": object{"auth": idp.buildJWTConfig(), "credentials": object{"type": "none"}},
		}),
	}
	for n := range services {
		name := getServiceName(n)
		files[name+"/config.json"] = jsontree.MustEncode(object{
			"api":  object{"baseUrl": api.URL, "headers": object{"X-Release": version}},
			"auth": object{"requiredScopes": []string{teams[n%len(teams)]}},
		})
		files[name+"/spec.json"] = strings.Replace(spec, `"operationId": "echo"`, `"operationId": "`+version+`"`, 1)
		files[name+"/skills/release.md"] = version
	}
	return files
}

func TestConfigMapReloadOfSixtyServices(t *testing.T) {
	api, idp, mount := newUpstream(t), newProvider(t), &configMap{dir: t.TempDir()}
	mount.publishFiles(t, buildReleaseFiles(api, idp, "v1", 60))
	c := startCluster(t, nil, []string{
		"--services", mount.dir, "--config", filepath.Join(mount.dir, "gateway.json"), "--tools", "unified",
	},
		"HARBOR_RESOURCE_URI="+resource)
	var tokens []string
	for _, team := range teams {
		tokens = append(tokens, idp.signJWT("agent-of-"+team, object{"scope": team}))
	}
	callTool := func(r *replica, n int, tool string, args object) (string, error) {
		result, err := r.TryTool(t.Context(), tokens[n%len(teams)], tool, args)
		return result.Text, err
	}

	// readVersion returns the version of service n, if its three parts agree within one run.
	readVersion := func(r *replica, n int) (string, error) {
		text, err := callTool(r, n, "execute", object{"code": fmt.Sprintf(`
			const version = (await harbor.skill.read({id: "%s/release"})).data.content;
			const {header} = (await harbor.%[1]s[version]()).data;
			return header["X-Release"][0] === version && !header.Authorization ? version : header`, getServiceName(n))})
		if err != nil || text != "v1" && text != "v2" {
			return "", fmt.Errorf("%s: unexpected result %s, %w", getServiceName(n), text, err)
		}
		return text, nil
	}
	assertTeamIsolation := func(services int) {
		t.Helper()
		for i, r := range c {
			var listed, own []string
			for n := i; n < services; n += len(teams) {
				own = append(own, getServiceName(n))
			}
			for name := range jsontree.MustParse(
				testenv.MustValue(callTool(r, i, "execute", object{"code": "Object.keys(harbor)"}))).IterateItems() {
				listed = append(listed, name.GetText())
			}
			listed = slices.DeleteFunc(listed, func(name string) bool { return name == "skill" })
			if !slices.Equal(listed, own) {
				t.Errorf("%s sees %v", teams[i], listed)
			}
			other := getServiceName(i + 1)
			found := testenv.MustValue(callTool(r, i, "search", object{"query": other + " ping"}))
			described := testenv.MustValue(callTool(r, i, "execute", object{"code": "help()"}))
			rejection := testenv.MustValue(
				callTool(r, i, "execute", object{"code": "await harbor." + other + ".ping()"}))
			if !strings.Contains(rejection, "UNKNOWN_SERVICE") || !strings.Contains(found, teams[i]) ||
				!strings.Contains(described, teams[i]) {
				t.Errorf("%s received\n%s\n%s\n%s", teams[i], found, described, rejection)
			}
			// The error may repeat the requested service name.
			all := found + described + strings.Replace(rejection, other, "", 1)
			for _, team := range teams {
				if team != teams[i] && strings.Contains(all, team) {
					t.Errorf("%s learns of %s: %s", teams[i], team, all)
				}
			}
		}
		if n := api.countRequests("/ping"); n != 0 {
			t.Errorf("%d calls reached another team's service", n)
		}
	}
	assertTeamIsolation(60)

	load := startLoad(t, 4, func(n int) error {
		_, err := readVersion(c.selectReplica(n), n/len(c)%60)
		return err
	})
	load.waitForResponses(30)
	mount.publishFiles(t, buildReleaseFiles(api, idp, "v2", 61))
	for _, r := range c {
		for n := range 61 {
			testenv.WaitUntil(t, getServiceName(n)+" has the new version", func() bool {
				actual, _ := readVersion(r, n)
				return actual == "v2"
			})
		}
	}
	load.stopClients()
	assertTeamIsolation(61)
	for _, r := range c {
		for line := range strings.Lines(r.ReadLog()) {
			if strings.Contains(line, `"level":"ERROR"`) || strings.Contains(line, "service removed") {
				t.Errorf("the swap logged %s", line)
			}
		}
	}
}
