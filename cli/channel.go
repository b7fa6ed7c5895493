package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"flume-agent/cli/internal/inspect"
	"flume-agent/internal/components/channel/file"
	"flume-agent/internal/config/provider"
	"flume-agent/internal/store/wal"
)

func newChannelCommand(g *globals) *cobra.Command {
	var how inspect.Dumping
	dump := stoppedChannelCommand(g, "dump", "Print the queued events, as a line of JSON each", func(cmd *cobra.Command, c *file.Stopped) error {
		return inspect.Dump(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr(), c, how)
	})
	dump.Flags().IntVar(&how.Limit, "limit", 0, "stop after this many `events`")
	dump.Flags().BoolVar(&how.Bodies, "bodies", false, "print only the bodies, as they are")

	cmd := &cobra.Command{
		Use:     "channel",
		Short:   "Look inside a stopped file channel, ours or Flume's",
		Example: "  flume-agent channel inspect -f flume.conf c1\n  flume-agent channel dump --checkpoint-dir checkpoint --data-dirs data --limit 10",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		stoppedChannelCommand(g, "inspect", "List the files and count the queued events", func(cmd *cobra.Command, c *file.Stopped) error {
			return inspect.Summarize(cmd.OutOrStdout(), c)
		}),
		stoppedChannelCommand(g, "verify", "Check every checksum; exit with 1 on damage", func(cmd *cobra.Command, c *file.Stopped) error {
			return inspect.Verify(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr(), c)
		}),
		dump,
	)
	return cmd
}

// channelChoice is the flags that say which channel is meant.
type channelChoice struct {
	files   []string
	agent   string
	folders wal.Folders
}

func stoppedChannelCommand(g *globals, name, short string, run func(*cobra.Command, *file.Stopped) error) *cobra.Command {
	var choice channelChoice
	cmd := &cobra.Command{
		Use:   name + " [CHANNEL]",
		Short: short,
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			folders, err := choice.resolve(cmd.Context(), g, append(args, "")[0])
			if err != nil {
				return err
			}
			c, err := file.Examine(cmd.Context(), folders, inspect.ScanProgress(cmd.ErrOrStderr()))
			if err != nil {
				return err
			}
			return errors.Join(run(cmd, c), c.Close())
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&choice.files, "conf-file", "f", nil, "the config `file` that has the channel")
	flags.StringVarP(&choice.agent, "name", "n", "", "the `agent`, if the file has several")
	flags.StringVar(&choice.folders.Checkpoint, "checkpoint-dir", "", "the channel's checkpoint `folder`, in place of a config")
	flags.StringSliceVar(&choice.folders.Data, "data-dirs", nil, "the channel's data `folders`, in place of a config")
	cmd.MarkFlagsOneRequired("conf-file", "data-dirs")
	cmd.MarkFlagsMutuallyExclusive("conf-file", "data-dirs")
	cmd.MarkFlagsRequiredTogether("checkpoint-dir", "data-dirs")
	return cmd
}

func (c channelChoice) resolve(ctx context.Context, g *globals, channel string) (wal.Folders, error) {
	if c.files == nil {
		return c.folders, nil
	}
	var layers provider.Layers
	for _, path := range c.files {
		layers = append(layers, provider.File(path))
	}
	documents, err := layers.Fetch(ctx)
	if err != nil {
		return wal.Folders{}, err
	}
	return inspect.Locate(documents, g.system(), c.agent, channel)
}
