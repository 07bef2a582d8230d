package oauthclient

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/oauth2"

	"harbor/internal/apierror"
	"harbor/internal/auth/oauth"
)

const (
	fileVersion = 1
	// reservedBytes is the disk space allocated before a refresh, in case the new tokens are longer.
	reservedBytes = 16 << 10
	// refreshMargin is how long before its expiry a token is replaced.
	refreshMargin = 30 * time.Second
	// lockTimeout is longer than another process's refresh.
	lockTimeout = 3 * requestTimeout
)

// tokenRecord is the token file.
type tokenRecord struct {
	// Version is absent from a file that another program wrote.
	Version      int    `json:"version,omitzero"`
	AccessToken  string `json:"access_token"`
	RefreshToken string `json:"refresh_token"`
	TokenType    string `json:"token_type"`
	Scope        string `json:"scope"`
	binding
	// ExpiresAt is in Unix seconds, and 0 if the issuer gave no expiry.
	ExpiresAt int64 `json:"expires_at"`
	// The client is stored only if Harbor registered it.
	registration

	writtenAt time.Time
}

// applyToken stores new tokens, and keeps what the issuer did not replace.
func (r *tokenRecord) applyToken(issued *oauth2.Token) {
	scope, _ := issued.Extra("scope").(string)
	r.Version, r.AccessToken, r.TokenType = fileVersion, issued.AccessToken, "Bearer"
	r.RefreshToken, r.Scope = cmp.Or(issued.RefreshToken, r.RefreshToken), cmp.Or(scope, r.Scope)
	r.ExpiresAt, r.writtenAt = max(issued.Expiry.Unix(), 0), time.Now()
}

// GetExpiry implements oauth.Token.
func (r *tokenRecord) GetExpiry() time.Time {
	if r.ExpiresAt == 0 {
		return time.Time{}
	}
	return time.Unix(r.ExpiresAt, 0)
}

func (r *tokenRecord) isRefreshDue() bool {
	return r.ExpiresAt != 0 && !time.Now().Before(oauth.GetRefreshTime(r.writtenAt, r.GetExpiry(), refreshMargin))
}

func (c *Client) readFile() (*tokenRecord, error) {
	path := c.settings.TokenFile
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, c.newLoginError("nobody has signed in yet: there is no %s", path)
	}
	if err != nil {
		return nil, err
	}
	if mode := info.Mode().Perm(); mode&0o077 != 0 && runtime.GOOS != "windows" {
		return nil, apierror.New(apierror.SessionExpired,
			"the token file has mode %04o, so other users can access it", mode).
			WithHint("Run `chmod 600 '%s'`", path)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r := &tokenRecord{writtenAt: info.ModTime()}
	// The parser's message is omitted, because it may quote a token.
	if json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), r) != nil || r.AccessToken == "" {
		return nil, c.newLoginError("%s is not a token file", path)
	}
	if r.Version > fileVersion {
		return nil, c.newLoginError("%s has format version %d, from a newer Harbor", path, r.Version)
	}
	if err := c.settings.checkTokenType(r.TokenType); err != nil {
		return nil, c.newLoginError("%s contains %v", path, err)
	}
	return r, nil
}

// writeFile replaces the file atomically, with mode 0600.
func (c *Client) writeFile(r *tokenRecord) error { return c.writePadded(r, 0) }

// writePadded is writeFile plus paddingBytes of whitespace, which allocates disk space for overwriteFile.
func (c *Client) writePadded(r *tokenRecord, paddingBytes int) error {
	text, err := json.Marshal(r, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	path := c.settings.TokenFile
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(padText(text, len(text)+paddingBytes))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// overwriteFile is the fallback for a failed write. It is not atomic, but it needs
// neither a new directory entry nor more disk space than writePadded allocated.
func (c *Client) overwriteFile(r *tokenRecord) error {
	text, err := json.Marshal(r, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	file, err := os.OpenFile(c.settings.TokenFile, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil {
		_, err = file.Write(padText(text, int(info.Size())-1))
	}
	return errors.Join(err, file.Sync(), file.Close())
}

// padText extends text with spaces to at least length bytes, and appends a newline.
func padText(text []byte, length int) []byte {
	return append(append(text, bytes.Repeat([]byte{' '}, max(length-len(text), 0))...), '\n')
}

// lockFile keeps other processes from changing the token file, until it is closed.
func (c *Client) lockFile(ctx context.Context) (*flock.Flock, error) {
	path := c.settings.TokenFile
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", path, err)
	}
	return lock, nil
}
