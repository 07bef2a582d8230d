package credential

import (
	"context"
	"encoding/base64"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"

	"harbor/internal/auth"
	"harbor/internal/config"
	"harbor/internal/redact"
)

// none is both the Credential and the Grant that add nothing.
type none struct{}

//nolint:unparam // The strategies table determines the signature.
func newNone(service *config.Service, _ Options) (Credential, error) {
	return none{}, service.Credentials.DecodeSettings(&struct{}{})
}

func (none) GetGrant(context.Context, *auth.Principal) (Grant, error) { return none{}, nil }
func (none) GetSlot() (in, name string)                               { return "", "" }
func (none) ApplyToRequest(*http.Request)                             {}
func (none) GetRedactor() redact.Redactor                             { return redact.Redactor{} }

func newAPIKey(service *config.Service, _ Options) (Credential, error) {
	settings := struct {
		In    string `json:"in" enum:"header,query,cookie"`
		Name  string `json:"name"`
		Value string `json:"value"`
	}{In: inHeader}
	strategy := service.Credentials
	if err := strategy.DecodeSettings(&settings); err != nil {
		return nil, err
	}
	value := strings.TrimSpace(settings.Value)
	switch {
	case settings.Name == "" || settings.In != inQuery && !httpguts.ValidHeaderFieldName(settings.Name):
		return nil, strategy.NewKeyError("name", "must be the name of the %s that takes the key", settings.In)
	case !isValidHeaderValue(value):
		return nil, strategy.NewKeyError("value", singleLineMessage)
	case settings.In == inCookie && (&http.Cookie{Name: settings.Name, Value: value}).Valid() != nil:
		return nil, strategy.NewKeyError("value", `cannot go in a cookie, which takes only ASCII without " ; or \`)
	}
	return newSecret(settings.In, settings.Name, value), nil
}

func newBasic(service *config.Service, _ Options) (Credential, error) {
	var settings struct {
		Username string `json:"username"`
		Password string `json:"password"`
	}
	if err := service.Credentials.DecodeSettings(&settings); err != nil {
		return nil, err
	}
	pair := settings.Username + ":" + settings.Password
	if pair == ":" || strings.Contains(settings.Username, ":") {
		return nil, service.Credentials.NewKeyError("username", "must be given, and have no colon")
	}
	return newSecret(inHeader, "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(pair))), nil
}

const singleLineMessage = "must be one line of text, and not empty"

func isValidHeaderValue(value string) bool {
	return value != "" && httpguts.ValidHeaderFieldValue(value)
}
