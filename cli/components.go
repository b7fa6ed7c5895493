package cli

import (
	"github.com/spf13/cobra"

	"flume-agent/cli/internal/reference"
)

func newComponentsCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "components [TYPE]",
		Short: "List the component types, or show the keys of one",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return reference.Of(g.types).List(cmd.OutOrStdout())
			}
			return reference.Of(g.types).Show(cmd.OutOrStdout(), args[0])
		},
	}
}
