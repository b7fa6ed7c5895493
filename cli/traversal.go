package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"flume-agent/internal/components/source/traversal"
	"flume-agent/internal/config/provider"
)

func newTraversalCommand(g *globals) *cobra.Command {
	var name string
	var files, stateDirs []string
	locate := func(cmd *cobra.Command, sources []string) ([]string, error) {
		if len(stateDirs) > 0 && len(files)+len(sources) == 0 {
			return stateDirs, nil
		}
		if len(stateDirs) > 0 || len(files) == 0 {
			return nil, errors.New("give either -f with the agent's config, and perhaps a source's name, or --state-dir")
		}
		documents, err := provider.FromFiles(files).Fetch(cmd.Context())
		if err != nil {
			return nil, err
		}
		return traversal.StateDirs(documents, name, g.system(), sources)
	}
	action := func(use, short string, act func(io.Writer, []string) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, RunE: func(cmd *cobra.Command, sources []string) error {
			dirs, err := locate(cmd, sources)
			if err != nil {
				return err
			}
			return act(cmd.OutOrStdout(), dirs)
		}}
	}
	cmd := &cobra.Command{
		Use:   "traversal",
		Short: "Show or clear the checkpoint of a traversal source",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	flags := cmd.PersistentFlags()
	flags.StringArrayVarP(&files, "conf-file", "f", nil, "the agent's config `file`")
	flags.StringVarP(&name, "name", "n", "", "the `agent`, if the config has several")
	flags.StringArrayVar(&stateDirs, "state-dir", nil, "the source's state `folder`, in place of a config")
	cmd.AddCommand(
		action("status [SOURCE...]", "Show the stored checkpoints", traversal.Status),
		action("reset [SOURCE]", "Clear a stopped source's checkpoint, so that it sends everything again", traversal.Reset),
	)
	return cmd
}
