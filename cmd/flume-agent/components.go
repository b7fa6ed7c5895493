package main

import (
	"github.com/spf13/cobra"

	"flume-agent/internal/components/catalog"
	"flume-agent/internal/reference"
)

func newComponentsCommand(*globals) *cobra.Command {
	return &cobra.Command{
		Use:   "components [TYPE]",
		Short: "List the component types, or show the keys of one",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return reference.Of(catalog.All()).List(cmd.OutOrStdout())
			}
			return reference.Of(catalog.All()).Show(cmd.OutOrStdout(), args[0])
		},
	}
}
