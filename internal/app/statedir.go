package app

import (
	"harbor/internal/config"
	"harbor/internal/storage/statedir"
)

// OpenStateDirectory returns the state directory that settings name, without creating it.
func OpenStateDirectory(settings *config.Settings) *statedir.Directory {
	return statedir.OpenDirectory(statedir.Options{
		Path: settings.StateDir, Token: settings.Token, AdminToken: settings.AdminToken, SecretKey: settings.SecretKey,
	})
}
