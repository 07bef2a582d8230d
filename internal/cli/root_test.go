package cli

import (
	"io"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandHasExamples(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if cmd.Short == "" || cmd.Example == "" {
			t.Errorf("%s needs a summary and examples", cmd.Name())
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	for _, cmd := range newSubcommands(&environment{stdout: io.Discard, stderr: io.Discard}) {
		check(cmd)
	}
}
