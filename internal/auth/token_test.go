package auth

import "testing"

func TestIsUpstreamAudience(t *testing.T) {
	for audience, expected := range map[string]bool{
		"https://api.test": true, "https://API.test:443/v1/": true,
		"https://api.test/v": false, "https://api.test/mcp": false, "https://api.tes": false,
		"http://api.test": false, "api.test": false, "": false,
	} {
		if actual := IsUpstreamAudience(audience, "https://api.test/v1"); actual != expected {
			t.Errorf("IsUpstreamAudience(%q) = %t, expected %t", audience, actual, expected)
		}
	}
}
