package cli

import (
	"github.com/spf13/cobra"

	"flume-agent/internal/observe/control"
)

func newTapCommand(g *globals) *cobra.Command {
	var tap control.Tap
	var name string
	cmd := &cobra.Command{
		Use:   "tap COMPONENT",
		Short: "Print a sample of the live events at a source or sink",
		Long: "Print a sample of the live events at a source, after its interceptors, or at a sink, once delivered.\n" +
			"Run it as the agent's user. Write SINK.name for a sink that shares its name with a source.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			tap.Component = args[0]
			if tap.Socket == "" {
				tap.Socket, err = control.Find(g.system(), name)
				if err != nil {
					return err
				}
			}
			return tap.Print(cmd.Context(), cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVarP(&name, "name", "n", "", "the agent's `name`, if several run")
	cmd.Flags().StringVar(&tap.Socket, "socket", "", "the `path` of the agent's socket")
	cmd.Flags().IntVar(&tap.Rate, "rate", 10, "the most events a second")
	cmd.Flags().IntVar(&tap.Count, "count", 0, "stop after this many events")
	return cmd
}
