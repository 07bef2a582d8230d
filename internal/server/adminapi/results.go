package adminapi

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"harbor/internal/display"
	"harbor/internal/execution/results"
	"harbor/internal/server/httpapi"
)

// DownloadResult returns the data of the stored result id.
func (c Client) DownloadResult(ctx context.Context, id string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URL+results.DownloadPath+url.PathEscape(id), nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+c.AdminToken)
	response, err := c.sendRequest(req)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return io.ReadAll(response.Body)
	}
	problem := httpapi.Problem{Reason: "check that it is a Harbor gateway's URL"}
	_ = json.UnmarshalRead(response.Body, &problem) // Another server's response leaves the default.
	if response.StatusCode == http.StatusUnauthorized {
		problem.Reason = "set HARBOR_ADMIN_TOKEN to the gateway's admin token"
	}
	return nil, fmt.Errorf("%s returned HTTP %d: %s", c.URL, response.StatusCode,
		display.EscapeInvisible(problem.Reason))
}
