package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"flume-agent/cli/internal/advice"
	"flume-agent/internal/agent"
	"flume-agent/internal/config"
)

func newCheckCommand(g *globals) *cobra.Command {
	var conf confFlags
	var strict bool
	cmd := &cobra.Command{
		Use:   "check -f FILE [-n NAME]",
		Short: "Report every problem in a configuration, and start nothing",
		Long:  "Report every problem in a configuration, and start nothing. For each path from a source to a sink, say whether a crash can repeat events. Without -n, every agent in it is checked.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return check(cmd, g, &conf, strict) },
	}
	conf.register(cmd)
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	return cmd
}

func check(cmd *cobra.Command, g *globals, conf *confFlags, strict bool) error {
	log, err := g.openLog()
	if err != nil {
		return err
	}
	log.Close()
	documents, err := conf.fetch(cmd.Context(), g.system())
	if err != nil {
		return err
	}
	settings := g.javaSettings()
	settings.CheckOnly = true
	g.java.Configure(settings, zap.NewNop())
	defer g.java.Close(cmd.Context())
	names := config.Agents(documents)
	if conf.name != "" || names == nil {
		names = []string{conf.name}
	}
	for _, name := range names {
		a := agent.New(agent.Options{Name: name, System: g.system(), Types: g.types, Log: zap.NewNop(), Advise: advice.Give})
		plan, report := a.Plan(cmd.Context(), documents)
		for _, d := range report.Diagnostics() {
			fmt.Fprintln(cmd.OutOrStdout(), d)
		}
		if plan != nil {
			for _, path := range plan.Paths() {
				fmt.Fprintln(cmd.OutOrStdout(), path)
			}
		}
		verdict := "the agent would not start"
		if plan != nil {
			verdict = "agent " + name + " is ready to start"
		} else if len(names) > 1 {
			verdict = "agent " + name + " would not start"
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", report.Summary(), verdict)
		if plan == nil || strict && report.Count(config.Warning) > 0 {
			err = errReported
		}
	}
	return err
}
