package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"flume-agent/internal/format/compress"
	"flume-agent/test/rig"
)

// TestContainerLogThroughOutagesAndRotations rotates in the middle of a line while the channel is full, across a reload, and while the agent is down.
func TestContainerLogThroughOutagesAndRotations(t *testing.T) {
	t.Parallel()
	for _, channel := range []string{"memory", "file"} {
		t.Run(channel, func(t *testing.T) {
			t.Parallel()
			home, out := t.TempDir(), t.TempDir()
			log, links := filepath.Join(t.TempDir(), "0.log"), t.TempDir()
			rig.Append(t, log, "2026-12-25T10:00:00Z stdout P begun, \n")
			rig.Must(t, os.Symlink(log, filepath.Join(links, "web_shop_api-1.log")))
			var want strings.Builder
			rotations := 0
			rotated := func(n int) string { return fmt.Sprintf("%s.20261225-%06d", log, n) }
			rotateThrice := func() {
				for range 3 {
					for i := range 20 {
						rig.Append(t, log, fmt.Sprintf("2026-12-25T10:00:00Z stdout F %d.%d\n2026-12-25T10:00:00Z stdout P begun, \n", rotations, i))
						fmt.Fprintf(&want, "begun, %d.%d\n", rotations, i)
					}
					if text, err := os.ReadFile(rotated(rotations - 1)); err == nil {
						rig.Must(t, os.WriteFile(rotated(rotations-1)+".gz", compress.Gzip(nil, text), 0o600))
						rig.Must(t, os.Remove(rotated(rotations-1)))
					}
					rig.Must(t, os.Rename(log, rotated(rotations)))
					rig.Append(t, log, "")
					rotations++
				}
			}
			conf := func(batchSize int, sinks string) string {
				source := fmt.Sprintf("type = TAILDIR\nformat = container\nfilegroups = g\nfilegroups.g = %s/.*log\nbatchSize = %d", links, batchSize)
				flow := rig.Flow(source, "capacity = 10\ntransactionCapacity = 10\ntype = "+channel, rig.FileRoll(out))
				return strings.Replace(flow, "a1.sinks = k1", "a1.sinks = "+sinks, 1)
			}
			arrived := func() bool { return len(rig.Written(out)) >= want.Len() }

			port := rig.FreePort(t)
			agent := rig.Start(t, home, conf(5, ""), rig.Monitoring(port)...)
			agent.AwaitPort(port)
			rotateThrice()
			agent.Await("a full channel", func() bool { return rig.Metric(t, port, "flume_channel_size") >= 6 })
			rotateThrice()
			rig.Must(t, os.WriteFile(rig.ConfPath(home), []byte(conf(4, "k1")), 0o600))
			agent.Signal(syscall.SIGHUP)
			agent.Await("the lines so far", arrived)
			tailStop(t, agent)
			rotateThrice()
			agent = rig.Start(t, home, conf(4, "k1"))
			agent.Await("all lines", arrived)
			tailStop(t, agent)
			if got := rig.Written(out); got != want.String() {
				t.Errorf("got\n%s\nwant\n%s", got, &want)
			}
		})
	}
}

func TestTryNamesThePodOfASample(t *testing.T) {
	t.Parallel()
	conf := rig.Flow("type = TAILDIR\nformat = container\nfilegroups = g\nfilegroups.g = /var/log/containers/.*log", "type = memory", "type = null")
	got := rig.Try(t, t.TempDir(), conf, `{"log":"never ends","stream":"stderr","time":"2026-12-25T10:00:00.5Z"}`, "--as", "web_shop_api-1.log")
	got.Want(t, 0, `{"channels":["c1"],"headers":{"container":"api","namespace":"shop","pod":"web","stream":"stderr","timestamp":"1798192800500"},"body":"never ends"}`+"\n")
}
