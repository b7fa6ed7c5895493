package cli

import (
	"net/http"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/java/javatime"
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
