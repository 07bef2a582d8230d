package app

import (
	"strings"
	"testing"

	"harbor/internal/config"
)

func TestOpenServicesRejectsUnknownTokenCacheType(t *testing.T) {
	settings := &config.Settings{StateDir: t.TempDir(), TokenCache: config.Cache{Type: "reddis"}}
	_, err := OpenServices(settings, OpenStateDirectory(settings), nil)
	if err == nil || !strings.Contains(err.Error(), "TOKEN_CACHE_TYPE") {
		t.Errorf("error = %v, expected one that names TOKEN_CACHE_TYPE", err)
	}
}
