package cli

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"flume-agent/cli/internal/inspect"
	"flume-agent/internal/observe/control"
	"flume-agent/internal/observe/overview"
)

// The exit statuses are those of Nagios plugins, which most monitoring tools understand.
const statusWarning, statusCritical, statusUnknown = 1, 2, 3

// statusSource is the flags that say which agent to ask.
type statusSource struct {
	name, socket, url string
	files             []string
}

func newStatusCommand(g *globals) *cobra.Command {
	var from statusSource
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Print what is stuck in a running agent, since when, and what it costs",
		Long: "Print the status page's verdict, problems and components. Run it as the agent's user, or give --url.\n" +
			"It exits with 0 if all is well, 1 for a warning, 2 if events are stuck or being lost, and 3 if it gets no report.",
		Args: func(cmd *cobra.Command, args []string) error {
			return withStatus(statusUnknown, cobra.NoArgs(cmd, args))
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := from.fetch(cmd.Context(), g)
			if err == nil && asJSON {
				err = json.NewEncoder(cmd.OutOrStdout()).Encode(report)
			} else if err == nil {
				err = report.Print(cmd.OutOrStdout())
			}
			switch {
			case err != nil:
				return withStatus(statusUnknown, err)
			case report.Level == overview.Critical:
				return withStatus(statusCritical, errReported)
			case report.Level == overview.Warning:
				return withStatus(statusWarning, errReported)
			default:
				return nil
			}
		},
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return withStatus(statusUnknown, err) })
	cmd.Flags().StringVarP(&from.name, "name", "n", "", "the agent's `name`, if several run")
	cmd.Flags().StringArrayVarP(&from.files, "conf-file", "f", nil, "the config `file` that the agent was started with, if several run")
	cmd.Flags().StringVar(&from.socket, "socket", "", "the `path` of the agent's socket")
	cmd.Flags().StringVar(&from.url, "url", "", "the `address` of an agent's status page, in place of its socket")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	return cmd
}

func (s statusSource) fetch(ctx context.Context, g *globals) (report overview.Report, err error) {
	if s.url != "" {
		page := strings.TrimSuffix(strings.TrimSuffix(s.url, "/"), "/status")
		return overview.Fetch(ctx, http.DefaultClient, page+"/status")
	}
	if s.files != nil {
		s.socket, err = inspect.Choice{Files: s.files, Agent: s.name, Socket: s.socket, System: g.system()}.FindSocket(ctx)
	} else if s.socket == "" {
		s.socket, err = control.Find(g.system(), s.name)
	}
	if err != nil {
		return report, err
	}
	return overview.Fetch(ctx, control.Client(s.socket), "http://agent/status")
}
