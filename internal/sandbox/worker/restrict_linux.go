package worker

import (
	"fmt"
	"os"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/landlock-lsm/go-landlock/landlock"
	"golang.org/x/sys/unix"
)

// getExecutablePath returns a path to this program that stays valid after an upgrade replaces its file.
func getExecutablePath() (string, error) { return "/proc/self/exe", nil }

// restrictProcess allows only what the Go runtime needs: memory, threads,
// signals to itself, time, and the descriptors that are already open.
func restrictProcess() error {
	// A process group's priority applies to all its threads, so a busy script yields to the
	// gateway. A separate group also keeps a terminal's Ctrl-C from interrupting the drain.
	const niceness = 10
	if unix.Setpgid(0, 0) == nil {
		_ = unix.Setpriority(unix.PRIO_PGRP, 0, niceness) // it may be lower already
	}
	if err := landlock.V5.BestEffort().Restrict(); err != nil {
		return fmt.Errorf("landlock: %w", err)
	}
	allowed := seccomp.SyscallGroup{
		Action: seccomp.ActionAllow,
		Names: []string{
			"read", "write", "close", "exit", "exit_group", "getpid", "gettid", "getrandom",
			"mmap", "munmap", "mprotect", "madvise", "brk",
			"futex", "sched_yield", "sched_getaffinity", "set_robust_list", "rseq",
			"nanosleep", "clock_nanosleep", "clock_gettime", "restart_syscall",
			"rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigaltstack",
			"epoll_create1", "epoll_ctl", "epoll_pwait", "eventfd2",
		},
		NamesWithCondtions: []seccomp.NameWithConditions{
			{Name: "clone", Conditions: []seccomp.Condition{{Operation: seccomp.BitsSet, Value: unix.CLONE_THREAD}}},
			{Name: "tgkill", Conditions: []seccomp.Condition{{Operation: seccomp.Equal, Value: uint64(os.Getpid())}}},
		},
	}
	// A filter cannot inspect clone3's flags; on ENOSYS, libc falls back to clone.
	unimplemented := seccomp.SyscallGroup{
		Action: seccomp.ActionErrno | seccomp.Action(unix.ENOSYS),
		Names:  []string{"clone3"},
	}
	err := seccomp.LoadFilter(seccomp.Filter{
		NoNewPrivs: true,
		Flag:       seccomp.FilterFlagTSync,
		Policy: seccomp.Policy{
			DefaultAction: seccomp.ActionErrno,
			Syscalls:      []seccomp.SyscallGroup{unimplemented, allowed},
		},
	})
	if err != nil {
		return fmt.Errorf("seccomp: %w", err)
	}
	return nil
}
