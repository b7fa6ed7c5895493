//go:build interop

package syslog

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"flume-agent/test/interop/flume"
	"flume-agent/test/rig"
)

// exchange is a source's keys, with %d for its port, and messages that each make one event.
type exchange struct {
	name, network, keys string
	messages            []string
}

func exchanges() []exchange {
	// The faulty ones come first, since Flume's syslogtcp gives them the priority of the message before.
	messages := []string{
		"no priority\n",
		"<34>only a priority\n",
		"<13>2021-03-04T05:06:07Z app: without a host\n",
		"<34>" + time.Now().Add(-time.Hour).Format(time.Stamp) + " web2 cron[9]: ran\n",
		"<165>1 2021-03-04T05:06:07.008Z web1 shop 42 ID7 [a b=\"c\"] paid\n",
		"<191>1 2021-03-04T05:06:07-03:30 - no host\n",
	}
	// Flume's multiport source puts most timestamps without a year in the wrong one.
	dated := slices.Delete(slices.Clone(messages), 3, 4)
	const syslog, web = "host = 127.0.0.1\nclientIPHeader = ip\n", "type = http\nbind = 127.0.0.1\nport = %d\n"
	return []exchange{
		{"tcp", "tcp", syslog + "type = syslogtcp\nport = %d", messages},
		{"udp", "udp", syslog + "type = syslogudp\nport = %d\nkeepFields = priority timestamp", messages},
		{"multi", "tcp", syslog + "type = multiport_syslogtcp\nports = %d\nkeepFields = version hostname", dated},
		{"netcat", "tcp", "type = netcat\nbind = 127.0.0.1\nport = %d", []string{"one\r\n", "\n", " two \n"}},
		{"json", "http", web, []string{
			`[{"headers": {"a": "1", "n": 1.50, "t": true}, "body": "\"x\"\t\u0041", "other": [{}]}]`,
			`[/* lenient */ {'headers': {k = v; q => 'r'}, body: 12}]`,
		}},
		{"blob", "http", web + "handler = org.apache.flume.source.http.BLOBHandler\nhandler.mandatoryParameters = a", []string{"any bytes"}},
	}
}

func TestTheSameInputGivesFlumesEvents(t *testing.T) {
	all := exchanges() // One message has the time in it.
	ours := converse(t, all, func(conf string) *rig.Process { return rig.Start(t, t.TempDir(), conf) })
	theirs := converse(t, all, func(conf string) *rig.Process { return flume.Start(t, t.TempDir(), conf) })
	for name, want := range theirs {
		if got := ours[name]; !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", name, got, want)
		}
	}
}

// converse runs every exchange with one agent, and returns the events of each.
func converse(t *testing.T, all []exchange, start func(conf string) *rig.Process) map[string][]string {
	var conf strings.Builder
	var names []string
	ports, folders := map[string]int{}, map[string]string{}
	for _, e := range all {
		names, ports[e.name], folders[e.name] = append(names, e.name), rig.FreePort(t), t.TempDir()
		conf.WriteString(rig.Keys("a1.sources."+e.name, fmt.Sprintf(e.keys, ports[e.name])+"\nchannels = "+e.name))
		conf.WriteString(rig.Keys("a1.channels."+e.name, "type = memory"))
		conf.WriteString(rig.Keys("a1.sinks."+e.name, withHeaders(folders[e.name])+"\nchannel = "+e.name))
	}
	fmt.Fprintf(&conf, "a1.sources = %s\na1.channels = %[1]s\na1.sinks = %[1]s\n", strings.Join(names, " "))
	agent := start(conf.String())
	defer agent.Kill()
	for _, e := range all {
		agent.Await(e.name+" listening", func() bool { return rig.Listening(ports[e.name]) || listeningForDatagrams(ports[e.name]) })
		e.send(t, rig.Address(ports[e.name]))
	}
	events := map[string][]string{}
	for _, e := range all {
		events[e.name] = awaitEvents(agent, folders[e.name], len(e.messages))
	}
	return events
}

func (e exchange) send(t *testing.T, address string) {
	if e.network == "http" {
		for _, body := range e.messages {
			response, err := http.Post("http://"+address+"/?a=1&a=2&b=x+y", "application/json", strings.NewReader(body))
			rig.Must(t, err)
			rig.Must(t, response.Body.Close())
		}
		return
	}
	conn, err := net.Dial(e.network, address)
	rig.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	for _, message := range e.messages {
		_, err := io.WriteString(conn, message)
		rig.Must(t, err)
	}
}
