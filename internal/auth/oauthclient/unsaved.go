package oauthclient

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"
)

// unsavedRefresh is a refresh result that could not be written. The issuer may have invalidated the refresh
// token in the file, so this is the only copy of its replacement.
type unsavedRefresh struct {
	tokenRecord
	// replacedTokens are the tokens that the file still has.
	replacedTokens [2]string
	cause          error
}

func (r *tokenRecord) getTokenPair() [2]string { return [2]string{r.AccessToken, r.RefreshToken} }

// readLatestRecord returns what the file has, or the unsaved refresh that supersedes it.
func (c *Client) readLatestRecord() (*tokenRecord, error) {
	r, err := c.readFile()
	if u := c.unsaved; err == nil && u != nil && r.getTokenPair() == u.replacedTokens {
		*r = u.tokenRecord
	}
	return r, err
}

// retainUnsaved keeps u in use, and retries the write in the background.
func (c *Client) retainUnsaved(u *unsavedRefresh) {
	c.unsaved = u
	go func() {
		for done := false; !done; done = c.flushUnsaved(u) {
			time.Sleep(reloadInterval)
		}
	}()
}

// flushUnsaved reports whether u was saved or is obsolete.
func (c *Client) flushUnsaved(u *unsavedRefresh) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unsaved != u {
		return true
	}
	// A removed file means that the user signed out.
	if _, err := os.Stat(c.settings.TokenFile); !errors.Is(err, fs.ErrNotExist) {
		lock, err := c.lockFile(context.Background())
		if err != nil {
			return false
		}
		defer lock.Close()
		r, err := c.readFile()
		if err != nil || r.getTokenPair() == u.replacedTokens && c.writeFile(&u.tokenRecord) != nil {
			return false
		}
	}
	c.unsaved = nil
	return true
}
