package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// The token endpoint's error codes that decide what happens next (RFC 6749, section 5.2).
const (
	InvalidGrant  = "invalid_grant"
	InvalidClient = "invalid_client"
)

// RequestToken sends a token request. If request has no AuthStyle, it sends the client secret as HTTP Basic
// and then in the form, and stores the style that works. The library's own detection repeats a grant that the
// issuer may have consumed, and reports a rejected grant as a rejected client.
func RequestToken(ctx context.Context, request *clientcredentials.Config) (*oauth2.Token, error) {
	if request.AuthStyle != oauth2.AuthStyleAutoDetect {
		return request.Token(ctx)
	}
	var reported error
	attempt := *request
	for _, attempt.AuthStyle = range []oauth2.AuthStyle{oauth2.AuthStyleInHeader, oauth2.AuthStyleInParams} {
		token, err := attempt.Token(ctx)
		if err == nil {
			request.AuthStyle = attempt.AuthStyle
			return token, nil
		}
		rejection, hasResponse := errors.AsType[*oauth2.RetrieveError](err)
		if !hasResponse || rejection.Response.StatusCode >= http.StatusInternalServerError ||
			rejection.ErrorCode == InvalidGrant {
			return nil, err
		}
		if reported == nil || rejection.ErrorCode != InvalidClient {
			reported = err
		}
	}
	return nil, reported
}

// CheckBearer rejects a token type that Harbor cannot send, as RFC 6749, section 7.1, requires. A token
// without a type is treated as a bearer token.
func CheckBearer(token *oauth2.Token) error {
	if kind := token.Type(); kind != "Bearer" {
		return fmt.Errorf("a token of type %.20q; Harbor can use only Bearer tokens", kind)
	}
	return nil
}
