package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"flume-agent/internal/format/compress"
	"flume-agent/test/rig"
)

// A running agent puts the sample into a file channel, whose dump must have the same events.
func TestTryAgreesWithARunningAgent(t *testing.T) {
	t.Parallel()
	const (
		tail   = "type = TAILDIR\nfilegroups = g\nfilegroups.g = in/.*\nheaders.g.app = shop\nfileHeader = true\nbyteOffsetHeader = true\nidleTimeout = 0\n"
		spool  = "type = spooldir\nspoolDir = in\nfileHeader = true\nbasenameHeader = true\n"
		syslog = "host = 127.0.0.1\nclientIPHeader = ip\n"
		lines  = "\ufeffone\r\n\ntwo\rtwö and more\nlast"
		logged = "<34>Oct 11 22:14:15 web1 su: failed\r\n<165>1 2026-10-11T22:14:15.003Z web2 app - ID47 - text\nnot syslog\n"
	)
	packed := string(compress.Gzip(nil, []byte(lines)))
	for name, c := range map[string]struct {
		source, network, sample string
		events                  int
	}{
		"TAILDIR":           {tail + "maxEventSize = 7\nbatchSize = 2", "", lines + "\xff", 6},
		"TAILDIR multiline": {tail + "multiline.startPattern = ^E\nmultiline.maxLines = 3", "", "x\nE1\r\n a\r\n b\n c\nE2\n d\n", 4},
		"TAILDIR UTF-16":    {tail, "", "\xff\xfea\x00\r\x00\n\x00\xf6\x00\n\x00", 2},
		"TAILDIR gzip":      {tail, "", packed, 4},
		"TAILDIR zeros":     {tail + "holeTimeout = 1", "", strings.Repeat("\x00", 5000) + "a\nb\n", 2},
		"TAILDIR container": {tail + "format = container", "", "2026-12-25T10:00:00Z stdout P a\n2026-12-25T10:00:01Z stderr F b\n2026-12-25T10:00:02Z stdout F c\n", 2},
		"spooldir":          {spool + "deserializer.maxLineLength = 7", "", lines, 6},
		"spooldir charset":  {spool + "inputCharset = ISO-8859-1", "", "tw\xf6\n", 1},
		"spooldir BLOB":     {spool + "deserializer = BLOB\ndeserializer.maxBlobLength = 20", "", lines, 2},
		"spooldir empty":    {spool, "", "", 1},
		"exec":              {"type = exec\ncommand = cat in/sample\nmaxEventSize = 7", "", lines, 6},
		"exec UTF-16":       {"type = exec\ncommand = cat in/sample\ncharset = UTF-16LE", "", "a\x00\n\x00b\x00", 2},
		"netcat":            {"type = netcat\nbind = 127.0.0.1\nport = PORT\nencoding = ISO-8859-1", "tcp", "tw\xf6\r\n\nlast", 3},
		"netcatudp":         {"type = netcatudp\nbind = 127.0.0.1\nport = PORT", "udp", "a\nb\n", 2},
		"syslogtcp":         {"type = syslogtcp\nport = PORT\neventSize = 50\n" + syslog, "tcp", logged + "9 <13>a\nb c", 5},
		"syslogtcp NULs":    {"type = syslogtcp\nport = PORT\n" + syslog, "tcp", "<13>a\x00<13>b\x00", 2},
		"multiport":         {"type = multiport_syslogtcp\nports = PORT\nportHeader = port\nkeepFields = hostname\n" + syslog, "tcp", logged, 3},
		"syslogudp":         {"type = syslogudp\nport = PORT\n" + syslog, "udp", logged, 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home, port := t.TempDir(), rig.FreePort(t)
			source := strings.ReplaceAll(c.source, "PORT", fmt.Sprint(port)) + "\nchannels = c1"
			conf := "a1.sources = r1\na1.channels = c1\na1.channels.c1.type = file\n" + rig.Keys("a1.sources.r1", source)
			writeFile(t, filepath.Join(home, "in/sample"), c.sample)
			tried := rig.Try(t, home, conf, "", "in/sample")

			want := runOn(t, home, conf, c.events, func() { sendSample(t, c.network, port, c.sample) })
			if got := storedEvents(t, tried.Stdout); tried.Code != 0 || len(want) != c.events || !slices.Equal(got, want) {
				t.Errorf("test gives\n%s\n%s\nand the agent\n%s", strings.Join(got, "\n"), tried.Stderr, strings.Join(want, "\n"))
			}
		})
	}
}

// runOn returns what an agent has in its channel once it has taken that many events.
func runOn(t *testing.T, home, conf string, events int, send func()) []string {
	t.Helper()
	monitor := rig.FreePort(t)
	agent := rig.Start(t, home, conf, rig.Monitoring(monitor)...)
	send()
	agent.Await("all the events", func() bool { return rig.Metric(t, monitor, "flume_source_event_accepted") >= float64(events) })
	agent.Stop()
	dump := rig.Command(t, home, "channel", "dump", "-f", "flume.conf", "c1")
	dump.Stderr = os.Stderr
	text, err := dump.Output()
	rig.Must(t, err)
	return storedEvents(t, string(text))
}

func sendSample(t *testing.T, network string, port int, sample string) {
	t.Helper()
	if network == "" {
		return
	}
	conn, err := net.Dial(network, rig.Address(port))
	rig.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	for line := range strings.Lines(sample) {
		_, err = io.WriteString(conn, line)
		rig.Must(t, err)
	}
	if stream, ok := conn.(*net.TCPConn); ok {
		rig.Must(t, stream.CloseWrite())
	}
}

// storedEvents gives the headers and the exact body of each line of JSON.
func storedEvents(t *testing.T, lines string) (events []string) {
	t.Helper()
	for line := range strings.Lines(lines) {
		var e struct {
			Headers    map[string]string
			Body       string
			BodyBase64 []byte
		}
		rig.Must(t, json.Unmarshal([]byte(line), &e))
		if e.BodyBase64 != nil {
			e.Body = string(e.BodyBase64)
		}
		events = append(events, fmt.Sprintf("%q %q", e.Headers, e.Body))
	}
	return events
}
