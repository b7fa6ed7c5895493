package advice

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/config"
	"flume-agent/internal/java/javatime"
	"flume-agent/internal/net/httpclient"
)

// ignoredProperty is system properties that change what Flume or its libraries do.
type ignoredProperty struct {
	// names is patterns, with spaces between them.
	names string
	// harmless is patterns of the values, in lower case, that ask for what the agent does anyway.
	harmless string
	instead  string
}

var ignoredProperties = []ignoredProperty{
	{"flume.root.logger", "info,console", logFlags},
	{"flume.log.dir flume.log.file log4j.configuration* log4j2.configurationFile", "", logFlags},
	{"org.apache.flume.log.rawdata", "false", "the tap command shows events"},
	{"org.apache.flume.log.printconfig", "false", "the config is never logged"},
	{"flume.monitoring.type", "http *.httpmetricsserver", metricsOverHTTP},
	{"com.sun.management.jmxremote com.sun.management.jmxremote.port", "false", metricsOverHTTP},
	{"lookups", "", "a value can refer to env:, sys:, date: and other keys"},
	{"propertiesImplementation", "org.apache.flume.node.envvarresolverproperties", "only EnvVarResolverProperties is known"},
	{"file.encoding", "utf-8 utf8", "text is UTF-8, unless a component's own key names a charset"},
	{"user.language", "en", "the names of months and days are English"},
	{"socksProxyHost", "", "connections are direct, or for HTTP through -Dhttp.proxyHost and -Dhttps.proxyHost"},
	{"java.net.useSystemProxies", "false", "name the proxy with -Dhttp.proxyHost and -Dhttps.proxyHost"},
	{"https.nonProxyHosts", "", "so does Java, where -Dhttp.nonProxyHosts covers https too"},
	{"sun.net.client.default*Timeout", "", "set the component's own timeouts"},
	{"java.net.preferIPv4Stack java.net.preferIPv6Addresses", "false", "both IPv4 and IPv6 are used; give an address to choose one"},
	{"jdk.net.hosts.file", "", "names are looked up as the system does it"},
	{"https.protocols https.cipherSuites jdk.tls.*.protocols jdk.tls.*.cipherSuites jdk.tls.namedGroups java.security.properties", "",
		"TLS is 1.2 or 1.3, and a component's own keys can narrow that"},
	{"com.sun.net.ssl.checkRevocation", "false", "certificates are not checked for revocation"},
	{"javax.net.debug sun.security.krb5.debug", "false", "an error in the log gives its cause"},
	{"java.security.krb5.realm java.security.krb5.kdc", "", "put it in the file that -Djava.security.krb5.conf names"},
	{"zookeeper.client.secure zookeeper.sasl.client zookeeper.sasl.clientconfig zookeeper.ssl.*", "false", "ZooKeeper is reached without TLS or SASL"},
	{"HADOOP_PROXY_USER", "", "set hdfs.proxyUser"},
}

const (
	logFlags        = "set up the log with --log-level, --log-format and --log-file"
	metricsOverHTTP = "metrics are served with -Dflume.monitoring.type=http"
)

// checkProperties leaves values out of its warnings, since they may be secrets.
func checkProperties(system flume.System, report *config.Report) {
	for _, name := range slices.Sorted(maps.Keys(system)) {
		for _, ignored := range ignoredProperties {
			if matches(ignored.names, name) && !matches(ignored.harmless, strings.ToLower(system[name])) {
				warnOfSetting(report, "-D"+name, "the built-in components ignore it; "+ignored.instead)
			}
		}
	}
	for _, problem := range httpclient.Proxies(system).Problems() {
		warnOfSetting(report, "-D"+problem.Key, problem.Err.Error())
	}
}

func matches(patterns, text string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
		matched, _ := path.Match(pattern, text) // It fails only on a malformed pattern.
		return matched
	})
}

func checkZone(system flume.System, report *config.Report) {
	zone, problems := javatime.HostZoneSettings(system["user.timezone"]).Zone()
	for _, problem := range problems {
		warnOfSetting(report, problem.Setting, fmt.Sprintf("%v; local time is now UTC%s", problem.Err, time.Now().In(zone).Format("-07:00")))
	}
}

func warnOfSetting(report *config.Report, setting, message string) {
	origin := config.Origin{File: "environment"}
	if strings.HasPrefix(setting, "-D") {
		origin.File = "command line"
	}
	report.Add(config.Diagnostic{Severity: config.Warning, Origin: origin, Key: setting, Message: message})
}
