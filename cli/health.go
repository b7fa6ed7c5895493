package cli

import (
	"github.com/spf13/cobra"

	"flume-agent/internal/observe/monitor"
)

func newHealthCommand(*globals) *cobra.Command {
	var url string
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Exit with 0 if a running agent is healthy, for a container that has no curl",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return monitor.Ask(cmd.Context(), url) },
	}
	cmd.Flags().StringVar(&url, "url", "http://127.0.0.1:"+monitor.DefaultPort+"/healthz", "the route to ask")
	return cmd
}
