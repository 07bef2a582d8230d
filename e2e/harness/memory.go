package harness

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
)

// ReadMemoryBytes returns a field of /proc/PID/status, such as VmRSS or VmHWM.
// ok is false outside Linux, and after the process has exited.
func ReadMemoryBytes(process *os.Process, field string) (byteCount int, ok bool) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
	match := regexp.MustCompile(field + `:\s*(\d+) kB`).FindSubmatch(status)
	if err != nil || match == nil {
		return 0, false
	}
	kibibytes, err := strconv.Atoi(string(match[1]))
	return kibibytes << 10, err == nil
}
