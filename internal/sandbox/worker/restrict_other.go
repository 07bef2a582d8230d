//go:build !linux

package worker

import "os"

func getExecutablePath() (string, error) { return os.Executable() }

// restrictProcess does nothing on this system, where WebAssembly is the only isolation.
func restrictProcess() error { return nil }
