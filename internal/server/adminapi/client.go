package adminapi

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"harbor/internal/display"
	"harbor/internal/execution/approval"
	"harbor/internal/invoke/grant"
)

const clientTimeout = 30 * time.Second

// Client calls a gateway's admin API.
type Client struct {
	// URL is the origin at which /console is served, with no trailing slash.
	URL        string
	AdminToken string
}

// NewSignInURL returns a link that signs a browser in once, within two minutes.
func (c Client) NewSignInURL() string {
	return c.URL + "/console/signin?pass=" + Token(c.AdminToken).IssueTicket(PurposeLink, LinkTTL)
}

// VerifyGateway checks that the server at URL has the same admin token. It sends nothing that
// could be used to sign in.
func (c Client) VerifyGateway(ctx context.Context) error {
	token := Token(c.AdminToken)
	ticket := token.IssueTicket(purposePing, LinkTTL)
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URL+"/console/api/ping?pass="+ticket, nil)
	if err != nil {
		return err
	}
	response, err := c.sendRequest(req)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	signature, _ := io.ReadAll(io.LimitReader(response.Body, 100))
	if string(signature) != token.signText(purposePong, ticket) {
		return fmt.Errorf("%s is not a Harbor gateway with this admin token; check the URL and HARBOR_ADMIN_TOKEN",
			c.URL)
	}
	return nil
}

// ListApprovals is approval.Service's ListApprovals on the gateway.
func (c Client) ListApprovals(ctx context.Context) (records []*approval.Approval, err error) {
	err = c.requestApprovals(ctx, http.MethodGet, "", &records)
	return records, err
}

// DecideApproval is approval.Service's DecideApproval on the gateway.
func (c Client) DecideApproval(ctx context.Context, id string, choice grant.Choice) (*approval.Approval, error) {
	var record approval.Approval
	return &record, c.requestApprovals(ctx, http.MethodPost, "/"+url.PathEscape(id)+"/"+string(choice), &record)
}

func (c Client) requestApprovals(ctx context.Context, method, path string, result any) error {
	req, err := http.NewRequestWithContext(ctx, method, c.URL+"/console/api/approvals"+path, nil)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+c.AdminToken)
	response, err := c.sendRequest(req)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return json.UnmarshalRead(response.Body, result)
	}
	var failure errorResponse
	if json.UnmarshalRead(response.Body, &failure) != nil || failure.Error == "" {
		return fmt.Errorf("%s returned HTTP %d; check that it is a Harbor gateway's URL", c.URL, response.StatusCode)
	}
	return errors.New(display.EscapeInvisible(failure.Error))
}

func (c Client) sendRequest(req *http.Request) (*http.Response, error) {
	client := http.Client{
		Timeout:       clientTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(req)
	if err != nil {
		return nil, fmt.Errorf("cannot reach a gateway at %s: %w", c.URL, errors.Unwrap(err))
	}
	return response, nil
}
