package cli

import (
	"net/http"
	"strings"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/java/javatime"
	"flume-agent/internal/java/plugin/jvm"
	"flume-agent/internal/net/httpclient"
)

// applyJVMSettings sets what a JVM has one of for the whole process, so that libraries and
// another module's types get it too. The check of a config reports any problem with it.
func applyJVMSettings(system flume.System) {
	time.Local, _ = javatime.HostZoneSettings(system["user.timezone"]).Zone()
	if transport, ok := http.DefaultTransport.(*http.Transport); ok {
		transport.Proxy = httpclient.Proxies(system).For
	}
}

// javaSettings is what the flags say of the JVM that plugins run in.
func (g *globals) javaSettings() jvm.Settings {
	settings := jvm.Settings{Classpath: g.classpath, PluginsPath: g.pluginsPath, ConfFolder: g.confFolder, System: g.system()}
	for _, option := range g.jvmOptions {
		if !isJavaAgentOption(option) {
			option = "X" + option
		}
		settings.Options = append(settings.Options, "-"+option)
	}
	for _, define := range g.defines {
		settings.Options = append(settings.Options, "-D"+define)
	}
	return settings
}

// isJavaAgentOption reports whether an option, without its dash, is one that flume-ng passes to Java besides -D and -X.
func isJavaAgentOption(option string) bool {
	return strings.HasPrefix(option, "agentlib") || strings.HasPrefix(option, "agentpath") || strings.HasPrefix(option, "javaagent")
}
