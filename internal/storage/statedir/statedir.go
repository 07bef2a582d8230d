// Package statedir is the directory in which Harbor keeps what it generates. Nothing
// touches the disk until it is needed, so a gateway that gets its tokens and
// store from the environment runs on a read-only one.
package statedir

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"harbor/internal/config"
)

// Options locate the directory and supply the secrets that need not be generated.
type Options struct {
	// Path is empty if the user has no home directory and HARBOR_STATE_DIR is unset.
	Path string
	// Each secret that is empty is generated on first use, and stored in the directory.
	Token, AdminToken, SecretKey string
}

// Directory is the state directory. Several goroutines and processes may share it.
type Directory struct {
	options Options

	mu      sync.Mutex
	secrets map[string]string
}

// OpenDirectory returns the directory at options.Path, without creating it.
func OpenDirectory(options Options) *Directory {
	return &Directory{options: options, secrets: map[string]string{}}
}

// GetPath returns the path of name, after creating the directory with mode 0700.
func (d *Directory) GetPath(name string) (string, error) {
	dir := d.options.Path
	if dir == "" {
		return "", errors.New("there is no home directory to keep state in; set HARBOR_STATE_DIR")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("%w; set HARBOR_STATE_DIR to a directory that Harbor can write", err)
	}
	// A mounted volume may belong to another user, and then keeps its mode. The
	// secrets in it have mode 0600 regardless.
	_ = os.Chmod(dir, 0o700)
	return filepath.Join(dir, name), nil
}

// GetToken returns the bearer token for services that have no auth of their own.
func (d *Directory) GetToken() (string, error) {
	return d.getSecret("HARBOR_TOKEN", d.options.Token, config.TokenFile)
}

// GetAdminToken returns the token for the console and the admin API.
func (d *Directory) GetAdminToken() (string, error) {
	return d.getSecret("HARBOR_ADMIN_TOKEN", d.options.AdminToken, config.AdminTokenFile)
}

// GetSecretKey returns the 32 bytes that protect stored runs and cached values.
func (d *Directory) GetSecretKey() ([]byte, error) {
	secret, err := d.getSecret("HARBOR_SECRET_KEY", d.options.SecretKey, config.SecretKeyFile)
	if err != nil {
		return nil, err
	}
	key := sha256.Sum256([]byte(secret))
	return key[:], nil
}

func (d *Directory) getSecret(variable, configured, file string) (string, error) {
	if configured != "" {
		return configured, nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.secrets[file] == "" {
		secret, err := d.readOrGenerateSecret(file)
		if err != nil {
			return "", fmt.Errorf("%s is not set, and none could be generated: %w", variable, err)
		}
		d.secrets[file] = secret
	}
	return d.secrets[file], nil
}

func (d *Directory) readOrGenerateSecret(file string) (string, error) {
	path, err := d.GetPath(file)
	if err != nil {
		return "", err
	}
	if secret, err := readSecretFile(path); secret != "" || err != nil {
		return secret, err
	}
	lock := flock.New(filepath.Join(filepath.Dir(path), ".lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if secret, err := readSecretFile(path); secret != "" || err != nil {
		return secret, err
	}
	// Readers take no lock, so the file must appear atomically.
	secret := rand.Text() + rand.Text()
	if err := os.WriteFile(path+".new", []byte(secret+"\n"), 0o600); err != nil {
		return "", err
	}
	return secret, os.Rename(path+".new", path)
}

// readSecretFile returns "" for a file that is missing or empty.
func readSecretFile(path string) (string, error) {
	text, err := config.ReadText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(text)), err
}
