package inbound

import "testing"

// buildIntrospector sends no request.
func buildIntrospector(t *testing.T, members string) *introspector {
	g := newGateway(t, Options{}, `{"type":"oauth-introspection","introspectionPath":"/i",`+members+`}`)
	return g.directory.byService["0"].validator.(*introspector)
}

func TestProtocolDefaultsToHTTPSOffLoopback(t *testing.T) {
	for members, expected := range map[string]string{
		`"host":"id.test"`:                   "https://id.test/i",
		`"host":"id.test","port":80`:         "https://id.test:80/i",
		`"host":"localhost.id.test"`:         "https://localhost.id.test/i",
		`"host":"id.test","protocol":"http"`: "http://id.test/i",
		`"host":"localhost"`:                 "http://localhost/i",
		`"host":"::1"`:                       "http://[::1]/i",
		`"host":"[::1]","port":81`:           "http://[::1]:81/i",
	} {
		if actual := buildIntrospector(t, members).getIntrospectionURL(); actual != expected {
			t.Errorf("%s: URL = %s, expected %s", members, actual, expected)
		}
	}
}

// A different name would lose the sessions in a shared cache, and with them the rotated refresh tokens.
func TestIntrospectorNameIsStable(t *testing.T) {
	const expected = "2674cf10d2198d346f4690491eec7dc8fab6ef15d8f561469deb997892384320"
	if actual := buildIntrospector(t, `"host":"127.0.0.1"`).name; actual != expected {
		t.Errorf("name = %s, expected %s", actual, expected)
	}
}
