// Package worker runs each script in a restricted child process. Launcher is the
// parent's side of the protocol, and RunWorker the child's.
package worker

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"sync"

	"harbor/internal/sandbox"
)

// spareWorkerCount workers are started in advance, since loading the engine takes longer than most runs.
const spareWorkerCount = 4

// Launcher starts one worker for each job. It is safe for concurrent use.
type Launcher struct {
	cacheDir string
	memory   sandbox.MemoryBudget

	mu          sync.Mutex
	spares      []*process
	keepsSpares bool
	isClosed    bool
}

// process is the parent's handle on a worker.
type process struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Reader
}

// NewLauncher returns a Launcher whose workers load the engine from cacheDir and count their heaps in memory.
func NewLauncher(cacheDir string, memory sandbox.MemoryBudget) *Launcher {
	return &Launcher{cacheDir: cacheDir, memory: memory}
}

// KeepSpareWorkers starts spare workers, and has each replaced after use.
func (l *Launcher) KeepSpareWorkers() {
	l.mu.Lock()
	l.keepsSpares = true
	l.mu.Unlock()
	l.refillSpares()
}

// Close kills the spare workers.
func (l *Launcher) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, spare := range l.spares {
		spare.killProcess()
	}
	l.spares, l.isClosed = nil, true
}

func (l *Launcher) startProcess() (*process, error) {
	executable, err := getExecutablePath()
	if err != nil {
		return nil, err
	}
	p := &process{cmd: exec.Command(executable, workerFlag, "0", l.cacheDir)}
	p.cmd.Args[0], p.cmd.Env = os.Args[0], []string{}
	if p.stdin, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.stdout = bufio.NewReader(stdout)
	return p, p.cmd.Start()
}

func (l *Launcher) refillSpares() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.keepsSpares && !l.isClosed && len(l.spares) < spareWorkerCount {
		p, err := l.startProcess()
		if err != nil {
			return // acquireProcess retries, and reports the error
		}
		l.spares = append(l.spares, p)
	}
}

func (l *Launcher) acquireProcess() (*process, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.spares) == 0 {
		return l.startProcess()
	}
	p := l.spares[0]
	l.spares = l.spares[1:]
	return p, nil
}

func (p *process) killProcess() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}
