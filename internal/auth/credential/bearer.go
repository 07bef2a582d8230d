package credential

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"harbor/internal/auth"
	"harbor/internal/config"
)

// reloadInterval bounds the delay until a rotated token file is read.
const reloadInterval = time.Second

func newBearer(service *config.Service, options Options) (Credential, error) {
	var settings struct {
		Token     *string `json:"token"`
		TokenEnv  string  `json:"tokenEnv"`
		TokenFile string  `json:"tokenFile"`
	}
	strategy := service.Credentials
	if err := strategy.DecodeSettings(&settings); err != nil {
		return nil, err
	}
	inline, inEnv, inFile := settings.Token != nil, settings.TokenEnv != "", settings.TokenFile != ""
	switch {
	case inline && !inEnv && !inFile:
		token := strings.TrimSpace(*settings.Token)
		if !isValidHeaderValue(token) {
			return nil, strategy.NewKeyError("token", singleLineMessage)
		}
		return newBearerGrant(token), nil
	case inEnv && !inline && !inFile:
		token, _ := options.LookupEnv(settings.TokenEnv)
		if token = strings.TrimSpace(token); !isValidHeaderValue(token) {
			return nil, strategy.NewKeyError("tokenEnv", "set the variable %s to the token, on one line",
				settings.TokenEnv)
		}
		return newBearerGrant(token), nil
	case inFile && !inline && !inEnv:
		file := &bearerFile{path: settings.TokenFile}
		if err := file.reloadToken(); err != nil {
			return nil, strategy.NewKeyError("tokenFile", "%v", err)
		}
		return file, nil
	}
	return nil, strategy.NewKeyError("type", `bearer needs exactly one of "token", "tokenEnv" and "tokenFile"`)
}

// bearerFile reloads a token file, and keeps the last token while the file is missing or incomplete.
type bearerFile struct {
	authorizationSlot
	path string

	mu      sync.Mutex
	current *secretGrant
	readAt  time.Time
}

func (f *bearerFile) GetGrant(context.Context, *auth.Principal) (Grant, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.readAt) > reloadInterval {
		_ = f.reloadToken()
	}
	return f.current, nil
}

func (f *bearerFile) HandleRejection(_ context.Context, grant Grant) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.reloadToken() == nil && !f.current.hasSameValue(grant)
}

func (f *bearerFile) reloadToken() error {
	f.readAt = time.Now()
	text, err := config.ReadText(f.path)
	if err != nil {
		return err
	}
	token := strings.TrimSpace(string(text))
	if !isValidHeaderValue(token) {
		return fmt.Errorf("%s %s", f.path, singleLineMessage)
	}
	if grant := newBearerGrant(token); f.current == nil || !f.current.hasSameValue(grant) {
		f.current = grant // an unchanged token keeps its redactor
	}
	return nil
}
