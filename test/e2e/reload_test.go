package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"flume-agent/test/rig"
)

// reload saves conf, sends SIGHUP and waits for the result.
func reload(t *testing.T, agent *rig.Process, home, conf string) {
	t.Helper()
	results := func() int {
		log := agent.Log()
		return strings.Count(log, "configuration reloaded") + strings.Count(log, "reload failed")
	}
	before := results()
	writeFile(t, rig.ConfPath(home), conf)
	agent.Signal(syscall.SIGHUP)
	agent.Await("the reload", func() bool { return results() > before })
}

func TestTwoHundredReloadsUnderLoadLoseAndLeakNothing(t *testing.T) {
	t.Parallel()
	home, port, monitor := t.TempDir(), rig.FreePort(t), rig.FreePort(t)
	conf := func(round int) string {
		channel := []string{"type = memory", "type = file\nminimumRequiredSpace = 0"}[round/10%2]
		text := rig.Flow(fmt.Sprintf("type = TAILDIR\nfilegroups = f\nfilegroups.f = %s/app.log\nbatchSize = %d", home, 50+round/3),
			fmt.Sprintf("%s\ncapacity = %d\ntransactionCapacity = 100", channel, 1000+round/2), rig.FileRoll("tailed")+fmt.Sprint("sink.batchSize = ", 50+round/4)) +
			"a1.sources = r1 r2\na1.channels = c1 c2\na1.sinks = k1 k2\n" +
			rig.Keys("a1.sources.r2", rig.Listen("netcat", port)+"ack-every-event = false\nchannels = c2") +
			rig.Keys("a1.channels.c2", fmt.Sprint("type = memory\ncapacity = ", 1000+round)) +
			rig.Keys("a1.sinks.k2", rig.FileRoll("pushed")+fmt.Sprint("channel = c2\nsink.batchSize = ", 50+round))
		switch round % 25 {
		case 7:
			text += "a1.sinks.k1.type = nonsense\n"
		case 13:
			text += "a1.sources = r1 r2 r3\n" + rig.Keys("a1.sources.r3", rig.Listen("avro", monitor)+"channels = c1")
		}
		return text
	}
	agent := rig.Start(t, home, conf(0), append(rig.Monitoring(monitor), "--no-reload-conf")...)
	file, err := os.Create(filepath.Join(home, "app.log"))
	rig.Must(t, err)
	defer file.Close()
	conn, err := net.Dial("tcp", rig.Address(port))
	rig.Must(t, err)
	defer conn.Close()

	var sent strings.Builder
	send := func(lines int) {
		start := sent.Len()
		for range lines {
			fmt.Fprintf(&sent, "%09d\n", sent.Len())
		}
		if _, err := io.WriteString(io.MultiWriter(file, conn), sent.String()[start:]); err != nil {
			t.Error(err)
		}
	}
	awaitAll := func() {
		for _, folder := range []string{"tailed", "pushed"} {
			agent.Await("all lines in "+folder, func() bool { return len(rig.Written(filepath.Join(home, folder))) >= sent.Len() })
			if got := slices.Sorted(strings.Lines(rig.Written(filepath.Join(home, folder)))); strings.Join(got, "") != sent.String() {
				t.Fatalf("%s has %d lines, which differ from the %d sent", folder, len(got), sent.Len()/10)
			}
		}
	}
	send(1)
	awaitAll()
	goroutines, descriptors := rig.Metric(t, monitor, "go_goroutines"), rig.Metric(t, monitor, "process_open_fds")

	var load sync.WaitGroup
	ctx, stopLoad := context.WithCancel(t.Context())
	load.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			send(20)
		}
	})
	defer load.Wait()
	defer stopLoad()
	for round := range 200 {
		reload(t, agent, home, conf(round+1))
	}
	stopLoad()
	load.Wait()
	send(1)
	awaitAll()
	if ok, failed := rig.Metric(t, monitor, "flume_agent_reload_success_total"), rig.Metric(t, monitor, "flume_agent_reload_fail_total"); ok != 184 || failed != 16 {
		t.Fatalf("%v reloads succeeded and %v failed", ok, failed)
	}
	agent.Await(fmt.Sprintf("at most %v goroutines and %v descriptors", goroutines, descriptors), func() bool {
		// The scrape has a goroutine for each collector, which may or may not have ended.
		return rig.Metric(t, monitor, "go_goroutines") <= goroutines+2 && rig.Metric(t, monitor, "process_open_fds") <= descriptors
	})
}

func TestSystemdIsNotified(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	socket, err := net.ListenPacket("unixgram", fmt.Sprint("@flume-agent-test-notify-", rig.FreePort(t)))
	rig.Must(t, err)
	defer socket.Close()
	rig.Must(t, socket.SetDeadline(time.Now().Add(rig.Patience)))
	want := func(prefix string) {
		t.Helper()
		for buffer := make([]byte, 1000); ; {
			n, _, err := socket.ReadFrom(buffer)
			rig.Must(t, err)
			if message := string(buffer[:n]); strings.HasPrefix(message, prefix) {
				return
			} else if message != "WATCHDOG=1" {
				t.Fatalf("got %q, want %q", message, prefix)
			}
		}
	}
	cmd := rig.Command(t, home, "agent", "-f", writeFile(t, rig.ConfPath(home), rig.Flow("type = seq\ntotalEvents = 1", "type = memory", "type = null")))
	cmd.Env = append(cmd.Env, "NOTIFY_SOCKET="+socket.LocalAddr().String(), "WATCHDOG_USEC=300000")
	agent := rig.Spawn(t, cmd)
	want("READY=1")
	want("WATCHDOG=1")
	agent.Signal(syscall.SIGHUP)
	want("RELOADING=1\nMONOTONIC_USEC=")
	want("READY=1\nSTATUS=Running")
	writeFile(t, rig.ConfPath(home), "broken")
	want("RELOADING=1")
	want("READY=1\nSTATUS=Running the previous configuration")
	agent.Signal(syscall.SIGTERM)
	want("STOPPING=1")
	if code := agent.Wait(); code != 0 {
		t.Fatal(code)
	}
}

func TestAnAgentStartsFromItsBackupWhenTheServerIsDown(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, rig.Flow("type = seq\ntotalEvents = 1", "type = memory", "type = logger"))
	}))
	for _, want := range []string{"body: 30", "starting from the backup"} {
		agent := rig.Spawn(t, rig.Command(t, home, "agent", "-n", "a1", "-u", server.URL, "-b", "backup"))
		agent.AwaitLog("body: 30")
		agent.Stop()
		wantText(t, agent.Log(), want)
		server.Close()
	}
}
