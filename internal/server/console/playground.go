package console

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"strings"

	"harbor/internal/auth"
	"harbor/internal/catalog/search"
	"harbor/internal/display"
	"harbor/internal/execution/checkpoint"
	"harbor/internal/jsontree"
	"harbor/internal/toolset"
)

// playgroundView is the page's data.
type playgroundView struct {
	Query, Code string
	Hits        []search.Hit
	SearchError string
	Outcome     *scriptOutcome
}

// scriptOutcome is a script's result.
type scriptOutcome struct {
	Text, Notes string
	Failed      bool
	// ApprovalID is set when the script has paused.
	ApprovalID string
}

// buildPlaygroundPage searches for q. It fills the editor with code, and runs that only on a POST.
func (c *Console) buildPlaygroundPage(r *http.Request) (page, error) {
	if err := r.ParseForm(); err != nil {
		return page{}, err
	}
	// A browser submits every line break of a form as CRLF.
	data := playgroundView{
		Query: strings.TrimSpace(r.FormValue("q")), Code: strings.ReplaceAll(r.FormValue("code"), "\r\n", "\n"),
	}
	if data.Query != "" {
		result := c.callTool(r.Context(), "search", "query", data.Query)
		if result.IsError || json.Unmarshal([]byte(result.Text), &data.Hits) != nil {
			data.SearchError = result.Text
		}
	}
	if r.Method == http.MethodPost && r.PostFormValue("do") == "run" {
		result := c.callTool(r.Context(), "execute", "code", data.Code)
		data.Outcome = &scriptOutcome{
			Text: display.IndentJSON(result.Text), Notes: result.Notes, Failed: result.IsError,
		}
		if result.ApprovalURL != "" {
			paused, _ := jsontree.ParseJSON([]byte(result.Text)) // The toolset produces valid JSON.
			data.Outcome.ApprovalID = paused.GetMember("approval", "id").GetText()
		}
	}
	return page{template: "playground", Title: "Playground", Section: "playground", Data: data}, nil
}

func (c *Console) callTool(ctx context.Context, tool, key, value string) *toolset.Result {
	args, err := json.Marshal(map[string]string{key: value}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return toolset.NewFailureResult(err)
	}
	snapshot, err := c.opts.Registry.AcquireSnapshot(ctx)
	if err != nil {
		return toolset.NewFailureResult(err)
	}
	defer snapshot.Release()
	return c.opts.Playground.CallTool(ctx, snapshot.NewView(auth.NewAdminPrincipal()), tool, args)
}

// isPlayground reports whether the playground could resume script's run.
func isPlayground(script checkpoint.Script) bool {
	return script.PrincipalID == auth.NewAdminPrincipal().ID && script.Tool == "execute"
}
