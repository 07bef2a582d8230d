package redact

import "testing"

func TestContainsSecretInBase64SearchesEncodedText(t *testing.T) {
	const secret = "k3x9Qm7ZtR2vLw41"
	redactor := New(Secret{Value: secret})
	for encoded, expected := range map[string]bool{secret: true, "not base64: " + secret: true, "bm8gc2VjcmV0": false} {
		if actual := redactor.ContainsSecretInBase64(encoded); actual != expected {
			t.Errorf("%q: expected %t, actual %t", encoded, expected, actual)
		}
	}
}
