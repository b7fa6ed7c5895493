//go:build interop

// Package browser tests the status page in headless Chromium.
package browser

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"flume-agent/test/rig"
)

// render returns the page's document after its script has polled a few times.
func render(t *testing.T, port int) string {
	t.Helper()
	args := strings.Fields("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking " +
		"--disable-component-update --disable-sync --no-proxy-server --virtual-time-budget=3500 --dump-dom")
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	var document strings.Builder
	cmd := exec.Command("chromium", append(args, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir="+t.TempDir(), "http://"+rig.Address(port))...)
	cmd.Stdout = &document
	if code := rig.Spawn(t, cmd).Wait(); code != 0 {
		t.Fatalf("chromium exits with %d", code)
	}
	return document.String()
}

func TestThePageShowsWhereAPipelineIsStuck(t *testing.T) {
	home, port := t.TempDir(), rig.FreePort(t)
	conf := rig.Flow("type = seq", "type = memory", rig.To("avro", rig.FreePort(t))) +
		"a1.sources = r1 <img>\na1.channels = c1 c2\na1.sinks = k1 k2\n" +
		rig.Keys("a1.sources.<img>", "type = stress\nmaxEventsPerSecond = 5000\nchannels = c2") +
		rig.Keys("a1.channels.c2", "type = memory") + rig.Keys("a1.sinks.k2", "type = null\nchannel = c2")
	agent := rig.Start(t, home, conf, rig.Monitoring(port)...)
	rig.Must(t, os.WriteFile(rig.ConfPath(home), []byte(conf+"a1.sinks.k2.type = <script>\n"), 0o600))
	agent.AwaitLog("reload failed")
	agent.Await("the source to block", func() bool {
		_, status := rig.Get(t, port, "/status")
		return strings.Contains(status, "held up")
	})

	document := render(t, port)
	for _, want := range []string{
		`class="bad">Sink k1 cannot deliver. Source r1 is held up by a full channel.<`,
		`failed, and the previous configuration runs: .*unknown type "&lt;script&gt;"`,
		`<article class="failing">\s*<h3><span class="name">k1<`,
		`<article class="running">\s*<h3><span class="name">&lt;img&gt;<`,
		`class="fault">\d+ s ago: .*connection refused`,
		`class="state">full<`,
		`holds 100 of 100`,
		`class="rate">[\d,]+/s<`,
		`<svg id="wires"[^>]*>(<path d="M[\d C,.]+" class="\w+"></path>){4}</svg>`,
	} {
		if !regexp.MustCompile(want).MatchString(document) {
			t.Errorf("the page lacks %s", want)
		}
	}
	if t.Failed() {
		t.Log(document)
	}
}
