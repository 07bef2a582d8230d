package credential

import (
	"net/http"

	"harbor/internal/config"
	"harbor/internal/redact"
)

// AdditionalKeys are the keys of api.additionalKeys.
type AdditionalKeys []*secretGrant

// NewAdditionalKeys takes keys that package config has validated.
func NewAdditionalKeys(keys []config.APIKey) (grants AdditionalKeys) {
	for _, key := range keys {
		grants = append(grants, newSecret(key.In, key.Name, key.Value))
	}
	return grants
}

// WrapGrant returns a Grant that applies and redacts the keys as well as grant.
func (k AdditionalKeys) WrapGrant(grant Grant) Grant {
	if len(k) == 0 {
		return grant
	}
	return grantWithKeys{grant, k}
}

type grantWithKeys struct {
	grant Grant
	keys  AdditionalKeys
}

func (g grantWithKeys) ApplyToRequest(req *http.Request) {
	for _, key := range g.keys {
		key.ApplyToRequest(req)
	}
	g.grant.ApplyToRequest(req)
}

func (g grantWithKeys) GetRedactor() redact.Redactor {
	redactor := g.grant.GetRedactor()
	for _, key := range g.keys {
		redactor = redactor.Join(key.redactor)
	}
	return redactor
}
