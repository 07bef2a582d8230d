package toolset

import (
	"context"
	_ "embed"
	"encoding/json/jsontext"
	"fmt"
	"regexp"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/execution"
	"harbor/internal/execution/results"
	"harbor/internal/sandbox"
	"harbor/internal/textutil"
)

//go:embed js/results.js
var resultsDecorator string

// storeWholeOutput stores a value that exceeds the output limit. It returns a note that says how to read the
// value, or why it was not stored.
func (r *request) storeWholeOutput(plan *execution.Plan, output sandbox.Output) string {
	if output.WholeResult == nil {
		return fmt.Sprintf("too large to store, at over %d MiB; return less", sandbox.MaxResultBytes>>20)
	}
	name, value := "output.json", results.Value{Format: results.JSON, Data: output.WholeResult}
	if output.IsString {
		name, value.Format = "output.txt", results.Text
	}
	// The run's calls have been made, so its value is kept even if the client has disconnected.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), results.RequestTimeout)
	defer cancel()
	id, err := r.opts.Executor.Results.SaveResult(ctx, r.view.Principal.ID, name, value)
	if err != nil {
		return "not stored: " + apierror.FromError(err, apierror.StoreUnavailable).GetMessage() + "; return less"
	}
	global := "results"
	if plan.Script.Tool == toolRunJS && len(r.findReferencedServers(global)) > 0 {
		global = "mcp.results"
	}
	return fmt.Sprintf(`await %[1]s.get(%[2]q) in a later script gives the whole value, %[3]s; `+
		`%[1]s.save(name, value) gives a download url`, global, id, value.DescribeShape())
}

// truncateValue sets the Text of result to the start of a script's value, and says how to read the rest.
func (r *request) truncateValue(result *Result, plan *execution.Plan, output sandbox.Output, limit int) {
	if !plan.MakesCalls {
		result.Text = truncateOutput(output.Result, limit)
		return
	}
	note := r.storeWholeOutput(plan, output)
	suffix := fmt.Sprintf("\n(%d bytes in all; %s) %s", output.Result.Size, note, truncationMarker)
	if len(suffix) <= limit {
		result.Text = textutil.GetPrefix(output.Result.Head, limit-len(suffix)) + suffix
		return
	}
	result.Text, result.Notes = truncateOutput(output.Result, limit), strings.TrimSpace(note+"\n"+result.Notes)
}

// downloadLink matches the path of a download, with its origin if it has one.
var downloadLink = regexp.MustCompile(`(?:https?://[^\s"'<>(),;\\]*)?` + results.DownloadPath + results.IDPattern)

// HasDownloadPath reports whether r may have a download link that is only a path.
func (r *Result) HasDownloadPath() bool {
	const prefix = results.DownloadPath + results.IDPrefix
	return strings.Contains(r.Text, prefix) || strings.Contains(r.Notes, prefix)
}

// AddDownloadOrigin puts origin in front of each download link that is only a path. As with an approval's link,
// only a front end knows the origin.
func (r *Result) AddDownloadOrigin(origin string) {
	addOrigin := func(text string) string {
		return downloadLink.ReplaceAllStringFunc(text, func(link string) string {
			if strings.HasPrefix(link, "/") {
				return origin + link
			}
			return link
		})
	}
	r.Text, r.Notes = addOrigin(r.Text), addOrigin(r.Notes)
	if len(r.Structured) > 0 {
		r.Structured = jsontext.Value(addOrigin(string(r.Structured)))
	}
}
