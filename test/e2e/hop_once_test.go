package e2e

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"flume-agent/internal/net/tlsconf/tlstest"
	"flume-agent/test/rig"
)

// badLink carries a hop's connections, and ends each one badly after a few calls.
type badLink struct {
	port, to int
	// answers counts the reads of the collector's bytes.
	answers atomic.Int64
	mended  atomic.Bool
}

func newBadLink(t *testing.T, to int) *badLink {
	l := &badLink{port: rig.FreePort(t), to: to}
	listener, err := net.Listen("tcp", rig.Address(l.port))
	rig.Must(t, err)
	var running sync.WaitGroup
	running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			running.Go(func() { l.carry(conn) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	return l
}

func (l *badLink) carry(sender net.Conn) {
	defer sender.Close()
	collector, err := net.Dial("tcp", rig.Address(l.to))
	if err != nil {
		return
	}
	var calls sync.WaitGroup
	var late atomic.Bool
	calls.Go(func() {
		defer collector.Close()
		for p := make([]byte, 64<<10); ; {
			n, err := sender.Read(p)
			if late.Swap(false) {
				time.Sleep(2500 * time.Millisecond) // Past the request-timeout, the resend and the next low mark.
			}
			if _, werr := collector.Write(p[:n]); err != nil || werr != nil {
				return
			}
		}
	})
	for p, fate := make([]byte, 64<<10), 5+rand.IntN(20); ; fate-- {
		n, err := collector.Read(p)
		l.answers.Add(1)
		if fate == 0 && !l.mended.Load() {
			if rand.IntN(8) > 0 {
				break // The answer is lost.
			}
			late.Store(true)
		}
		if _, werr := sender.Write(p[:n]); err != nil || werr != nil {
			break
		}
	}
	_ = sender.Close()
	calls.Wait()
}

// hopChannels returns the config of file channels in the agent's home.
func hopChannels(names string) string {
	conf := []string{"a1.channels = " + names + "\n"}
	for name := range strings.FieldsSeq(names) {
		conf = append(conf, rig.Keys("a1.channels."+name, "type = file\nminimumRequiredSpace = 0\ncheckpointDir = "+name+"/checkpoint\ndataDirs = "+name+"/data"))
	}
	return strings.Join(conf, "")
}

// hopBacklog returns the home of an agent whose channel c1 holds the numbers below n.
func hopBacklog(t *testing.T, n int) (home string) {
	home, port := t.TempDir(), rig.FreePort(t)
	var lines strings.Builder
	for i := range n {
		fmt.Fprintln(&lines, i)
	}
	rig.Append(t, filepath.Join(home, "lines"), lines.String())
	rig.Append(t, filepath.Join(home, "client"), fmt.Sprintf("hostname = 127.0.0.1\nport = %d\nbatch-size = 1000", port))
	agent := rig.Start(t, home, "a1.sources = r1\n"+hopChannels("c1")+rig.Keys("a1.sources.r1", rig.Listen("avro", port)+"channels = c1"))
	rig.Succeed(t, rig.Command(t, home, "avro-client", "-P", "client", "-F", "lines"))
	tailStop(t, agent)
	return home
}

func hopQueued(t *testing.T, monitor int) int {
	return int(rig.Metric(t, monitor, "flume_channel_size{"))
}

// hopDrain waits until a sender has no events left, and stops it.
func hopDrain(t *testing.T, sender *rig.Process, monitor int) {
	sender.Await("the deliveries", func() bool { return hopQueued(t, monitor) == 0 })
	tailStop(t, sender)
}

// hopHoldsEachOnce checks that a stopped agent's channel holds the numbers below n.
func hopHoldsEachOnce(t *testing.T, home, channel string, n int) {
	t.Helper()
	dump := rig.Command(t, home, "channel", "dump", "--conf-file=flume.conf", channel, "--bodies")
	dump.Stderr = io.Discard
	bodies, err := dump.Output()
	rig.Must(t, err)
	copies := map[string]int{}
	for body := range strings.FieldsSeq(string(bodies)) {
		copies[body]++
	}
	for i := range n {
		if c := copies[strconv.Itoa(i)]; c != 1 {
			t.Fatalf("%s has %d copies of event %d", channel, c, i)
		}
	}
}

func TestAHopRepeatsNothingThroughKillsReloadsAndABadLink(t *testing.T) {
	t.Parallel()
	const events, deflate, binary = 10_000, "compression-type = deflate\n", "protocol = binary\n"
	server, client := "ssl = true\n"+tlstest.NewAuthority(t).KeystoreKeys(), "ssl = true\ntrust-all-certs = true\n"
	for name, hop := range map[string]struct{ kind, source, sink, channels string }{
		"avro":             {"avro", "", "", "c1 c2"},
		"avro TLS deflate": {"avro", server + deflate, client + deflate, "c1"},
		"thrift compact":   {"thrift", "", "", "c1"},
		"thrift binary":    {"thrift", binary, binary, "c1 c2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			port, monitor := rig.FreePort(t), rig.FreePort(t)
			link, edge, home := newBadLink(t, port), hopBacklog(t, events), t.TempDir()
			sink := rig.To(hop.kind, link.port) + hop.sink + "channel = c1\nrequest-timeout = 1000\nbatch-size = "
			sending := "a1.sinks = k1 k2 k3\n" + hopChannels("c1") +
				rig.Keys("a1.sinks.k1", sink+"7") + rig.Keys("a1.sinks.k2", sink+"10") + rig.Keys("a1.sinks.k3", sink+"16")
			collecting := "a1.sources = r1\n" + hopChannels(hop.channels) +
				rig.Keys("a1.sources.r1", rig.Listen(hop.kind, port)+hop.source+"channels = "+hop.channels)

			collector, sender := rig.Start(t, home, collecting), rig.Start(t, edge, sending, rig.Monitoring(monitor)...)
			for turn := range 9 {
				goal := link.answers.Load() + 40
				sender.Await("more calls", func() bool { return link.answers.Load() >= goal || hopQueued(t, monitor) == 0 })
				switch turn % 3 {
				case 0:
					collector.Kill()
					collector = rig.Start(t, home, collecting)
				case 1:
					rig.Must(t, os.WriteFile(rig.ConfPath(home), []byte(collecting+"a1.sources.r1.readTimeout = 9000\n"), 0o600))
					collector.Signal(syscall.SIGHUP)
					collector.AwaitLog("reloaded")
				case 2:
					sender.Kill()
					sender = rig.Start(t, edge, sending, rig.Monitoring(monitor)...)
				}
			}
			link.mended.Store(true)
			hopDrain(t, sender, monitor)
			tailStop(t, collector)
			for channel := range strings.FieldsSeq(hop.channels) {
				hopHoldsEachOnce(t, home, channel, events)
			}
		})
	}
}

// The original sends its first events elsewhere, so the collector knows only that they are below the low mark.
func TestACopyOfASendersChannelLosesNothing(t *testing.T) {
	t.Parallel()
	const events = 1000
	port, elsewhere, monitor := rig.FreePort(t), rig.FreePort(t), rig.FreePort(t)
	original, clone, home := hopBacklog(t, events), t.TempDir(), t.TempDir()
	rig.Must(t, os.CopyFS(clone, os.DirFS(original)))
	collect := func(home string, port int, keys string) *rig.Process {
		return rig.Start(t, home, "a1.sources = r1\n"+hopChannels("c1")+keys+rig.Keys("a1.sources.r1", rig.Listen("avro", port)+"channels = c1"))
	}
	sending := func(port int) string {
		return "a1.sinks = k1\n" + hopChannels("c1") + rig.Keys("a1.sinks.k1", rig.To("avro", port)+"channel = c1")
	}
	collect(t.TempDir(), elsewhere, rig.Keys("a1.channels.c1", "capacity = 500\ntransactionCapacity = 100\nkeep-alive = 0"))
	collector, sender := collect(home, port, ""), rig.Start(t, original, sending(elsewhere), rig.Monitoring(monitor)...)
	sender.AwaitLog("answered FAILED")
	time.Sleep(2 * time.Second) // The low mark follows the commits within about a second.
	rig.Must(t, os.WriteFile(rig.ConfPath(original), []byte(sending(port)), 0o600))
	sender.Signal(syscall.SIGHUP)
	hopDrain(t, sender, monitor)
	hopDrain(t, rig.Start(t, clone, sending(port), rig.Monitoring(monitor)...), monitor)
	tailStop(t, collector)
	hopHoldsEachOnce(t, home, "c1", events)
}
