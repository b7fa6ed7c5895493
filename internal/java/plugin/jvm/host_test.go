package jvm

import (
	"context"
	"os"
	"strconv"
	"syscall"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/testing/expect"
)

// fixture is a host whose java is playJVM.
type fixture struct {
	*testing.T
	host *Host
	logs *observer.ObservedLogs
}

func newFixture(t *testing.T, s Settings) *fixture {
	t.Helper()
	self, err := os.Executable()
	install(t, nil)
	expect.NoError(t, err, os.Mkdir("bin", 0o700), os.Symlink(self, "bin/java"))
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	core, logs := observer.New(zap.InfoLevel)
	f := &fixture{t, NewHost(), logs}
	f.host.Configure(s, zap.New(core))
	t.Cleanup(func() { f.host.Close(t.Context()) })
	return f
}

func (f *fixture) open() *Session {
	f.Helper()
	s, err := f.host.Open(f.Context(), &Definition{Kind: Interceptor, Class: "Mine", Log: f.host.log, Metrics: metrics.NewSet()}, nil)
	expect.NoError(f, err)
	return s
}

// ask returns the id of the process that answered.
func (f *fixture) ask(s *Session, what string) (pid int, err error) {
	answer, err := s.Call(NewMessage().Text(what)).Wait(f.Context())
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(answer.Text())
}

func (f *fixture) pid(s *Session) int {
	f.Helper()
	pid, err := f.ask(s, "")
	expect.NoError(f, err)
	return pid
}

func isRunning(pid int) bool { return syscall.Kill(pid, 0) == nil }

func TestCheckSaysWhatIsMissing(t *testing.T) {
	f := newFixture(t, Settings{Classpath: []string{"mine.jar"}})
	expect.NoError(t, f.host.Check(Sink, "Mine"))
	expect.Error(f, f.host.Check(Sink, "Missing"), "there is no class Missing in the classpath (mine.jar); add its jar with --classpath")

	f = newFixture(t, Settings{Options: []string{"-Xbad"}})
	expect.Error(f, f.host.Check(Sink, "Mine"), "does not start: the JVM ended (exit status 1): Unrecognized option: -Xbad")

	f = newFixture(t, Settings{})
	t.Setenv("MISSING_OF_FLUME", "org.apache.flume.Sink")
	expect.Error(f, f.host.Check(Sink, "Mine"), "org.apache.flume.Sink is not in the classpath, which is empty; set FLUME_HOME")
}

func TestAJVMThatDiesFailsItsCallsAndIsReplaced(t *testing.T) {
	f := newFixture(t, Settings{})
	first, other := f.open(), f.open()
	pid, waiting := f.pid(first), other.Call(NewMessage().Text("hang"))
	_, err := f.ask(first, "die")
	expect.Error(f, err, "exit status 3")
	_, err = waiting.Wait(t.Context())
	expect.Error(f, err, "exit status 3")

	if f.pid(f.open()) == pid || f.logs.FilterMessageSnippet("the JVM has died").Len() != 1 {
		t.Errorf("the JVM was not replaced once: %v", f.logs.All())
	}
}

func TestAPluginThatHangsHoldsUpNeitherOthersNorTheStop(t *testing.T) {
	f := newFixture(t, Settings{})
	hung, other := f.open(), f.open()
	waiting := hung.Call(NewMessage().Text("hang"))
	pid := f.pid(other)
	if !hung.Stuck() || other.Stuck() || metrics.StuckCalls(hung.definition.Metrics).Load() != 1 {
		t.Error("the plugin that hangs is not the one that shows as stuck")
	}

	f.host.KillAfter(0)
	_, err := waiting.Wait(t.Context())
	expect.Error(f, err, "the JVM has been stopped")
	f.host.Close(context.Background())
	_, err = f.host.Open(t.Context(), hung.definition, nil)
	expect.Error(f, err, "the JVM has been stopped")
	if isRunning(pid) {
		t.Error("the JVM is still running")
	}
}

func TestWhatAPluginPrintsGoesToTheLog(t *testing.T) {
	f := newFixture(t, Settings{})
	_, err := f.ask(f.open(), "print")
	expect.NoError(t, err)
	expect.Eventually(t, "the line", func() bool {
		return f.logs.FilterField(zap.ByteString("stdout", []byte("\x00\x00\x00\x01 looks like a frame"))).Len() == 1
	})
}

func TestAJVMEndsOnlyOnceItHasNoPlugins(t *testing.T) {
	f := newFixture(t, Settings{})
	s := f.open()
	f.host.StopIfUnused()
	pid := f.pid(s)
	<-s.Close()
	f.host.StopIfUnused()
	expect.Eventually(t, "the JVM's end", func() bool { return !isRunning(pid) })
	if f.logs.FilterMessageSnippet("the JVM has died").Len() > 0 {
		t.Error("the JVM's planned end was logged as a death")
	}
}
