package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"flume-agent/test/rig"
)

func TestTheDefaultZoneAppliesWhereverTimeIsLocal(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ tz, property string }{
		"property": {"America/New_York", "Asia/Shanghai"}, "POSIX": {"CST-8", ""}, "offset": {"GMT+8", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home, port := t.TempDir(), rig.FreePort(t)
			writeFile(t, rig.ConfPath(home), rig.Flow(fmt.Sprintf("type = syslogtcp\nhost = 127.0.0.1\nport = %d", port), "type = memory",
				"type = hdfs\nhdfs.fileType = DataStream\nhdfs.path = file://"+home+"/lake/${date:Z}/%t/%Y-%m-%d_%H"))
			cmd := rig.Command(t, home, "agent", "-f", rig.ConfPath(home), "-Duser.timezone="+c.property)
			cmd.Env = append(cmd.Env, "TZ="+c.tz)
			agent := rig.Spawn(t, cmd)
			agent.AwaitPort(port)
			conn, err := net.Dial("tcp", rig.Address(port))
			rig.Must(t, err)
			defer conn.Close()
			_, err = io.WriteString(conn, "<13>1 2024-03-01T01:00:00 web1 hi\n")
			rig.Must(t, err)
			agent.Await("the file", func() bool { return rig.Written(filepath.Join(home, "lake")) == "hi\n" })
			wantText(t, rig.Files(filepath.Join(home, "lake"))[0], "/+0800/1709226000000/2024-03-01_01/")
			wantText(t, agent.Log(), "+0800 INFO")
		})
	}
}

func TestEveryHTTPClientGoesThroughTheProxy(t *testing.T) {
	t.Parallel()
	// Nothing listens at the origin, and the proxy answers for it.
	home, origin := t.TempDir(), rig.Address(rig.FreePort(t))
	conf := []string{"a1.sources = r1\na1.channels = c1 c2 c3 c4 c5\na1.sinks = k1 k2 k3 k4 k5\n" + rig.Keys("a1.sources.r1",
		"type = seq\ntotalEvents = 1\nchannels = c1 c2 c3 c4 c5\ninterceptors = i\ninterceptors.i.type = static\ninterceptors.i.key = url\ninterceptors.i.value = http://doc/")}
	for i, sink := range []string{
		"type = http\nendpoint = http://" + origin + "/events",
		"type = http\nendpoint = https://" + origin + "/events",
		"type = elasticsearch\nindex = logs\nendpoint = http://" + origin,
		"type = xmlfeed\ndatasource = docs\nendpoint = http://" + origin,
		rig.FileRoll(t.TempDir()) + "\nsink.serializer = avro_datum\nsink.serializer.schemaURL = http://" + origin + "/schema",
	} {
		conf = append(conf, fmt.Sprintf("a1.channels.c%d.type = memory", i+1), rig.Keys(fmt.Sprint("a1.sinks.k", i+1), fmt.Sprintf("%s\nchannel = c%d", sink, i+1)))
	}
	var seen sync.Map
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen.Store(r.Method+" "+r.RequestURI, true)
		if r.URL.Path == "/conf" {
			_, _ = io.WriteString(w, strings.Join(conf, "\n"))
		} else {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer proxy.Close()
	_, port, _ := net.SplitHostPort(proxy.Listener.Addr().String())
	args := strings.Fields(fmt.Sprintf("agent --drain-timeout 0s -u http://%s/conf -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%s -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%[2]s", origin, port))

	output, _ := rig.Run(t, home, args...)
	wantText(t, output, "dial tcp "+origin) // Loopback is exempt unless nonProxyHosts is set to nothing.

	agent := rig.Spawn(t, rig.Command(t, home, append(args, "-Dhttp.nonProxyHosts=")...))
	for _, request := range []string{"GET http://%s/conf", "POST http://%s/events", "CONNECT %s", "POST http://%s/_bulk", "POST http://%s/xmlfeed", "GET http://%s/schema"} {
		agent.Await(request, func() bool {
			_, ok := seen.Load(fmt.Sprintf(request, origin))
			return ok
		})
	}
}
