package main

import (
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"flume-agent/internal/agent"
	"flume-agent/internal/components/catalog"
	"flume-agent/internal/config/provider"
)

func newAgentCommand(g *globals) *cobra.Command {
	var name string
	var files []string
	var drain time.Duration
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Run an agent",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, syscall.SIGINT)
			defer stop()
			log, err := g.openLog()
			if err != nil {
				return err
			}
			var layers provider.Layers
			for _, f := range files {
				layers = append(layers, provider.File(f))
			}
			documents, err := layers.Fetch(ctx)
			if err != nil {
				return err
			}
			a := agent.New(agent.Options{Name: name, System: g.system(), Catalog: catalog.All(), Log: log.Logger, DrainTimeout: drain})
			plan, report := a.Plan(ctx, documents)
			for _, d := range report.Diagnostics() {
				log.Info(d.String())
			}
			if plan == nil {
				return report.Err()
			}
			if err := a.Apply(plan); err != nil {
				return err
			}
			log.Info("agent started")
			<-ctx.Done()
			a.Stop()
			return nil
		},
	}
	cmd.Flags().StringVarP(&name, "name", "n", "", "")
	cmd.Flags().StringArrayVarP(&files, "conf-file", "f", nil, "")
	cmd.Flags().DurationVar(&drain, "drain-timeout", 20*time.Second, "")
	cmd.Flags().Bool("no-reload-conf", false, "")
	cmd.Flags().IntP("poll-interval", "i", 0, "")
	return cmd
}
