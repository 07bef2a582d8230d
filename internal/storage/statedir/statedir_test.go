package statedir

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"harbor/internal/config"
	"harbor/internal/testenv"
)

func TestConcurrentProcessesGenerateOnePrivateToken(t *testing.T) {
	options := Options{Path: filepath.Join(t.TempDir(), "state")}
	tokens := make([]string, 16)
	var wg sync.WaitGroup
	for i := range tokens {
		wg.Go(func() {
			var err error
			if tokens[i], err = OpenDirectory(options).GetToken(); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if distinct := slices.Compact(tokens); len(distinct) != 1 || len(distinct[0]) < 32 {
		t.Fatalf("expected one token of at least 32 bytes, actual %q", distinct)
	}
	if admin, err := OpenDirectory(options).GetAdminToken(); err != nil || admin == tokens[0] {
		t.Errorf("admin token is %q, %v", admin, err)
	}
	for name, expected := range map[string]os.FileMode{"": 0o700, config.TokenFile: 0o600} {
		info, err := os.Stat(filepath.Join(options.Path, name))
		if err != nil || (runtime.GOOS != "windows" && info.Mode().Perm() != expected) {
			t.Errorf("%q: %v, %v", name, info, err)
		}
	}
}

func TestConfiguredSecretsNeedNoDirectory(t *testing.T) {
	// Nothing can be created below a file, even by root.
	file := filepath.Join(t.TempDir(), "file")
	testenv.RequireNoError(t, os.WriteFile(file, nil, 0o600))
	dir := OpenDirectory(Options{Path: filepath.Join(file, "state"), Token: "t", SecretKey: "k"})
	if token, err := dir.GetToken(); token != "t" || err != nil {
		t.Errorf("expected the configured token, actual %q, %v", token, err)
	}
	if key, err := dir.GetSecretKey(); len(key) != 32 || err != nil {
		t.Errorf("expected a key of 32 bytes, actual %x, %v", key, err)
	}
	if _, err := dir.GetAdminToken(); err == nil || !strings.Contains(err.Error(), "HARBOR_ADMIN_TOKEN") {
		t.Errorf("expected an error that names HARBOR_ADMIN_TOKEN, actual %v", err)
	}
}
