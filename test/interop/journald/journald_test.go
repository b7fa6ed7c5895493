//go:build interop

package journald

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"flume-agent/internal/routine/child"
	"flume-agent/test/rig"
)

const (
	memory = "type = memory\ncapacity = 100\n"
	lost   = "may have been deleted unread"
)

// flow is a journald source that writes to a folder.
type flow struct {
	t               *testing.T
	home, out, conf string
}

func newFlow(t *testing.T, source, sink string) flow {
	f := flow{t: t, home: t.TempDir(), out: t.TempDir()}
	f.conf = rig.Flow(source, memory, rig.FileRoll(f.out)+sink)
	return f
}

func (f flow) start() *rig.Process { return rig.Start(f.t, f.home, f.conf) }

func (f flow) await(agent *rig.Process, last string) {
	f.t.Helper()
	agent.Await(last, func() bool { return strings.Contains(rig.Written(f.out), last+"\n") })
}

// expect waits for the last of the lines, stops the agent, and checks all that has been written.
func (f flow) expect(agent *rig.Process, lines ...string) {
	f.t.Helper()
	f.await(agent, lines[len(lines)-1])
	if code := agent.Stop(); code != 0 {
		f.t.Fatalf("exit code %d", code)
	}
	if got, want := rig.Written(f.out), strings.Join(lines, "\n")+"\n"; got != want {
		f.t.Fatalf("got %d lines: %.500q\nwant %d: %.500q", strings.Count(got, "\n"), got, len(lines), want)
	}
}

func expectLosses(t *testing.T, agent *rig.Process, want int) {
	t.Helper()
	if got := strings.Count(agent.Log(), lost); got != want {
		t.Errorf("%d losses, want %d", got, want)
	}
}

// follower returns the id of the journalctl that follows the journal.
func follower(agent *rig.Process) (pid int) {
	agent.Await("journalctl", func() bool {
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", agent.Pid()))
		return slices.ContainsFunc(lists, func(list string) bool {
			pids, _ := os.ReadFile(list)
			_, err := fmt.Sscan(string(pids), &pid)
			args, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
			return err == nil && strings.Contains(string(args), "--follow")
		})
	})
	return pid
}

func TestEntriesBecomeEvents(t *testing.T) {
	j := newJournal(t)
	const binary = "\x00\xff\n\n__CURSOR=x\n\x1b[0m"
	huge := strings.Repeat("0123456789", 300_000)
	j.writeFields(
		"MESSAGE=北京 \n_HOSTNAME=web1\n_SYSTEMD_UNIT=app.service\nPRIORITY=4\nSYSLOG_IDENTIFIER=app",
		sized("MESSAGE", binary), "_COMM=silent", "MESSAGE=one\nMESSAGE=two", "MESSAGE="+huge, "MESSAGE="+huge+"cut",
		sized("COREDUMP", huge)+"\nMESSAGE=last\n_SOURCE_REALTIME_TIMESTAMP=1600000000000999")
	f := newFlow(t, j.keys()+"maxEventSize = 3000000", "sink.serializer = header_and_text")
	agent := f.start()
	f.expect(agent,
		"{timestamp=1700000000001, host=web1, unit=app.service, priority=4, identifier=app} 北京 ",
		"{timestamp=1700000000002} "+binary, "{timestamp=1700000000003, identifier=silent} ", "{timestamp=1700000000004} one\ntwo",
		"{timestamp=1700000000005} "+huge, "{timestamp=1700000000006} "+huge, "{timestamp=1600000000000} last")
	agent.AwaitLog("longer than maxEventSize")
}

func TestFiltersChooseWhatJournalctlDoes(t *testing.T) {
	j := newJournal(t)
	j.write(
		"own\n_SYSTEMD_UNIT=app.service\n_SYSTEMD_SLICE=shop.slice\nPRIORITY=6",
		"started\n_SYSTEMD_UNIT=init.scope\n_PID=1\nUNIT=app.service\nPRIORITY=3",
		"forged\n_SYSTEMD_UNIT=other.service\n_PID=9\n_UID=9\nUNIT=app.service\nOBJECT_SYSTEMD_UNIT=app.service\nPRIORITY=0",
		"object\n_UID=0\nOBJECT_SYSTEMD_UNIT=app.service",
		"crashed\n_UID=0\nCOREDUMP_UNIT=app.service\nMESSAGE_ID=fc2e22bc6ee647b6b90729ab34a250b1\nPRIORITY=2",
		"worker\n_SYSTEMD_UNIT=app@1.service\nPRIORITY=4",
		"kernel\nPRIORITY=4")
	show := func(args ...string) string {
		out, err := exec.Command("journalctl", append(args, "--directory="+j.dir)...).Output()
		rig.Must(t, err)
		return string(out)
	}
	for keys, args := range map[string]string{
		"units = app":                  "-u app",
		"units = app@* other":          "-u app@* -u other",
		"units = shop.slice":           "-u shop.slice",
		"priority = warning":           "-p warning",
		"units = app*\npriority = err": "-u app* -p err",
	} {
		tried := rig.Try(t, t.TempDir(), rig.Flow(j.keys()+keys, memory, "type = null"), show("-o", "export"))
		want := strings.Fields(show(append(strings.Fields(args), "-o", "cat")...))
		var got []string
		for line := range strings.Lines(tried.Stdout) {
			_, body, _ := strings.Cut(line, `"body":"`)
			body, _, _ = strings.Cut(body, `"`)
			got = append(got, body)
		}
		if len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("%q chooses %q, and journalctl %q\n%s%s", keys, got, want, tried.Stdout, tried.Stderr)
		}
	}
}

func TestFoldersFilesAndBootsComeAndGo(t *testing.T) {
	j := newJournal(t)
	rig.Must(t, os.Remove(j.dir))
	f := newFlow(t, j.keys()+"startAt = end\nunits = app-*", "")
	agent := f.start()
	agent.AwaitLog("the source waits for it")
	rig.Must(t, os.Mkdir(j.dir, 0o755))
	j.write("first\n_SYSTEMD_UNIT=app-1.service")
	f.await(agent, "first")

	j.reboot()
	j.file = "b"
	j.write("other", "new boot, file and unit\n_SYSTEMD_UNIT=app-2.service")
	f.await(agent, "unit")

	rig.Must(t, os.RemoveAll(j.dir))
	rig.Must(t, os.Mkdir(j.dir, 0o755))
	j.write("new folder\n_SYSTEMD_UNIT=app-1.service")
	f.expect(agent, "first", "new boot, file and unit", "new folder")
}

func TestARestartReadsEveryBootWhateverTheClockDid(t *testing.T) {
	j := newJournal(t)
	j.write("1")
	j.reboot()
	j.write("2")
	f := newFlow(t, j.keys(), "")
	f.expect(f.start(), "1", "2")

	j.clock -= time.Hour.Microseconds()
	j.write("3")
	j.reboot()
	j.clock -= time.Hour.Microseconds()
	j.write("4")
	agent := f.start()
	f.expect(agent, "1", "2", "3", "4")
	expectLosses(t, agent, 0)

	// A journal that is kept in memory is lost in a reboot.
	j.remove("a")
	j.reboot()
	j.clock -= time.Hour.Microseconds()
	j.write("5")
	agent = f.start()
	f.expect(agent, "1", "2", "3", "4", "5")
	expectLosses(t, agent, 1)
}

func TestTheEntryAfterAVacuumedOneIsRead(t *testing.T) {
	j := newJournal(t)
	j.write("1")
	f := newFlow(t, j.keys(), "")
	f.expect(f.start(), "1")
	j.write("vacuumed")
	j.file = "b"
	j.write("2", "3")
	j.remove("a")
	agent := f.start()
	f.expect(agent, "1", "2", "3")
	expectLosses(t, agent, 1)
}

func TestAVacuumBehindAFullChannelIsReported(t *testing.T) {
	j := newJournal(t)
	j.write(numbered(0, 5000)...)
	j.file = "b"
	j.write("last")
	f := newFlow(t, j.keys(), "")
	port := rig.FreePort(t)
	agent := rig.Start(t, f.home, strings.Replace(f.conf, "a1.sinks = k1", "", 1), rig.Monitoring(port)...)
	agent.Await("a full channel", func() bool { return rig.Metric(t, port, "flume_channel_fill_percentage") > 0 })
	j.remove("a")
	rig.Must(t, os.WriteFile(rig.ConfPath(f.home), []byte(f.conf), 0o600))
	f.await(agent, "last")
	agent.AwaitLog(lost)
}

func TestBeginningAtTheEndOutlastsAKill(t *testing.T) {
	j := newJournal(t)
	j.write("old")
	j.reboot()
	j.write("old too")
	f := newFlow(t, j.keys()+"startAt = end", "")
	f.start().Kill()
	j.write("new")
	f.expect(f.start(), "new")
}

func TestJournalctlIsRestartedAndNeverOrphaned(t *testing.T) {
	j := newJournal(t)
	j.write("1")
	f := newFlow(t, j.keys(), "")
	agent := f.start()
	f.await(agent, "1")
	rig.Must(t, syscall.Kill(follower(agent), syscall.SIGKILL))
	agent.AwaitLog("journalctl failed: signal: killed")
	j.write("2")
	f.await(agent, "1\n2")
	pid := follower(agent)
	agent.Signal(syscall.SIGKILL)
	rig.Eventually(t, "the end of journalctl", func() bool { return child.HasEnded(pid) })
	if got := rig.Written(f.out); got != "1\n2\n" {
		t.Errorf("got %q", got)
	}
}

func TestReloadsWithAFullChannelRepeatNothing(t *testing.T) {
	j := newJournal(t)
	messages := numbered(0, 3000)
	j.write(messages...)
	f := newFlow(t, j.keys()+"batchSize = 40", "")
	blocked, port := strings.Replace(f.conf, "a1.sinks = k1", "", 1), rig.FreePort(t)
	agent := rig.Start(t, f.home, blocked, append(rig.Monitoring(port), "--no-reload-conf")...)
	agent.Await("a full channel", func() bool { return rig.Metric(t, port, "flume_channel_fill_percentage") > 60 })
	for i, conf := range []string{blocked, strings.ReplaceAll(f.conf, "r1", "renamed")} {
		conf = strings.Replace(conf, "batchSize = 40", "batchSize = 30", 1)
		rig.Must(t, os.WriteFile(rig.ConfPath(f.home), []byte(conf), 0o600))
		agent.Signal(syscall.SIGHUP)
		agent.Await("a reload", func() bool { return strings.Count(agent.Log(), "reloaded") > i })
	}
	f.expect(agent, messages...)
}

func TestKillsRepeatNothingWithFileChannels(t *testing.T) {
	j := newJournal(t)
	home, outs := t.TempDir(), []string{t.TempDir(), t.TempDir()}
	branch := func(name, out string) string {
		return rig.Keys("a1.channels."+name, fmt.Sprintf("type = file\ncheckpointDir = %s\ndataDirs = %[1]s-data\ncapacity = 500", name)) +
			rig.Keys("a1.sinks."+name, rig.FileRoll(out)+"channel = "+name)
	}
	conf := "a1.sources = r1\na1.channels = a b\na1.sinks = a b\n" + rig.Keys("a1.sources.r1", j.keys()+"batchSize = 50\nchannels = a b") +
		branch("a", outs[0]) + branch("b", outs[1])
	const rounds, each = 8, 2000
	for round := range rounds {
		j.write(numbered(round*each, each)...)
		before := rig.Size(outs[0])
		agent := rig.Start(t, home, conf)
		agent.Await("progress", func() bool { return rig.Size(outs[0]) > before+each })
		agent.Kill()
	}
	j.write("last")
	agent := rig.Start(t, home, conf)
	for _, out := range outs {
		flow{t: t, out: out}.await(agent, "last")
	}
	agent.Stop()
	for _, out := range outs {
		got := strings.Split(strings.TrimSpace(rig.Written(out)), "\n")
		if slices.Sort(got); !slices.Equal(got, append(numbered(0, rounds*each), "last")) {
			t.Errorf("got %d lines, %d of them distinct", len(got), len(slices.Compact(got)))
		}
	}
}

func TestAJournalThatMayNotBeReadEndsTheStart(t *testing.T) {
	home := rig.ServerDir(t)
	j := newJournal(t)
	j.dir = home
	j.write("secret")
	rig.Must(t, os.Chmod(j.path("a"), 0))
	binary, err := os.ReadFile(rig.Binary(t))
	rig.Must(t, err)
	rig.Must(t, os.WriteFile(filepath.Join(home, "agent"), binary, 0o755))
	rig.Must(t, os.WriteFile(rig.ConfPath(home), []byte(rig.Flow(j.keys(), memory, "type = null")), 0o644))
	cmd := rig.Unprivileged(home, filepath.Join(home, "agent"), "agent", "-f", rig.ConfPath(home))
	cmd.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	agent := rig.Spawn(t, cmd)
	if code := agent.Wait(); code == 0 || !strings.Contains(agent.Log(), "needs the group systemd-journal") {
		t.Errorf("exit code %d", code)
	}
}
