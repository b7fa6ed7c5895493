package service_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/internal/agent"
	"flume-agent/internal/agent/service"
	"flume-agent/internal/components/catalog"
	"flume-agent/internal/config/provider"
	"flume-agent/internal/java/plugin/jvm"
	"flume-agent/internal/observe/control"
	"flume-agent/internal/observe/logging"
	"flume-agent/internal/testing/expect"
	"flume-agent/test/rig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture runs a service in this process, and plays systemd to it.
type fixture struct {
	service.Options
	t                  *testing.T
	conf, out, logFile string
	systemd            net.PacketConn
}

func newFixture(t *testing.T) *fixture {
	dir := t.TempDir()
	f := &fixture{t: t, conf: filepath.Join(dir, "flume.conf"), out: filepath.Join(dir, "out"), logFile: filepath.Join(dir, "log")}
	t.Chdir(dir)
	t.Setenv("RUNTIME_DIRECTORY", "")
	t.Setenv("WATCHDOG_USEC", "")
	t.Setenv("NOTIFY_SOCKET", "notify")
	var err error
	f.systemd, err = net.ListenPacket("unixgram", "notify")
	rig.Must(t, err)
	t.Cleanup(func() { _ = f.systemd.Close() })
	log, err := logging.New(logging.Options{Level: "info", Format: "console", File: f.logFile}, io.Discard)
	rig.Must(t, err)
	t.Cleanup(log.Close)
	java := jvm.NewHost()
	f.Options = service.Options{
		Agent: agent.Options{
			Name: "a1", System: flume.System{"user.home": dir}, Log: log.Logger,
			Types: append(catalog.All(java), agent.SinkProcessors...), DrainTimeout: expect.Patience,
		},
		Log: log, Java: java, Layers: provider.Layers{provider.File(f.conf)}, PollInterval: time.Hour,
	}
	return f
}

// configure writes a config whose source, of that type, makes one event, and whose sink writes it after a tag.
func (f *fixture) configure(source, tag string) {
	text := rig.Flow(
		fmt.Sprintf("type = %s\ntotalEvents = 1\nbatchSize = %d\ninterceptors = i\ninterceptors.i.type = static\ninterceptors.i.value = %s", source, len(tag), tag),
		"type = memory", rig.FileRoll(f.out)+"sink.serializer = header_and_text")
	rig.Must(f.t, os.WriteFile(f.conf+".new", []byte(text), 0o600))
	rig.Must(f.t, os.Rename(f.conf+".new", f.conf))
}

// start runs the service until stop is called or the test ends, and waits until it is ready.
func (f *fixture) start() (stop func()) {
	f.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- service.Run(ctx, f.Options) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-result; err != nil {
			f.t.Errorf("Run: %v", err)
		}
	})
	f.t.Cleanup(stop)
	f.expectNotice("READY=1\nSTATUS=Running")
	return stop
}

// expectNotice reads systemd's next message, passing over the watchdog's unless that is the one wanted.
func (f *fixture) expectNotice(prefix string) {
	f.t.Helper()
	rig.Must(f.t, f.systemd.SetReadDeadline(time.Now().Add(expect.Patience)))
	for buffer := make([]byte, 1024); ; {
		n, _, err := f.systemd.ReadFrom(buffer)
		rig.Must(f.t, err)
		if got := string(buffer[:n]); strings.HasPrefix(got, prefix) {
			return
		} else if got != "WATCHDOG=1" {
			f.t.Fatalf("systemd got %q, want %q", got, prefix)
		}
	}
}

func (f *fixture) await(path, text string) {
	f.t.Helper()
	expect.Eventually(f.t, text, func() bool { return strings.Contains(rig.Written(path), text) })
}

func (f *fixture) hangUp() {
	f.t.Helper()
	rig.Must(f.t, syscall.Kill(os.Getpid(), syscall.SIGHUP))
	f.expectNotice("RELOADING=1\nMONOTONIC_USEC=")
}

func TestSystemdIsToldOfEachStep(t *testing.T) {
	f := newFixture(t)
	f.configure("seq", "old")
	stop := f.start()
	f.await(f.out, "{key=old} 0")
	_, err := control.Find(f.Agent.System, "a1")
	rig.Must(t, err)

	f.configure("sek", "wrong")
	f.hangUp()
	f.expectNotice("READY=1\nSTATUS=Running the previous configuration")
	f.await(f.logFile, `unknown type "sek"`)

	f.configure("seq", "newer")
	f.hangUp()
	f.expectNotice("READY=1")
	f.await(f.out, "{key=newer} 0")

	stop()
	f.expectNotice("STOPPING=1")
	expect.Equal(t, []string{rig.Written(f.out)}, "{key=old} 0\n{key=newer} 0\n")
	expect.Equal(t, rig.Files(filepath.Join(f.Agent.System["user.home"], ".flume", "run")))
}

func TestAChangedFileIsReloadedWithoutASignal(t *testing.T) {
	f := newFixture(t)
	f.Watch = true
	f.configure("seq", "old")
	f.start()
	f.configure("seq", "newer")
	f.await(f.out, "{key=newer} 0")
}

func TestAHangupReopensTheLog(t *testing.T) {
	f := newFixture(t)
	f.configure("seq", "old")
	f.start()
	rig.Must(t, os.Rename(f.logFile, f.logFile+".1"))
	f.hangUp()
	f.await(f.logFile, "configuration reloaded")
}

func TestTheWatchdogIsFed(t *testing.T) {
	f := newFixture(t)
	t.Setenv("WATCHDOG_USEC", "300000")
	t.Setenv("WATCHDOG_PID", "")
	f.configure("seq", "old")
	f.start()
	f.expectNotice("WATCHDOG=1")
	f.expectNotice("WATCHDOG=1")
}

func TestAStartFallsBackOnTheLastConfigurationThatRan(t *testing.T) {
	f := newFixture(t)
	f.Backup = provider.Backup{Folder: t.TempDir(), Agent: "a1"}
	f.configure("sek", "wrong")
	if err := service.Run(t.Context(), f.Options); !strings.Contains(fmt.Sprint(err), "and as for its backup") {
		t.Fatalf("without a backup, Run returned %v", err)
	}

	f.configure("seq", "good")
	stop := f.start()
	f.configure("sek", "wrong")
	f.hangUp()
	f.expectNotice("READY=1")
	stop()
	f.expectNotice("STOPPING=1")

	rig.Must(t, os.RemoveAll(f.out))
	f.start()
	f.await(f.out, "{key=good} 0")
	f.await(f.logFile, "starting from the backup")
}

func TestNothingStartsIfTheMonitoringPortIsTaken(t *testing.T) {
	f := newFixture(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	defer taken.Close()
	host, port, _ := net.SplitHostPort(taken.Addr().String())
	f.Agent.System["flume.monitoring.type"], f.Agent.System["flume.monitoring.bind"], f.Agent.System["flume.monitoring.port"] = "http", host, port
	f.configure("seq", "old")
	if err := service.Run(t.Context(), f.Options); !strings.Contains(fmt.Sprint(err), "monitoring cannot start") {
		t.Errorf("Run returned %v", err)
	}
	expect.Equal(t, rig.Files(f.out))
}
