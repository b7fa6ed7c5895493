package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"flume-agent/cli/internal/inspect"
	"flume-agent/internal/components/channel/file"
	"flume-agent/internal/store/statefile"
)

func newChannelCommand(g *globals) *cobra.Command {
	summarize := reading{
		stopped: func(cmd *cobra.Command, c *file.Stopped) error { return inspect.Summarize(cmd.OutOrStdout(), c) },
		live:    func(cmd *cobra.Command, c *inspect.Live) error { return c.Summarize(cmd.Context(), cmd.OutOrStdout()) },
	}.command(g, "inspect", "List the files and count the queued events")

	verify := reading{stopped: func(cmd *cobra.Command, c *file.Stopped) error {
		return inspect.Verify(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr(), c)
	}}.command(g, "verify", "Check every checksum of a stopped file channel; exit with 1 on damage")

	var how inspect.Dumping
	dump := reading{
		stopped: func(cmd *cobra.Command, c *file.Stopped) error {
			return inspect.Dump(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr(), c, how)
		},
		live: func(cmd *cobra.Command, c *inspect.Live) error {
			return c.Dump(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr(), how)
		},
	}.command(g, "dump", "Print the queued events, as a line of JSON each")
	dump.Flags().IntVar(&how.Limit, "limit", 0, "stop after this many `events`")
	dump.Flags().BoolVar(&how.Bodies, "bodies", false, "print only the bodies, as they are")

	cmd := &cobra.Command{
		Use:   "channel",
		Short: "Look inside a channel, or replay its events",
		Example: "  flume-agent channel inspect c1 -f flume.conf\n  flume-agent channel replay rejected --to c1 -f flume.conf\n" +
			"  flume-agent channel dump --checkpoint-dir checkpoint --data-dirs data --limit 10",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(summarize, verify, dump, newReplayCommand(g))
	return cmd
}

// reading is what a command does with a stopped file channel, ours or Flume's, and with a live channel unless that is nil.
type reading struct {
	stopped func(*cobra.Command, *file.Stopped) error
	live    func(*cobra.Command, *inspect.Live) error
}

func (r reading) command(g *globals, name, short string) *cobra.Command {
	var choice inspect.Choice
	cmd := &cobra.Command{
		Use:   name + " [CHANNEL]",
		Short: short,
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			choice.Channel, choice.System = append(args, "")[0], g.system()
			return r.run(cmd, choice)
		},
	}
	ways := addAgentChoice(cmd, &choice, r.live != nil)
	cmd.Flags().StringVar(&choice.Folders.Checkpoint, "checkpoint-dir", "", "the channel's checkpoint `folder`, in place of a config")
	cmd.Flags().StringSliceVar(&choice.Folders.Data, "data-dirs", nil, "the channel's data `folders`, in place of a config")
	cmd.MarkFlagsOneRequired(append(ways, "data-dirs")...)
	for _, way := range ways {
		cmd.MarkFlagsMutuallyExclusive(way, "data-dirs")
	}
	cmd.MarkFlagsRequiredTogether("checkpoint-dir", "data-dirs")
	return cmd
}

// addAgentChoice adds the flags that say which agent is meant, and returns those that are enough alone.
func addAgentChoice(cmd *cobra.Command, choice *inspect.Choice, live bool) (ways []string) {
	cmd.Flags().StringArrayVarP(&choice.Files, "conf-file", "f", nil, "the config `file` that has the channel; repeat it as the agent does")
	cmd.Flags().StringVarP(&choice.Agent, "name", "n", "", "the `agent`, if the file has several")
	if !live {
		return []string{"conf-file"}
	}
	cmd.Flags().StringVar(&choice.Socket, "socket", "", "the `path` of a running agent's socket")
	return []string{"conf-file", "socket"}
}

func (r reading) run(cmd *cobra.Command, choice inspect.Choice) error {
	described, err := choice.Describe(cmd.Context())
	if err != nil {
		return err
	}
	if r.live != nil {
		if live, err := described.ToRead(cmd.Context()); err != nil {
			return err
		} else if live != nil {
			return r.live(cmd, live)
		}
	}
	if described.NoFolders != nil {
		return described.NoFolders
	}
	c, err := file.Examine(cmd.Context(), described.Folders, inspect.ScanProgress(cmd.ErrOrStderr()))
	if errors.Is(err, statefile.ErrLocked) && r.live != nil {
		return fmt.Errorf("%w, or %s", err, inspect.ReachHint)
	} else if err != nil {
		return err
	}
	return errors.Join(r.stopped(cmd, c), c.Close())
}
