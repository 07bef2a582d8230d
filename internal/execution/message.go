package execution

import (
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/invoke"
	"harbor/internal/jsontree"
	"harbor/internal/sandbox"
)

// parseCallMessage reads the message of a call. Its Name is the service and, for a typed call, a slash and
// the operation. Its Body is {args, options}, or {problem} if the script's values have no JSON encoding.
func parseCallMessage(index int, message sandbox.Message) invoke.Request {
	request := invoke.Request{
		Index: index, IsRoute: message.Topic == topicRequest, Topic: message.Topic, Name: message.Name,
		Body: message.Body,
	}
	request.Service, request.Operation, _ = strings.Cut(message.Name, "/")
	body, err := jsontree.ParseJSON([]byte(message.Body))
	if err != nil {
		request.ParseErr = apierror.New(apierror.InvalidArguments, "the arguments cannot be sent: %w", err)
	} else if problem := body.GetMember("problem"); problem.IsPresent() {
		request.ParseErr = apierror.New(apierror.InvalidArguments, "the arguments cannot be sent: %.300s",
			problem.GetText())
	} else {
		request.Args = body.GetMember("args")
		if request.IsRoute {
			request.Service = request.Args.GetMember("service").GetText()
		}
		request.ParseErr = parseCallOptions(body.GetMember("options"), &request)
	}
	return request
}

// parseCallOptions is strict, since a misspelled dryRun would send the call.
func parseCallOptions(options jsontree.Value, request *invoke.Request) error {
	const usage = "Give every argument in the first object; " +
		"the second takes only contentType and select, which are strings; dryRun and allPages, booleans; " +
		"and with allPages, maxItems, a positive integer."
	if kind := options.GetKind(); kind != jsontree.Missing && kind != jsontree.Null && kind != jsontree.Object {
		return apierror.New(apierror.InvalidArguments, "the second argument is of type %v", kind).WithHint(usage)
	}
	for name, option := range options.IterateMembers() {
		switch {
		case name == "contentType" && option.GetKind() == jsontree.String:
			request.ContentType = option.GetText()
		case name == "select" && option.GetKind() == jsontree.String:
			request.Selection = option.GetText()
		case name == "dryRun" && option.GetKind() == jsontree.Bool:
			request.DryRun = option.IsTrue()
		case isValidPagingOption(options, name):
			request.AllPages = options.GetMember(optionAllPages).IsTrue()
		default:
			return apierror.New(apierror.InvalidArguments,
				"the second argument has %.100q, of type %v", name, option.GetKind()).WithHint(usage)
		}
	}
	return nil
}
