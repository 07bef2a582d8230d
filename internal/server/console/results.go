package console

import (
	"net/http"

	"harbor/internal/apierror"
)

// buildDownloadPage gives any principal's result to a browser that has signed in.
func (c *Console) buildDownloadPage(r *http.Request) (page, error) {
	result, err := c.opts.Results.GetResultAsAdmin(r.Context(), r.PathValue("id"))
	if apierror.GetKind(err) == apierror.UnknownResult {
		return page{}, notFoundError("result, or it has expired")
	}
	return page{attachment: result}, err
}
