package mcp

import (
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/internal/toolset"
)

const (
	// elicitationTimeout is below the 60 s call timeout that many clients have.
	elicitationTimeout  = 25 * time.Second
	requestStateVersion = 1
)

// requestState carries the needs_approval result through the client while it shows the link, so that the
// client's retry does not run the script again. It is not encrypted or signed: the client receives only what
// it sent, and its response to the elicitation decides nothing.
type requestState struct {
	Version int            `json:"v"`
	Result  toolset.Result `json:"result"`
}

func supportsURLElicitation(caps *sdk.ClientCapabilities) bool {
	return caps != nil && caps.Elicitation != nil && caps.Elicitation.URL != nil
}

// elicitApprovalURL has the client show the approval's URL to its user. Whatever the user responds, the model then
// receives the same result as with any other client.
func elicitApprovalURL(
	ctx context.Context, req *sdk.CallToolRequest, result *toolset.Result,
) (*sdk.CallToolResult, error) {
	link := &sdk.ElicitParams{
		Mode: "url",
		URL:  result.ApprovalURL,
		Message: "A script is waiting for approval. " +
			"Open Harbor's console to see its requests, and approve or deny them.",
	}
	if req.ProtocolVersion() < revisionStateless {
		ctx, cancel := context.WithTimeout(ctx, elicitationTimeout)
		defer cancel()
		link.ElicitationID = rand.Text()
		_, _ = req.Session.Elicit(ctx, link) // The link is in the result too.
		return toSDKResult(result), nil
	}
	state, err := json.Marshal(requestState{requestStateVersion, *result}, lenientJSON)
	if err != nil {
		return nil, err
	}
	return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{"approval": link}, RequestState: string(state)}, nil
}

func decodeRequestState(encodedState string) (*sdk.CallToolResult, error) {
	var state requestState
	if err := json.Unmarshal([]byte(encodedState), &state); err != nil || state.Version != requestStateVersion {
		return nil, &jsonrpc.Error{
			Code: jsonrpc.CodeInvalidParams, Message: "requestState was not issued by this server",
		}
	}
	return toSDKResult(&state.Result), nil
}
