package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/java/plugin/jvm"
	"flume-agent/internal/observe/logging"
)

var subcommands = []func(*globals) *cobra.Command{
	newAgentCommand, newAvroClientCommand, newChannelCommand, newCheckCommand, newComponentsCommand,
	newHealthCommand, newStatusCommand, newTapCommand, newTestCommand, newTraversalCommand, newVersionCommand,
}

// globals is what every command has: the component types, and the common flags.
type globals struct {
	types      []flume.Type
	defines    []string
	confFolder string
	logOptions logging.Options

	java                               *jvm.Host
	jvmOptions, classpath, pluginsPath []string
}

func newRootCommand(types []flume.Type, java *jvm.Host) *cobra.Command {
	g := &globals{types: types, java: java}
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
	flags.StringVarP(&g.confFolder, "conf", "c", "", "Flume's conf `folder`, for Hadoop's *-site.xml files and for Java plugins")
	flags.StringArrayVarP(&g.jvmOptions, "jvm-option", "X", nil, "an `option` for the JVM of Java plugins, as in -Xmx1g")
	flags.StringArrayVarP(&g.classpath, "classpath", "C", nil, "jars and folders of Java plugins, as a `list` with colons")
	flags.StringArrayVar(&g.pluginsPath, "plugins-path", nil, "plugins.d folders, as a `list` with colons (default $FLUME_HOME/plugins.d)")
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
		log.Warn("only Java plugins get the settings in these files: for the agent itself, pass JAVA_OPTS's -Dkey=value flags on the command line, "+
			"and set up the log with --log-level, --log-format and --log-file", zap.Strings("files", unread))
	}
	return log, nil
}
