package credential

import "harbor/internal/redact"

// HeaderSecrets are the secrets among a service's fixed headers.
type HeaderSecrets struct{ redactor redact.Redactor }

// FindHeaderSecrets finds the secrets in headers.
func FindHeaderSecrets(headers map[string]string) HeaderSecrets {
	var secrets []redact.Secret
	for name, value := range headers {
		secrets = append(secrets, redact.ExtractSecrets(name, value)...)
	}
	return HeaderSecrets{redact.New(secrets...)}
}

// GetRedactor returns a Redactor for these secrets alone.
func (h HeaderSecrets) GetRedactor() redact.Redactor { return h.redactor }

// WrapGrant returns a Grant that applies grant alone, but redacts these secrets too.
func (h HeaderSecrets) WrapGrant(grant Grant) Grant { return headerRedactingGrant{grant, h} }

type headerRedactingGrant struct {
	Grant
	secrets HeaderSecrets
}

func (w headerRedactingGrant) GetRedactor() redact.Redactor {
	return w.secrets.redactor.Join(w.Grant.GetRedactor())
}
