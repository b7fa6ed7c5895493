package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"flume-agent/cli/internal/trial"
	"flume-agent/internal/agent"
	"flume-agent/internal/config"
)

// jvmStopTime is how long a test waits for Java plugins to close.
const jvmStopTime = 3 * time.Second

type testFlags struct {
	confFlags
	source string
	job    trial.Job
}

func newTestCommand(g *globals) *cobra.Command {
	var f testFlags
	cmd := &cobra.Command{
		Use:   "test -f FILE [--source NAME] [SAMPLE]",
		Short: "Show what a source's interceptors and selector do with sample input",
		Long: "Reads a sample from a file or from standard input, frames it as the source would, and passes each event through\n" +
			"the source's interceptors and selector. It prints a line of JSON for each. It opens no port and writes no state.",
		Example: "  flume-agent test -f flume.conf --source r1 sample.log >expected.jsonl\n" +
			"  flume-agent test -f flume.conf --source r1 sample.log --expect expected.jsonl",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 && args[0] != "-" {
				f.job.Sample = args[0]
			}
			if cmd.Flags().Changed("expect") && f.job.Expect == "" {
				return errors.New("--expect needs the name of a file")
			}
			if !cmd.Flags().Changed("log-level") {
				g.logOptions.Level = "warn"
			}
			return runTest(cmd, g, &f)
		},
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.source, "source", "", "the source's `name`; not needed if the agent has only one")
	flags.StringVar(&f.job.Expect, "expect", "", "compare the results with this `file`, print the differences, and fail if there are any")
	flags.StringVar(&f.job.As, "as", "", "the `path` that the sample would have, for TAILDIR and spooldir")
	flags.StringArrayVar(&f.job.Headers, "header", nil, "give every event this header, as `key=value`; may be repeated")
	flags.BoolVar(&f.job.Events, "events", false, "the sample has whole events, as lines of JSON with headers and body")
	flags.DurationVar(&f.job.Timeout, "timeout", 30*time.Second, "how long to wait for a Java plugin to deal with one event")
	cmd.MarkFlagsMutuallyExclusive("events", "as")
	return cmd
}

func runTest(cmd *cobra.Command, g *globals, f *testFlags) error {
	// A reader that has had enough gives an error in place of the signal, so that plugins are closed.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	log, err := g.openLog()
	if err != nil {
		return err
	}
	defer log.Close()
	documents, err := f.fetch(cmd.Context(), g.system())
	if err != nil {
		return err
	}
	if agents := config.AgentsWithSource(documents, f.source); f.name == "" && len(agents) == 1 {
		f.name = agents[0]
	}
	settings := g.javaSettings()
	// The JVM would otherwise keep a file of counters in /tmp.
	settings.CheckOnly, settings.Options = true, slices.Insert(settings.Options, 0, "-XX:-UsePerfData")
	g.java.Configure(settings, log.Logger)
	defer func() {
		ctx, cancel := context.WithTimeout(cmd.Context(), jvmStopTime)
		defer cancel()
		g.java.Close(ctx)
	}()

	a := agent.New(agent.Options{Name: f.name, System: g.system(), Types: g.types, Log: log.Logger})
	rehearsal, report := a.PlanRehearsal(cmd.Context(), documents, f.source)
	for _, d := range report.Diagnostics() {
		if d.Severity != config.Note {
			fmt.Fprintln(cmd.ErrOrStderr(), d)
		}
	}
	if rehearsal == nil {
		return errReported
	}
	log.Hide(rehearsal.Secrets)
	f.job.Stdin, f.job.Stdout, f.job.Log = os.Stdin, cmd.OutOrStdout(), log.Logger
	switch err := f.job.Run(cmd.Context(), rehearsal); {
	case err == nil, errors.Is(err, syscall.EPIPE) && f.job.Expect == "":
		return nil
	case errors.Is(err, trial.ErrDiffers):
		return errReported
	default:
		return rehearsal.Secrets.RedactError(err)
	}
}
