package toolset

import (
	"encoding/json/jsontext"

	"harbor/internal/apierror"
	"harbor/internal/apierror/wire"
	"harbor/internal/execution"
	"harbor/internal/jsontree"
)

// formatRunJSValue presents a run_js result, which is whole or else an error.
func (r *request) formatRunJSValue(plan *execution.Plan, outcome *execution.Outcome) *Result {
	text, limit := outcome.Result, plan.Limits.OutputBytes
	if text.Size > limit {
		err := apierror.New(apierror.SizeLimit, "the result is %d bytes, and the limit is %d", text.Size, limit).
			WithHint("The script ran to its end: %s.", r.storeWholeOutput(plan, outcome.Output))
		return r.newFailureWithProgress(err, outcome.Calls.GetProgress())
	}
	value := []byte(text.Head)
	if outcome.IsString {
		value = jsontree.AppendString(nil, text.Head)
	}
	var content jsontree.ObjectBuilder
	content.AddMember("result", string(value))
	if outcome.Calls.HasFailure() {
		encoded, _ := truncateJSON(jsontree.MustEncode(outcome.Calls.GetProgress()),
			max(limit-len(value), minJSONBytes))
		content.AddMember("progress", encoded)
	}
	return &Result{Text: text.Head, Structured: jsontext.Value(content.String())}
}

func addErrorCategory(result *Result, err *apierror.Error) {
	category := wire.GetCategory(err.GetKind())
	result.Structured = jsontext.Value(
		jsontree.MustEncode(map[string]any{"error": map[string]string{"category": category, "message": err.Error()}}))
}

// completeStructuredContent adds what the text blocks say to structuredContent,
// because some clients show nothing else when it is present.
func (f resultFormat) completeStructuredContent(result *Result) {
	switch {
	case result.isJSON && f.isRunJS:
		result.Structured = jsontext.Value(result.Text)
	case result.IsError && len(result.Structured) > 0:
		result.Structured = mergeFailure(result)
	}
	if len(result.Structured) > 0 && result.Notes != "" {
		result.Structured = jsontext.Value(
			appendMember(string(result.Structured), "notes", jsontree.MustEncode(result.Notes)))
	}
}

// mergeFailure returns the members of a failure's text, with structuredContent's `error` in place of its own.
func mergeFailure(result *Result) jsontext.Value {
	text, textErr := jsontree.ParseJSON([]byte(result.Text))
	structured, structuredErr := jsontree.ParseJSON(result.Structured)
	if textErr != nil || structuredErr != nil {
		return result.Structured
	}
	var failure, content jsontree.ObjectBuilder
	message := structured.GetMember("error", "message")
	isTruncated := text.GetMember("truncated").IsPresent()
	if isTruncated {
		message = text.GetMember("error")
	}
	failure.AddMember("category", structured.GetMember("error", "category").GetRaw())
	failure.AddMember("message", message.GetRaw())
	content.AddMember("error", failure.String())
	for key, value := range text.IterateMembers() {
		// A message that is whole ends with the hint.
		if key != "error" && (key != "hint" || isTruncated) {
			content.AddMember(key, value.GetRaw())
		}
	}
	return jsontext.Value(content.String())
}

// appendMember adds a member to a compact JSON object that is not empty.
func appendMember(object, key, value string) string {
	return object[:len(object)-1] + "," + jsontree.MustEncode(key) + ":" + value + "}"
}
