package credential

import "harbor/internal/config"

// newSSO sends a token as `Authorization: SSO <token>`.
func newSSO(service *config.Service, _ Options) (Credential, error) {
	var settings struct {
		Token string `json:"token"`
	}
	if err := service.Credentials.DecodeSettings(&settings); err != nil {
		return nil, err
	}
	if !isValidHeaderValue(settings.Token) {
		return nil, service.Credentials.NewKeyError("token", singleLineMessage)
	}
	return newSecret(inHeader, "Authorization", "SSO "+settings.Token), nil
}
