//go:build interop

// Package syslog tests the network sources against logger, rsyslog and Flume's own.
package syslog

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"flume-agent/test/rig"
)

func withHeaders(folder string) string {
	return rig.FileRoll(folder) + "sink.serializer = header_and_text"
}

// awaitEvents returns the lines that a withHeaders sink wrote, with the headers of each in order.
func awaitEvents(agent *rig.Process, folder string, count int) (events []string) {
	agent.Await(fmt.Sprint(count, " events"), func() bool { return strings.Count(rig.Written(folder), "\n") >= count })
	for line := range strings.Lines(rig.Written(folder)) {
		headers, body, _ := strings.Cut(line[1:len(line)-1], "} ")
		events = append(events, strings.Join(slices.Sorted(strings.SplitSeq(headers, ", ")), " ")+" | "+body)
	}
	return events
}

func listeningForDatagrams(port int) bool {
	table, _ := os.ReadFile("/proc/net/udp")
	table6, _ := os.ReadFile("/proc/net/udp6")
	return strings.Contains(string(table)+string(table6), fmt.Sprintf("0100007F:%04X ", port))
}

func startSource(t *testing.T, kind, keys string) (agent *rig.Process, port int, folder string) {
	port, folder = rig.FreePort(t), t.TempDir()
	portKey := "port"
	if kind == "multiport_syslogtcp" {
		portKey = "ports"
	}
	source := fmt.Sprintf("type = %s\nhost = 127.0.0.1\n%s = %d\n%s", kind, portKey, port, keys)
	return rig.Start(t, t.TempDir(), rig.Flow(source, "type = memory", withHeaders(folder))), port, folder
}

func run(t *testing.T, name string, args ...string) {
	t.Helper()
	if output, err := exec.Command(name, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", name, err, output)
	}
}

func TestLogger(t *testing.T) {
	want := regexp.MustCompile(`^Facility=19 (Priority=156 )?Severity=4 (Version=1 )?host=\S+ (priority=156 )?timestamp=\d{13} (version=1 )?\| shop.* café$`)
	for _, c := range [][2]string{
		{"syslogudp", "--udp --rfc3164"}, {"syslogudp", "--udp --rfc5424"},
		{"syslogtcp", "--tcp --rfc3164"}, {"syslogtcp", "--tcp --rfc5424 --octet-count"},
		{"multiport_syslogtcp", "--tcp --rfc3164 --octet-count"}, {"multiport_syslogtcp", "--tcp --rfc5424"},
	} {
		t.Run(c[0]+" "+c[1], func(t *testing.T) {
			agent, port, folder := startSource(t, c[0], "")
			run(t, "logger", append(strings.Fields(c[1]), "-n", "127.0.0.1", "-P", strconv.Itoa(port), "-p", "local3.warning", "-t", "shop", "café")...)
			if got := awaitEvents(agent, folder, 1); len(got) != 1 || !want.MatchString(got[0]) {
				t.Fatalf("got %q", got)
			}
		})
	}
}

func TestRsyslog(t *testing.T) {
	key, certificate := filepath.Join(t.TempDir(), "key.pem"), filepath.Join(t.TempDir(), "certificate.pem")
	run(t, "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost", "-keyout", key, "-out", certificate)
	secure := fmt.Sprintf("ssl = true\nkeystore = %s\nkeystore-key = %s\nrequire-client-cert = true\ntruststore = %[1]s", certificate, key)
	for name, c := range map[string]struct {
		kind, keys, action string
		lines              int
	}{
		"udp":     {"syslogudp", "", `protocol="udp"`, 50},
		"lines":   {"syslogtcp", "", `protocol="tcp" template="RSYSLOG_ForwardFormat"`, 20_000},
		"counted": {"multiport_syslogtcp", "", `protocol="tcp" TCP_Framing="octet-counted" template="RSYSLOG_SyslogProtocol23Format"`, 20_000},
		"tls": {"syslogtcp", secure, `protocol="tcp" TCP_Framing="octet-counted" StreamDriver="gtls" StreamDriverMode="1"
			StreamDriverAuthMode="x509/name" StreamDriverPermittedPeers="localhost"`, 20_000},
	} {
		t.Run(name, func(t *testing.T) {
			agent, port, folder := startSource(t, c.kind, c.keys)
			work := t.TempDir()
			var input strings.Builder
			for i := range c.lines {
				fmt.Fprintf(&input, "line %d\n", i)
			}
			rig.Must(t, os.WriteFile(filepath.Join(work, "input.log"), []byte(input.String()), 0o600))
			conf := fmt.Sprintf(`
				global(workDirectory=%q localHostname="web1" defaultNetstreamDriverCAFile=%q defaultNetstreamDriverCertFile=%[2]q defaultNetstreamDriverKeyFile=%q)
				module(load="imfile")
				input(type="imfile" file="%[1]s/input.log" tag="shop:" facility="local3" severity="warning")
				local3.* action(type="omfwd" target="127.0.0.1" port="%[4]d" %s)`, work, certificate, key, port, c.action)
			rig.Must(t, os.WriteFile(filepath.Join(work, "rsyslog.conf"), []byte(conf+"\n"), 0o600))
			rig.Spawn(t, exec.Command("/usr/sbin/rsyslogd", "-n", "-iNONE", "-f", filepath.Join(work, "rsyslog.conf")))

			seen := map[string]bool{}
			want := regexp.MustCompile(`^Facility=19 .*Severity=4 .*host=web1 .*timestamp=\d{13} .*\| shop.* line (\d+)$`)
			for _, event := range awaitEvents(agent, folder, c.lines) {
				match := want.FindStringSubmatch(event)
				if match == nil || seen[match[1]] {
					t.Fatalf("malformed or repeated: %q", event)
				}
				seen[match[1]] = true
			}
		})
	}
}
