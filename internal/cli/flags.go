package cli

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"harbor/internal/config"
)

// validatedFlag is a string flag whose invalid values are usage errors.
type validatedFlag struct {
	value *string
	check func(string) error
}

func (c *validatedFlag) String() string { return *c.value }

func (c *validatedFlag) Type() string { return "string" }

func (c *validatedFlag) Set(value string) error {
	*c.value = value
	return c.check(value)
}

func (e *environment) addToolsFlag(cmd *cobra.Command) {
	toolsets := []string{config.Scoped, config.Unified, config.RunJS}
	cmd.Flags().Var(&validatedFlag{&e.flags.Tools, requireChoice(toolsets)}, "tools",
		"the `TOOLSET` to offer: scoped (the default), unified or run-js")
	_ = cmd.RegisterFlagCompletionFunc("tools", cobra.FixedCompletions(toolsets, cobra.ShellCompDirectiveNoFileComp))
}

func requireChoice(choices []string) func(string) error {
	return func(value string) error {
		if !slices.Contains(choices, value) {
			return fmt.Errorf("choose one of %s", strings.Join(choices, ", "))
		}
		return nil
	}
}

func checkAddress(value string) error {
	if _, _, err := net.SplitHostPort(value); err != nil {
		return errors.New("write it as HOST:PORT, such as 127.0.0.1:3333")
	}
	return nil
}
