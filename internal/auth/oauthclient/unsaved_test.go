package oauthclient

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// blockFileReplacement gives the token file a name that is short enough for the lock file's suffix, but too
// long for a temporary file's. Unlike a file mode, that also stops root.
func blockFileReplacement(t *testing.T, c *Client) (restore func()) {
	originalPath := c.settings.TokenFile
	move := func(to string) {
		if err := os.Rename(c.settings.TokenFile, to); err != nil {
			t.Error(err)
		}
		c.settings.TokenFile = to
	}
	move(filepath.Join(filepath.Dir(originalPath), strings.Repeat("t", 255-len(".lock"))))
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		move(originalPath)
	}
}

func renameFile(t *testing.T, oldPath, newPath string) {
	if err := os.Rename(oldPath, newPath); err != nil {
		t.Error(err)
	}
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// refreshWithFailedWrite refreshes while the file can be neither replaced nor overwritten. Replacement stays
// blocked until restore is called.
func refreshWithFailedWrite(t *testing.T, c *Client) (held *unsavedRefresh, restore func()) {
	hiddenPath := c.settings.TokenFile + ".hidden"
	c.http.Transport = transportFunc(func(r *http.Request) (*http.Response, error) {
		if restore == nil && strings.HasSuffix(r.URL.Path, "/token") {
			restore = blockFileReplacement(t, c)
			renameFile(t, c.settings.TokenFile, hiddenPath)
		}
		return http.DefaultTransport.RoundTrip(r)
	})
	_, err := c.RefreshToken(t.Context())
	renameFile(t, hiddenPath, c.settings.TokenFile)
	assertErrorContains(t, err, "could not be saved")
	if c.unsaved == nil {
		t.FailNow()
	}
	return c.unsaved, restore
}

func TestNoRefreshWhileFileIsUnwritable(t *testing.T) {
	f, c := newSignedInClient(t, expireRecord)
	restore := blockFileReplacement(t, c)
	_, err := c.GetToken(t.Context())
	if assertErrorContains(t, err, "cannot be written"); len(f.ListGrants("refresh_token")) > 0 {
		t.Error("the refresh token was consumed")
	}
	restore()
	if _, err := c.RefreshToken(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestRotatedTokenSurvivesFailedWrite(t *testing.T) {
	f, c := newSignedInClient(t, expireRecord)
	unsaved, restore := refreshWithFailedWrite(t, c)
	c.cached.Store(nil)
	token, err := c.GetToken(t.Context())
	if err != nil || token != unsaved.AccessToken || len(f.ListGrants("refresh_token")) != 1 ||
		c.flushUnsaved(unsaved) {
		t.Fatalf("Token() = %q, %v, after %d refreshes", token, err, len(f.ListGrants("refresh_token")))
	}
	restore()
	if !c.flushUnsaved(unsaved) {
		t.Fatal("it was not saved")
	}
	if _, err := f.mustBuildClient(t, "").RefreshToken(t.Context()); err != nil {
		t.Errorf("in another process: %v", err)
	}
}

func TestRotatedTokenIsSavedInPlaceWhenReplacingTheFileFails(t *testing.T) {
	f, c := newSignedInClient(t, expireRecord)
	var restorePath func()
	c.http.Transport = transportFunc(func(r *http.Request) (*http.Response, error) {
		if strings.HasSuffix(r.URL.Path, "/token") {
			restorePath = blockFileReplacement(t, c)
		}
		return http.DefaultTransport.RoundTrip(r)
	})
	if _, err := c.RefreshToken(t.Context()); err != nil || c.unsaved != nil {
		t.Fatalf("error = %v, unsaved = %t", err, c.unsaved != nil)
	}
	restorePath()
	if _, err := f.mustBuildClient(t, "").RefreshToken(t.Context()); err != nil {
		t.Errorf("in another process: %v", err)
	}
}

func TestNewLoginSupersedesUnsavedToken(t *testing.T) {
	f, c := newSignedInClient(t, expireRecord)
	unsaved, restore := refreshWithFailedWrite(t, c)
	restore()
	mustSignIn(t, f.mustBuildClient(t, ""))
	c.flushUnsaved(unsaved)
	if _, err := f.mustBuildClient(t, "").RefreshToken(t.Context()); err != nil {
		t.Errorf("the new login was overwritten: %v", err)
	}
}
