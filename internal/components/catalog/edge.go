package catalog

import (
	httpsink "flume-agent/internal/components/sink/http"
	"flume-agent/internal/components/source/exec"
	httpsource "flume-agent/internal/components/source/http"
	"flume-agent/internal/components/source/netcat"
	"flume-agent/internal/components/source/syslog"
)

func init() {
	table.Sources = append(table.Sources, netcat.Spec, netcat.UDPSpec, exec.Spec, httpsource.Spec,
		syslog.TCPSpec, syslog.MultiportSpec, syslog.UDPSpec)
	table.Sinks = append(table.Sinks, httpsink.Spec)
}
