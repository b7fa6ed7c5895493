package cli

import (
	"github.com/spf13/cobra"

	"flume-agent/cli/internal/avroclient"
)

func newAvroClientCommand(g *globals) *cobra.Command {
	var job avroclient.Job
	cmd := &cobra.Command{
		Use:   "avro-client",
		Short: "Send lines of text to an avro source",
		Long: "Sends each line of standard input, of a file or of a folder's files as one event.\n" +
			"It exits with 0 only if every line was accepted.",
		Example: "  flume-agent avro-client -H localhost -p 4141 -F app.log",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			log, err := g.openLog()
			if err != nil {
				return err
			}
			defer log.Close()
			job.Stdin, job.System, job.Log = cmd.InOrStdin(), g.system(), log.Logger
			return job.Run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&job.Host, "host", "H", "", "the `host` of the avro source")
	flags.Uint16VarP(&job.Port, "port", "p", 0, "its `port`")
	flags.StringVarP(&job.PropertiesFile, "rpcProps", "P", "", "a `file` with the keys of an avro sink, without their prefix, in place of --host and --port")
	flags.StringVarP(&job.File, "filename", "F", "", "the `file` to send, in place of standard input")
	flags.StringVar(&job.Dir, "dirname", "", "send the files of this `folder`, oldest first, adding .COMPLETED to each name")
	flags.StringVarP(&job.HeaderFile, "headerFile", "R", "", "a properties `file` with the headers for every event")
	cmd.MarkFlagsMutuallyExclusive("filename", "dirname")
	return cmd
}
