package oauth

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	"harbor/internal/jsontree"
)

func TestDiscoveryOrder(t *testing.T) {
	const origin, oauth, openID = "https://id.test", oauthMetadataPath, openIDMetadataPath
	for _, test := range []struct {
		path     string
		order    MetadataOrder
		expected []string
	}{
		{"", OAuthFirst, []string{oauth, openID}},
		{"/", OpenIDFirst, []string{openID, oauth}},
		{"/t", OAuthFirst, []string{oauth + "/t", openID + "/t", "/t" + openID, "/t" + oauth}},
		{"/t/", OpenIDFirst, []string{"/t" + openID, oauth + "/t", openID + "/t", "/t" + oauth}},
	} {
		var actual []string
		fetch := func(_ context.Context, url string) (int, jsontree.Value, error) {
			actual = append(actual, strings.TrimPrefix(url, origin))
			return http.StatusOK, jsontree.MustParse(`{"error":"not found"}`), nil
		}
		metadata, err := DiscoverServer[struct{}](t.Context(), fetch, origin+test.path, test.order)
		if metadata != nil || err != nil || !slices.Equal(actual, test.expected) {
			t.Errorf("metadata = %v, error = %v, paths = %q, expected %q", metadata, err, actual, test.expected)
		}
	}
}
