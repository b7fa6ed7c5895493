package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"flume-agent/cli/internal/advice"
	"flume-agent/internal/agent"
	"flume-agent/internal/agent/service"
	"flume-agent/internal/components/sink/hdfs"
	"flume-agent/internal/config/provider"
)

type agentFlags struct {
	confFlags
	drainTimeout     time.Duration
	pollSeconds      uint
	backupFolder     string
	noReload, dryRun bool
}

func newAgentCommand(g *globals) *cobra.Command {
	var f agentFlags
	cmd := &cobra.Command{
		Use:     "agent -f FILE [-n NAME]",
		Short:   "Run an agent",
		Example: "  flume-agent agent -n a1 -f flume.conf -Dflume.monitoring.type=http",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.dryRun {
				return check(cmd, g, &f.confFlags, false)
			}
			return runAgent(cmd.Context(), g, &f)
		},
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.DurationVar(&f.drainTimeout, "drain-timeout", 20*time.Second, "how long a stop or reload waits for events to be delivered")
	flags.UintVarP(&f.pollSeconds, "poll-interval", "i", 0, "`seconds` between looks at the configuration (default 30; 300 over HTTP)")
	flags.BoolVar(&f.noReload, "no-reload-conf", false, "reload only on SIGHUP")
	flags.StringVarP(&f.backupFolder, "backup-directory", "b", "", "keep the last configuration that ran in this `folder`, to start from when it cannot be loaded")
	flags.BoolVarP(&f.dryRun, "dryrun", "d", false, "check the configuration, and start nothing")
	return cmd
}

func runAgent(ctx context.Context, g *globals, f *agentFlags) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	// A second Ctrl-C cuts the drain short. A second SIGTERM does not, since stop scripts repeat it.
	context.AfterFunc(ctx, func() { signal.Reset(syscall.SIGINT) })
	// A log reader that goes away must not end the agent.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	if f.backupFolder != "" && f.name == "" {
		return errors.New("-b needs -n, since the backup is named after the agent")
	}
	log, err := g.openLog()
	if err != nil {
		return err
	}
	defer log.Close()
	f.access.Log = log.Logger
	layers, err := f.layers(g.system())
	if err != nil {
		return err
	}
	g.java.Configure(g.javaSettings(), log.Logger)
	err = service.Run(ctx, service.Options{
		Agent: agent.Options{
			Name: f.name, System: g.system(), Types: g.types, Log: log.Logger, DrainTimeout: f.drainTimeout,
			Advise: advice.Give, Sweep: new(hdfs.Sweeper).Run,
		},
		Log: log, Version: version, Java: g.java, Layers: layers, Backup: provider.Backup{Folder: f.backupFolder, Agent: f.name},
		Watch: !f.noReload, PollInterval: time.Duration(f.pollSeconds) * time.Second,
	})
	if err == nil {
		return nil
	}
	log.Error("the agent cannot run", zap.Error(err))
	if g.logOptions.File == "" {
		return errReported
	}
	return err
}
