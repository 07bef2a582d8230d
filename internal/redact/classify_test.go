package redact

import "testing"

func TestLooksRandom(t *testing.T) {
	for value, expected := range map[string]bool{
		"3f2504e0-4f89-41d3-9a0c-0305e82c3301": true, "sk_live_QwErTyUiOpAs": true, "qzkxwvbnmplrtsdfg": true,
		"a1b2c3d4": false, "production-eu-west-1": false, "2024-06-20.preview": false,
		"application/vnd.github+json": false, "someone@example.com": false, "123456789012345678": false,
	} {
		if actual := LooksRandom(value); actual != expected {
			t.Errorf("LooksRandom(%q) = %t", value, actual)
		}
	}
}

func TestIsSecretName(t *testing.T) {
	for name, expected := range map[string]bool{
		"GITHUB_PAT": true, "--db-password": true, "PGPASSWORD": true, "apiKey": true, "APIKEY": true, "X-Auth": true,
		"SECRET_KEY_BASE": true, "DD-Application-Key": true, "Proxy-Authorization": true, "API_TOKEN_2": true,
		"AUTHOR": false, "TOKEN_FILE": false, "PATH": false, "MAX_TOKENS": false, "X-Auth-Email": false,
		"OAUTH_CLIENT_ID": false, "X-Api-Version": false, "": false,
	} {
		if actual := IsSecretName(name); actual != expected {
			t.Errorf("IsSecretName(%q) = %t", name, actual)
		}
	}
}
