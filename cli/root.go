package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/observe/logging"
)

var subcommands = []func(*globals) *cobra.Command{
	newAgentCommand, newAvroClientCommand, newChannelCommand, newCheckCommand, newComponentsCommand,
	newHealthCommand, newTapCommand, newTraversalCommand, newVersionCommand,
}

// globals is what every command has: the component types, and the common flags.
type globals struct {
	types      []flume.Type
	defines    []string
	confFolder string
	logOptions logging.Options
}

func newRootCommand(types []flume.Type) *cobra.Command {
	g := &globals{types: types}
	root := &cobra.Command{
		Use:               "flume-agent",
		Short:             "Runs Apache Flume configurations, with flume-ng's command line",
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{HiddenDefaultCmd: true},
		PersistentPreRun:  func(*cobra.Command, []string) { applyJVMSettings(g.system()) },
	}
	flags := root.PersistentFlags()
	flags.StringArrayVarP(&g.defines, "define", "D", nil, "set a system property, as -D`key=value`")
	flags.StringVar(&g.logOptions.Level, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&g.logOptions.Format, "log-format", "console", "console or json")
	flags.StringVar(&g.logOptions.File, "log-file", "", "append the log to this `file`, in place of standard error")
	flags.StringVarP(&g.confFolder, "conf", "c", "", "Flume's conf `folder`; only Hadoop's *-site.xml files in it are read")
	flags.StringArrayP("jvm-option", "X", nil, "no effect")
	flags.StringArrayP("classpath", "C", nil, "no effect")
	flags.StringArray("plugins-path", nil, "no effect")
	for _, name := range []string{"jvm-option", "classpath", "plugins-path"} {
		flags.Lookup(name).Hidden = true
	}
	for _, subcommand := range subcommands {
		root.AddCommand(subcommand(g))
	}
	return root
}

// system returns the -D properties.
func (g *globals) system() flume.System {
	system := flume.System{}
	if g.confFolder != "" {
		// Flume has this folder on its classpath, where Hadoop finds its own settings.
		system["flume.conf.dir"] = g.confFolder
	}
	for _, define := range g.defines {
		key, value, _ := strings.Cut(define, "=")
		system[key] = value
	}
	return system
}

// openLog opens the log that the flags ask for.
func (g *globals) openLog() (*logging.Log, error) {
	log, err := logging.New(g.logOptions, os.Stderr)
	if err != nil || g.confFolder == "" {
		return log, err
	}
	var unread []string
	for _, name := range []string{"flume-env.sh", "log4j.properties", "log4j.xml", "log4j2.properties", "log4j2.xml"} {
		if _, err := os.Stat(filepath.Join(g.confFolder, name)); err == nil {
			unread = append(unread, filepath.Join(g.confFolder, name))
		}
	}
	if unread != nil {
		log.Warn("these files are not read: pass JAVA_OPTS's -Dkey=value flags on the command line, "+
			"and set up the log with --log-level, --log-format and --log-file", zap.Strings("files", unread))
	}
	return log, nil
}
