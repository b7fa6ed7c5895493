package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"flume-agent/cli/internal/inspect"
	"flume-agent/internal/agent"
	"flume-agent/internal/observe/mend"
	"flume-agent/internal/store/statefile"
)

// replayIncomplete is the exit status of a replay that began, and left events that it should have moved.
const replayIncomplete = 2

func newReplayCommand(g *globals) *cobra.Command {
	var choice inspect.Choice
	var order mend.Order
	cmd := &cobra.Command{
		Use:   "replay CHANNEL --to CHANNEL -f FILE",
		Short: "Move the queued events to another channel, without their dead-letter headers",
		Long: "Move the events that a channel holds now to another channel of the same agent, running or stopped, and take\n" +
			"their dead-letter headers off. It exits with 0 when it is done, 1 if it could not begin, and 2 if it ended early.",
		Example: `  flume-agent channel replay rejected --to c1 -f flume.conf --filter 'headers["flume.deadLetter.sink"] == "k1"'`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			order.From, choice.Channel, choice.System = args[0], args[0], g.system()
			// Either may be a script's variable that is unset, and would then mean all events.
			if flags := cmd.Flags(); flags.Changed("limit") && order.Limit < 1 || flags.Changed("filter") && order.Filter == "" {
				return errors.New("--limit must be 1 or more, and --filter cannot be empty")
			}
			return replay(cmd, g, choice, order)
		},
	}
	cmd.MarkFlagsOneRequired(addAgentChoice(cmd, &choice, true)...)
	flags := cmd.Flags()
	flags.StringVar(&order.To, "to", "", "the `channel` that gets the events")
	flags.StringVar(&order.Filter, "filter", "", "move only the events that meet this `condition` on body and headers")
	flags.IntVar(&order.Limit, "limit", 0, "move no more than this many `events`")
	flags.DurationVar(&order.Wait, "wait", 30*time.Second, "give up when a running agent's target has had no room for this long")
	_ = cmd.MarkFlagRequired("to") // The flag exists.
	return cmd
}

func replay(cmd *cobra.Command, g *globals, choice inspect.Choice, order mend.Order) error {
	described, err := choice.Describe(cmd.Context())
	if err != nil {
		return err
	}
	live, err := described.ToChange(cmd.Context())
	if err != nil {
		return err
	}
	run := stoppedReplayer(g, described)
	if live != nil {
		run = live.Replay
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the command at once.
	last, err := mend.Follow(ctx, run, order, func(p mend.Progress) { showProgress(cmd.ErrOrStderr(), order, p) })
	if err != nil {
		return err
	}
	showOutcome(cmd.OutOrStdout(), order, last)
	if last.Incomplete != "" {
		return withStatus(replayIncomplete, errors.New("the replay is not complete: "+last.Incomplete))
	}
	return nil
}

func stoppedReplayer(g *globals, d inspect.Described) mend.Replayer {
	return func(ctx context.Context, order mend.Order, report func(mend.Progress)) (p mend.Progress, err error) {
		if d.NoFolders != nil {
			return p, d.NoFolders
		}
		choice := d.Choice
		choice.Channel = order.To
		target, err := choice.Describe(ctx)
		if err := cmp.Or(err, d.CheckFolders(), target.CheckFolders()); err != nil {
			return p, err
		}
		if err := inspect.BecomeOwner(d.Folders); err != nil {
			return p, err
		}
		log, err := g.openLog()
		if err != nil {
			return p, err
		}
		defer log.Close()
		stopped := agent.New(agent.Options{Name: d.Agent, System: d.System, Types: g.types, Log: log.WithOptions(zap.IncreaseLevel(max(log.Level(), zap.WarnLevel)))})
		p, err = stopped.ReplayStopped(ctx, d.Documents, order, report)
		if errors.Is(err, statefile.ErrLocked) && !d.SharesFolder(target) {
			err = fmt.Errorf("the folders of %s or %s are %w, or by another channel command; if the agent runs, %s, or stop it if it is of an earlier release",
				order.From, order.To, statefile.ErrLocked, inspect.ReachHint)
		}
		return p, err
	}
}

func showProgress(out io.Writer, order mend.Order, p mend.Progress) {
	looked := p.Moved + p.Unmatched + p.Taken + p.Unreadable
	line := fmt.Sprintf("moved %d events, and read %d%% of %d", p.Moved, min(100*looked/max(p.Queued, 1), 100), p.Queued)
	if p.Waiting {
		line += "; waiting for room in " + order.To
	}
	fmt.Fprintln(out, line)
}

func showOutcome(out io.Writer, order mend.Order, p mend.Progress) {
	fmt.Fprintf(out, "moved %d events from %s to %s\n", p.Moved, order.From, order.To)
	if p.Unsafe > 0 && p.Incomplete == "" {
		fmt.Fprintf(out, "%s keeps %d of them until they are delivered, since %s is a memory channel\n", order.From, p.Unsafe, order.To)
	}
	if p.Unmatched > 0 {
		fmt.Fprintf(out, "left %d events that do not meet the filter\n", p.Unmatched)
	}
	if p.FilterFailed > 0 {
		fmt.Fprintf(out, "the filter failed on %d of those: %s\n", p.FilterFailed, p.FilterError)
	}
	if p.Taken > 0 {
		fmt.Fprintf(out, "left %d events that a sink, a source or an earlier replay had in hand\n", p.Taken)
	}
}
