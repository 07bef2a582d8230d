// Harbor is an MCP gateway that lets a model use APIs by writing short scripts.
package main

import (
	"os"

	"harbor/internal/cli"
	"harbor/internal/sandbox/worker"
)

func main() {
	if code, ok := worker.RunWorker(os.Args); ok {
		os.Exit(code)
	}
	os.Exit(cli.Main(os.Args[1:]))
}
