package e2e

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"flume-agent/test/rig"
)

// tierCollector is an agent that writes what it receives into one folder, over all its runs.
type tierCollector struct {
	*rig.Process
	home string
	port int
}

func (c *tierCollector) start(t *testing.T) {
	c.Process = rig.Start(t, c.home, rig.Flow(rig.Listen("avro", c.port), "type = memory\ncapacity = 1000", rig.FileRoll(c.out())))
}

func (c *tierCollector) out() string     { return filepath.Join(c.home, "out") }
func (c *tierCollector) written() string { return rig.Written(c.out()) }

// tierSender is the config of an agent that tails log and sends it to the ports, under a group's policy or a client's.
func tierSender(log string, ports []int, group, client string) string {
	const sink = "channel = c1\nrequest-timeout = 1000\nbatch-size = 50\n"
	conf := "a1.sources = r1\na1.channels = c1\n" + rig.Keys("a1.channels.c1", "type = memory\ncapacity = 10000") +
		rig.Keys("a1.sources.r1", "type = TAILDIR\nchannels = c1\nmaxBackoffSleep = 10\nfilegroups = f\nfilegroups.f = "+log)
	if group == "" {
		for i, port := range ports {
			client += fmt.Sprintf("\nhosts.x%d = %s", i, rig.Address(port))
		}
		return conf + "a1.sinks = k\n" + rig.Keys("a1.sinks.k", sink+"type = avro\nhosts = x0 x1 x2\n"+client)
	}
	for i, port := range ports {
		conf += rig.Keys(fmt.Sprint("a1.sinks.k", i), sink+rig.To("avro", port))
	}
	return conf + "a1.sinks = k0 k1 k2\na1.sinkgroups = g\na1.sinkgroups.g.sinks = k0 k1 k2\n" + rig.Keys("a1.sinkgroups.g.processor", group)
}

// tierLoad appends numbered lines to a file until stop, which returns how many there are.
func tierLoad(t *testing.T, path string) (stop func() int) {
	file, err := os.Create(path)
	rig.Must(t, err)
	stopping, count := make(chan struct{}), make(chan int, 1)
	go func() {
		defer file.Close()
		for n := 0; ; {
			select {
			case <-stopping:
				count <- n
				return
			case <-t.Context().Done():
				return
			case <-time.After(5 * time.Millisecond):
			}
			var lines strings.Builder
			for end := n + 25; n < end; n++ {
				lines.WriteString(strconv.Itoa(n) + "\n")
			}
			_, _ = io.WriteString(file, lines.String()) // A failure shows as lost lines.
		}
	}()
	return func() int {
		close(stopping)
		return <-count
	}
}

// TestTiersLoseNothing hangs, stops and restarts each of three collectors in turn, under load.
func TestTiersLoseNothing(t *testing.T) {
	t.Parallel()
	for name, policy := range map[string]struct{ group, client string }{
		"failover group":        {group: "type = failover\npriority.k0 = 3\npriority.k1 = 2\npriority.k2 = 1\nmaxpenalty = 5000"},
		"load-balancing group":  {group: "type = load_balance\nbackoff = true\nselector.maxTimeOut = 200"},
		"failover client":       {client: "client.type = default_failover\nreset-connection-interval = 1"},
		"load-balancing client": {client: "client.type = default_loadbalance\nbackoff = true\nmaxBackoff = 200"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var collectors []*tierCollector
			var ports []int
			for range 3 {
				c := &tierCollector{home: t.TempDir(), port: rig.FreePort(t)}
				c.start(t)
				collectors, ports = append(collectors, c), append(ports, c.port)
			}
			home := t.TempDir()
			log := filepath.Join(home, "app.log")
			stopLoad := tierLoad(t, log)
			sender := rig.Start(t, home, tierSender(log, ports, policy.group, policy.client))
			delivered := func() (all string) {
				for _, c := range collectors {
					all += c.written()
				}
				return all
			}
			awaitFlow := func(what string, written func() string) {
				const severalBatches = 2000
				goal := len(written()) + severalBatches
				sender.Await("events to flow "+what, func() bool { return len(written()) > goal })
			}
			// The earlier collectors stay down until the last has hung, so that every policy must use each one.
			for i, c := range collectors {
				awaitFlow(fmt.Sprint("to collector ", i), c.written)
				c.Signal(syscall.SIGSTOP)
				if i == len(collectors)-1 {
					collectors[0].start(t)
				}
				awaitFlow(fmt.Sprint("past hung collector ", i), delivered)
				c.Signal(syscall.SIGCONT)
				if code := c.Stop(); code != 0 {
					t.Fatalf("collector %d exited with %d", i, code)
				}
			}
			for i, c := range collectors[1:] {
				c.start(t)
				collectors[i].Stop()
				awaitFlow(fmt.Sprint("to restarted collector ", i+1), c.written)
			}
			lines := stopLoad()
			sender.Await(fmt.Sprint("every one of ", lines, " lines"), func() bool { return tierHasAll(delivered(), lines) })
		})
	}
}

func tierHasAll(text string, lines int) bool {
	seen := map[string]bool{}
	for line := range strings.Lines(text) {
		seen[line] = true
	}
	for n := range lines {
		if !seen[strconv.Itoa(n)+"\n"] {
			return false
		}
	}
	return true
}
