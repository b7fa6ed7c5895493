package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"flume-agent/internal/net/kafka/kafkatest"
	"flume-agent/internal/testing/expect"
	"flume-agent/test/rig"
)

// mender runs the channel commands in a home.
type mender struct {
	*testing.T
	home string
}

func (m mender) args(line string) []string {
	args := append([]string{"channel"}, strings.Fields(line)...)
	if !slices.Contains(args, "-f") && !slices.Contains(args, "--socket") {
		args = append(args, "-f", "flume.conf")
	}
	return args
}

func (m mender) want(code int, line string, texts ...string) string {
	m.Helper()
	output, got := rig.Run(m.T, m.home, m.args(line)...)
	if got != code {
		m.Fatalf("%s exited with %d, want %d:\n%s", line, got, code, output)
	}
	wantText(m.T, output, texts...)
	return output
}

func (m mender) spawn(line string) *rig.Process {
	return rig.Spawn(m.T, rig.Command(m.T, m.home, m.args(line)...))
}

// stalledDump starts a dump whose reader stops after the first byte.
func (m mender) stalledDump(channel string) {
	dump := rig.Command(m.T, m.home, m.args("dump "+channel)...)
	pipe, err := dump.StdoutPipe()
	rig.Must(m.T, err)
	rig.Must(m.T, dump.Start())
	m.Cleanup(func() { _, _ = dump.Process.Kill(), dump.Wait() })
	_, err = pipe.Read(make([]byte, 1))
	rig.Must(m.T, err)
}

func (m mender) configure(conf string) { writeFile(m.T, rig.ConfPath(m.home), conf) }

// makeFolders makes those of a file channel that has never been open.
func (m mender) makeFolders(channel string) {
	for _, dir := range []string{"checkpoint", "data"} {
		rig.Must(m.T, os.MkdirAll(filepath.Join(m.home, channel, dir), 0o750))
	}
}

func (m mender) bodies(channel string) []string {
	m.Helper()
	return strings.Fields(m.want(0, "dump --bodies "+channel))
}

// wantAll checks that bodies has each number below n, and few of them twice.
func (m mender) wantAll(bodies []string, n, mostRepeats int) {
	m.Helper()
	distinct := slices.Compact(slices.Sorted(slices.Values(bodies)))
	if !slices.Equal(distinct, slices.Sorted(slices.Values(numbers(0, n)))) || len(bodies) > n+mostRepeats {
		m.Fatalf("there are %d events, and %d distinct ones, want %d", len(bodies), len(distinct), n)
	}
}

func numbers(from, to int) (all []string) {
	for i := from; i < to; i++ {
		all = append(all, strconv.Itoa(i))
	}
	return all
}

const memoryC2 = "a1.channels.c2.type = memory\na1.channels.c2.capacity = 500\n"

func drainedAt(rate int) string {
	return "a1.sinks = k1\n" + rig.Keys("a1.sinks.k1", rig.FileRoll("out")+"channel = c2\nmaxEventsPerSecond = "+strconv.Itoa(rate))
}

func TestReplayOnAStoppedAgent(t *testing.T) {
	t.Parallel()
	m := mender{t, hopBacklog(t, 1000)}
	m.configure(hopChannels("c1 c2") + memoryC2)
	m.want(1, "replay c1 --to c2", "c2 is a memory channel")
	m.want(1, "replay c2 --to c1", "only while its agent runs")
	m.want(1, "replay c1 --to c1", "into itself")
	m.want(1, "replay c1 --to c3", `no channel "c3"`)
	m.want(1, "replay c1 --to c2 --limit 0", "--limit")

	m.configure(hopChannels("c1 c2") + "a1.channels.c2.capacity = 300\n")
	m.want(1, "replay c1 --to c2", "a folder of c2, does not exist")
	m.want(1, "replay c2 --to c1", "a folder of c2, does not exist")
	m.makeFolders("c2")
	m.want(0, "replay c1 --to c2 --filter int(body)>=900 --limit 50", "moved 50 events")
	m.want(2, "replay c1 --to c2", "moved 250 events", "channel c2: ", "full")
	expect.Equal(t, m.bodies("c2"), slices.Concat(numbers(900, 950), numbers(0, 250))...)
	expect.Equal(t, m.bodies("c1"), slices.Concat(numbers(250, 900), numbers(950, 1000))...)
}

func TestReplayOwnsUpToEventsThatAreGone(t *testing.T) {
	t.Parallel()
	m := mender{t, hopBacklog(t, 1000)}
	m.configure(hopChannels("c1 c2"))
	m.makeFolders("c2")
	segments, _ := filepath.Glob(m.home + "/c1/data/*.wal")
	rig.Must(t, os.Remove(segments[0]))
	m.want(2, "replay c1 --to c2", "1000 events of c1 are in data files that are damaged or gone")
	m.want(0, "replay c1 --to c2", "moved 0 events")
}

func TestReplayLosesNothingWhicheverSideIsKilled(t *testing.T) {
	t.Parallel()
	const n = 200_000
	m, conf := mender{t, hopBacklog(t, n)}, hopChannels("c1 c2")
	m.configure(conf)
	m.makeFolders("c2")
	underWay := func() *rig.Process {
		before, command := rig.Size(m.home+"/c2/data"), m.spawn("replay c1 --to c2")
		command.Await("a put", func() bool { return rig.Size(m.home+"/c2/data") > before+1000 })
		return command
	}
	underWay().Kill()

	agent := rig.Start(t, m.home, conf)
	underWay().Kill()
	agent.AwaitLog("was replayed")
	command := underWay()
	agent.Kill()
	if code := command.Wait(); code != 0 {
		wantText(t, command.Log(), "the agent has gone")
	}
	m.want(0, "replay c1 --to c2")
	m.want(0, "inspect c1", "0 events are queued")
	m.wantAll(m.bodies("c2"), n, 4*5000)
}

func TestReplayIntoMemoryOutlastsAKill(t *testing.T) {
	t.Parallel()
	const n = 3000
	m, conf := mender{t, hopBacklog(t, n)}, hopChannels("c1 c2")+memoryC2
	agent := rig.Start(t, m.home, conf+drainedAt(10))
	command := m.spawn("replay c1 --to c2")
	command.AwaitLog("moved 5")
	m.want(1, "replay c1 --to c2", "another replay")
	command.Signal(syscall.SIGINT)
	if code := command.Wait(); code != 2 {
		t.Fatalf("Ctrl-C gave %d", code)
	}
	wantText(t, command.Log(), "events from c1 to c2", "interrupted")
	if queued := len(m.bodies("c2")); queued < 400 {
		t.Fatalf("c2 has %d events", queued)
	}
	agent.Kill()

	agent = rig.Start(t, m.home, conf+drainedAt(0))
	m.want(0, "replay c1 --to c2")
	tailStop(t, agent)
	m.want(0, "inspect c1", "0 events are queued")
	m.wantAll(strings.Fields(rig.Written(m.home+"/out")), n, 500)
}

func TestADumpThatNobodyReadsHoldsUpNothing(t *testing.T) {
	t.Parallel()
	const n = 100_000
	m := mender{t, hopBacklog(t, n)}
	agent := rig.Start(t, m.home, hopChannels("c1 c2"))
	m.stalledDump("c1")

	m.want(0, "replay c1 --to c2", fmt.Sprint("moved ", n))
	agent.Await("the data files to go", func() bool {
		segments, _ := filepath.Glob(m.home + "/c1/data/*.wal")
		open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", agent.Pid()))
		return len(segments) == 0 && !slices.ContainsFunc(open, func(fd string) bool {
			path, _ := os.Readlink(fd)
			return strings.Contains(path, "c1/data/segment")
		})
	})
	tailStop(t, agent)
}

func TestLockedFoldersAreBlamedOnWhatMayHoldThem(t *testing.T) {
	t.Parallel()
	m, conf := mender{t, hopBacklog(t, 100_000)}, hopChannels("c1 c2")
	m.makeFolders("c2")
	m.configure(conf + "a1.channels.c2.dataDirs = c1/data\n")
	m.want(1, "replay c1 --to c2", "dataDirs of its own")

	m.configure(conf)
	m.stalledDump("c1")
	m.want(0, "inspect c1", "100000 events are queued")
	m.want(1, "replay c1 --to c2", "another channel command")
	output, _ := rig.Run(t, m.home, "agent", "-f", "flume.conf")
	wantText(t, output, "a channel command that has yet to end")
}

func TestChannelCommandsFindTheAgentOfTheirFile(t *testing.T) {
	t.Parallel()
	m := mender{t, t.TempDir()}
	conf := "a1.sources = r1\na1.channels = c1 c2 c3\na1.channels.c1.type = memory\n" + memoryC2 +
		rig.Keys("a1.channels.c3", "type = org.apache.flume.channel.kafka.KafkaChannel\nkafka.bootstrap.servers = "+rig.Address(rig.FreePort(t))) +
		rig.Keys("a1.sources.r1", "type = seq\nchannels = c1\ntotalEvents = ${n}")
	start := func(file, events string) *rig.Process {
		agent := rig.Spawn(t, rig.Command(t, m.home, "agent", "-f", writeFile(t, filepath.Join(m.home, file), conf+"n = "+events)))
		agent.AwaitLog("agent started")
		agent.Await("its events", func() bool {
			socket := fmt.Sprintf("%s/.flume/run/a1.%d.sock", m.home, agent.Pid())
			return strings.Contains(m.want(0, "inspect c1 --socket "+socket), events+" events are queued")
		})
		return agent
	}
	start("three.conf", "3")
	start("five.conf", "5")
	writeFile(t, filepath.Join(m.home, "idle.conf"), conf+"n = 1")

	m.want(0, "replay c1 --to c2 -f five.conf", "moved 5 events")
	m.want(0, "inspect c1 -f three.conf", "memory channel", "3 events are queued")
	m.want(0, "inspect c2 -f three.conf", "0 events are queued")
	m.want(1, "replay c1 --to c2 -f idle.conf", "only while its agent runs")
	m.want(1, "dump -f three.conf", "c1, c2, c3")
	for _, line := range []string{"dump c3 -f three.conf", "inspect c3 -f idle.conf", "replay c3 --to c1 -f three.conf"} {
		m.want(1, line, "in a Kafka topic")
	}
	start("three.conf", "3")
	m.want(1, "replay c1 --to c2 -f three.conf", "several agents", "--socket")
}

func TestReplayTellsAgentsOfOneFileByTheirFolders(t *testing.T) {
	t.Parallel()
	running, stopped := mender{t, hopBacklog(t, 3)}, hopBacklog(t, 5)
	rig.Start(t, running.home, strings.ReplaceAll(hopChannels("c1 c2"), "= c1/", "= ${sys:dir}/c1/"), "-Ddir=.")
	running.want(0, "inspect c1 -Ddir="+stopped, "5 events are queued")
	running.want(1, "replay c1 --to c2 -Ddir="+stopped, "does not keep c1 in")
	running.want(0, "replay c1 --to c2 -Ddir=.", "moved 3 events")
}

func TestReplayAsRootLeavesTheFilesToTheirOwner(t *testing.T) {
	t.Parallel()
	m, owner := mender{t, hopBacklog(t, 10)}, os.Geteuid()
	m.configure(hopChannels("c1 c2"))
	m.makeFolders("c2")
	each := func(visit func(path string) error) {
		rig.Must(t, filepath.WalkDir(m.home, func(path string, _ fs.DirEntry, _ error) error { return visit(path) }))
	}
	if owner == 0 {
		owner = 4321
		rig.Must(t, os.Chmod(filepath.Dir(m.home), 0o755))
		each(func(path string) error { return os.Lchown(path, owner, owner) })
	}
	m.want(0, "replay c1 --to c2", "moved 10 events")
	each(func(path string) error {
		var stat syscall.Stat_t
		if err := syscall.Lstat(path, &stat); err != nil || int(stat.Uid) != owner {
			t.Errorf("%s belongs to %d, want %d (%v)", path, stat.Uid, owner, err)
		}
		return nil
	})
}

// A kill can leave puts unfinished in both channels, and writes that only the sink's journal knows of.
func TestReplayAfterACrashKeepsExactlyOnce(t *testing.T) {
	t.Parallel()
	const n = 300_000
	m := mender{t, t.TempDir()}
	rig.Append(t, filepath.Join(m.home, "log"), strings.Join(numbers(0, n), "\n")+"\n")
	conf := hopChannels("c1 c2 c3") + "a1.sources = r1\na1.sinks = k1 k3\n" +
		rig.Keys("a1.sources.r1", tailSource(filepath.Join(m.home, "log"))+"channels = c1 c2\npositionFile = position") +
		rig.Keys("a1.sinks.k1", rig.FileRoll("out")+"channel = c1") + rig.Keys("a1.sinks.k3", rig.FileRoll("moved")+"channel = c3")
	m.configure(conf)
	for range 4 {
		before, agent := rig.Size(m.home+"/out"), rig.Spawn(t, rig.Command(t, m.home, "agent", "-f", "flume.conf"))
		agent.Await("a write", func() bool { return rig.Size(m.home+"/out") > before || len(m.delivered()) >= n })
		agent.Kill()
		if output, code := rig.Run(t, m.home, m.args("replay c1 --to c3")...); code != 0 {
			wantText(t, output, "a crash interrupted")
		}
	}
	agent := rig.Start(t, m.home, conf)
	agent.Await("all events", func() bool { return len(m.delivered()) >= n })
	agent.Await("c2", func() bool { return len(m.bodies("c2")) >= n })
	agent.Kill()
	m.wantAll(m.delivered(), n, 0)
	m.wantAll(m.bodies("c2"), n, 0)
}

func (m mender) delivered() []string {
	return strings.Fields(rig.Written(m.home+"/out") + rig.Written(m.home+"/moved"))
}

func TestReplayIntoAKafkaChannel(t *testing.T) {
	t.Parallel()
	const n = 1000
	m, brokers := mender{t, hopBacklog(t, n)}, kafkatest.NewFake(t, kfake.SeedTopics(1, "flume-channel"))
	conf := hopChannels("c1") + "a1.channels = c1 c2\n" +
		rig.Keys("a1.channels.c2", brokers.Keys("type = org.apache.flume.channel.kafka.KafkaChannel", "consumer"))
	m.configure(conf)
	m.want(0, "replay c1 --to c2 --limit 400", "moved 400 events")
	agent := rig.Start(t, m.home, conf+drainedAt(0))
	m.want(0, "replay c1 --to c2", "moved 600 events")
	agent.Await("the events", func() bool { return len(m.delivered()) >= n })
	expect.Equal(t, m.delivered(), numbers(0, n)...)
}
