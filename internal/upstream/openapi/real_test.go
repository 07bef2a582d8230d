package openapi

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"harbor/internal/config"
	"harbor/internal/testenv"
)

func TestGitHub(t *testing.T) {
	api, uploads := startFakeUpstream(t, nil), startFakeUpstream(t, nil)
	text, err := os.ReadFile(filepath.Join(testenv.GetSpecsDirectory(t), "github.json"))
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "spec.json")
	if err := os.WriteFile(path, bytes.ReplaceAll(text, []byte("https://uploads.github.com"), []byte(uploads.URL)),
		0o600); err != nil {
		t.Fatal(err)
	}
	github := loadCatalogFile(t, path)
	const upload = `repos.uploadReleaseAsset {"owner":"o","repo":"r","release_id":7,"name":"a.zip",` +
		`"requestBody":{"$harborBytes":"UEsDBA=="}}`
	assertRequests(t, openUpstream(t, github, api.URL, bearer), api, [][2]string{
		{`repos.getContent {"owner":"o","repo":"r","path":"docs/read me.md"}`,
			"GET /repos/o/r/contents/docs/read%20me.md"},
		{`GET /repos/o/r/contents/docs/a.md?ref=feat/x`, "GET /repos/o/r/contents/docs/a.md?ref=feat%2Fx"},
		{`repos.getContent {"owner":"o","repo":"r","path":"../../x"}`, `!".." segment`},
		{`repos.getContent {"owner":"o","repo":"r","path":""}`, "GET /repos/o/r/contents/"},
		{`git.getRef {"owner":"o","repo":"r","ref":"heads/feat/x"}`, "GET /repos/o/r/git/ref/heads/feat/x"},
		{`issues.addLabels {"owner":"o","repo":"r","issue_number":1,"labels":["bug"]}`,
			`POST /repos/o/r/issues/1/labels {"labels":["bug"]}`},
		{`gists.get {"gist_id":"starred"}`, "!belongs to a more specific GET operation"},
		{upload, "!api.allowedOrigins"},
	})
	allowed := openUpstream(t, github, api.URL, bearer,
		func(c *config.Service) { c.API.AllowedOrigins = []string{uploads.URL} })
	assertRequests(t, allowed, uploads,
		[][2]string{{upload, "POST /repos/o/r/releases/7/assets?name=a.zip PK\x03\x04"}})
	if actual := uploads.getLastRequest().Header.Get("Authorization"); actual != "Bearer "+secret {
		t.Errorf("the upload host received %q", actual)
	}
}

func TestStripe(t *testing.T) {
	u := startFakeUpstream(t, nil)
	s := openUpstream(t, loadCatalogFile(t, filepath.Join(testenv.GetSpecsDirectory(t), "stripe.yaml")), u.URL)
	const refund = `PostRefunds {"amount":25000,"expand":["charge"],"metadata":{"k":"x y"}}`
	assertRequests(t, s, u, [][2]string{
		{`GetCharges {"expand":["x"],"created":{"gt":5}}`, "GET /v1/charges?created[gt]=5&expand[0]=x"},
		{`GET /v1/charges?expand[0]=x`, "GET /v1/charges?expand[0]=x"},
		{`GET /v1/charges {"params":{"expand":["x"]}}`, "GET /v1/charges?expand[0]=x"},
		{refund, "POST /v1/refunds amount=25000&expand[0]=charge&metadata[k]=x+y"},
	})
	req, _ := prepareCall(t, s, refund)
	values, err := req.Values()
	expected := map[string]any{"amount": int64(25000), "expand": []any{"charge"},
		"metadata": map[string]any{"k": "x y"}}
	if diff := cmp.Diff(expected, values.Args); diff != "" || err != nil {
		t.Error(err, diff)
	}
}

func TestSlackNeedsNoTokenArgument(t *testing.T) {
	u := startFakeUpstream(t, nil)
	assertRequests(t, openUpstream(t, loadCatalogFile(t, filepath.Join(testenv.GetSpecsDirectory(t), "slack.json")),
		u.URL, bearer), u, [][2]string{
		{`chat_postMessage {"channel":"C1","text":"hi"}`, "POST /chat.postMessage channel=C1&text=hi"},
		{`users_list {}`, "GET /users.list"},
	})
}
