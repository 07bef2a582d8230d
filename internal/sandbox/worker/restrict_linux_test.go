package worker

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"runtime"
	"testing"
)

func TestRestrictedProcessCannotUseFilesNetworkOrExec(t *testing.T) {
	const dirVariable = "HARBOR_TEST_LOCKED_DIR"
	dir := os.Getenv(dirVariable)
	if dir == "" {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), dirVariable+"="+t.TempDir())
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
		return
	}
	if err := restrictProcess(); err != nil {
		t.Fatal(err)
	}
	_, readErr := os.ReadDir(dir)
	_, listenErr := net.Listen("tcp", "127.0.0.1:0")
	_, startErr := os.StartProcess(os.Args[0], nil, &os.ProcAttr{})
	writeErr := os.WriteFile(dir+"/x", nil, 0o600)
	errorsByAction := map[string]error{"read": readErr, "write": writeErr, "listen": listenErr, "start": startErr}
	for action, err := range errorsByAction {
		if !errors.Is(err, os.ErrPermission) {
			t.Errorf("%s: actual %v, expected a permission error", action, err)
		}
	}
	// The runtime must still be able to start threads and collect garbage.
	done := make(chan bool)
	for range 8 {
		go func() { runtime.LockOSThread(); runtime.GC(); done <- true }()
	}
	for range 8 {
		<-done
	}
}
