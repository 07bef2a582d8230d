package harness

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"harbor/internal/testenv"
)

// The tokens of every Workspace.
const (
	Token      = "test-gateway-token-0123456789-0123456789"
	AdminToken = "test-admin-token-0123456789-0123456789ab"
)

// Workspace is a temporary working directory with its own state directory. Its services are in "services".
type Workspace struct {
	Dir string
	// Env is the whole environment of its commands; later entries win.
	Env []string
	t   testing.TB
}

// NewWorkspace writes files, by slash-separated path, into a new Workspace.
func NewWorkspace(t testing.TB, files map[string]string, env ...string) *Workspace {
	t.Helper()
	GetBinaryPath(t)
	dir := t.TempDir()
	state := filepath.Join(dir, "state")
	w := &Workspace{Dir: dir, t: t, Env: append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "HARBOR_STATE_DIR=" + state,
		"HARBOR_TOKEN=" + Token, "HARBOR_ADMIN_TOKEN=" + AdminToken,
	}, env...)}
	if err := os.Mkdir(state, 0o700); err != nil {
		t.Fatal(err)
	}
	// If the symlink fails, the workspace compiles the engine itself.
	_ = os.Symlink(filepath.Join(getBuildDirectory(), "engine"), filepath.Join(state, "engine"))
	testenv.WriteFiles(t, dir, files)
	return w
}

// WriteFile creates or replaces a file, and returns its absolute path.
func (w *Workspace) WriteFile(path, content string) string {
	w.t.Helper()
	testenv.WriteFiles(w.t, w.Dir, map[string]string{path: content})
	return filepath.Join(w.Dir, filepath.FromSlash(path))
}

// NewCommand prepares harbor with args. It is killed when the test ends.
func (w *Workspace) NewCommand(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.t.Context(), GetBinaryPath(w.t), args...)
	cmd.Dir, cmd.Env = w.Dir, w.Env
	return cmd
}

// RunCommand runs harbor and waits for it to exit.
func (w *Workspace) RunCommand(args ...string) (stdout, stderr string, status int) {
	w.t.Helper()
	var out, errs bytes.Buffer
	cmd := w.NewCommand(args...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil {
		w.t.Fatal(err)
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// MustRun is RunCommand for a command that must exit with status 0.
func (w *Workspace) MustRun(args ...string) (stdout string) {
	w.t.Helper()
	stdout, stderr, status := w.RunCommand(args...)
	if status != 0 {
		w.t.Fatalf("harbor %q: exit status %d\n%s%s", args, status, stdout, stderr)
	}
	return stdout
}
