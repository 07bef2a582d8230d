package mcp

import (
	"os/exec"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// processGroup is a job that holds a subprocess and its descendants. Windows kills them
// when its handle closes, however the gateway ends.
type processGroup struct {
	job  windows.Handle
	once sync.Once
}

func startProcessGroup(cmd *exec.Cmd) (*processGroup, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	g := &processGroup{job: job}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		g.killProcesses()
		return nil, err
	}
	// A subprocess that cannot join, having exited already, is still waited for and killed directly.
	_ = cmd.Process.WithHandle(func(process uintptr) {
		_ = windows.AssignProcessToJobObject(job, windows.Handle(process))
	})
	return g, nil
}

// requestExit kills, as Windows has no equivalent of SIGTERM.
func (g *processGroup) requestExit() { g.killProcesses() }

func (g *processGroup) killProcesses() { g.once.Do(func() { _ = windows.CloseHandle(g.job) }) }
