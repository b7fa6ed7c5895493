//go:build torture

// Package torture kills, reloads and stops the agent again and again under load, and audits
// its output from outside. docs/reliability.md has the method and a long run's figures.
package torture

import (
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"flume-agent/test/rig"
)

var (
	crashes = flag.Int("crashes", 75, "how many times to kill the agent, over all scenarios")
	seed    = flag.Uint64("seed", 1, "the seed of every choice; timing still varies")
)

// scenario is a flow and what befalls it.
type scenario struct {
	// source returns the source's keys, and starts feeding it.
	source func(*trial) string
	// channel returns the channel's keys for one run.
	channel func(*trial) string
	// mishap, if set, happens between the recovery and the next kill.
	mishap func(*trial)
}

func TestTorture(t *testing.T) {
	scenarios := map[string]scenario{
		"avro-file":                 {source: avroClients, channel: fileChannel},
		"avro-file-full-disk":       {source: avroClients, channel: fileChannelOnSmallDisk, mishap: fillDisk},
		"taildir-file-copytruncate": {source: rotatedLog("copytruncate"), channel: fileChannel},
		"taildir-memory-rename":     {source: rotatedLog("create"), channel: memoryChannel},
		"spooldir-memory":           {source: spooledFiles, channel: memoryChannel},
	}
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newTrial(t, s).run((*crashes + len(scenarios) - 1) / len(scenarios))
		})
	}
}

// trial is one scenario under way.
type trial struct {
	*testing.T
	scenario
	*audit
	home  string
	dice  *rand.Rand
	agent *rig.Process

	// feeding ends when the feeders are to stop.
	feeding context.Context
	feeders sync.WaitGroup
}

func newTrial(t *testing.T, s scenario) *trial {
	home := t.TempDir()
	return &trial{T: t, scenario: s, audit: newAudit(filepath.Join(home, "out")), home: home, dice: rand.New(rand.NewPCG(*seed, 0))}
}

// feed runs a feeder, with dice of its own, until feeding ends.
func (t *trial) feed(step func(dice *rand.Rand) error) {
	dice := rand.New(rand.NewPCG(t.dice.Uint64(), 0))
	t.feeders.Go(func() {
		for t.feeding.Err() == nil {
			if err := step(dice); err != nil {
				t.Errorf("feeding: %v", err)
				return
			}
			pause(dice, 4*time.Millisecond)
		}
	})
}

func pause(dice *rand.Rand, most time.Duration) { time.Sleep(time.Duration(dice.Int64N(int64(most)))) }

func (t *trial) run(crashes int) {
	var stopFeeding func()
	t.feeding, stopFeeding = context.WithCancel(t.Context())
	defer t.feeders.Wait()
	defer stopFeeding()
	source, sink := t.source(t), rig.FileRoll(t.out)+"sink.serializer = header_and_text\n"
	deadSink := rig.To("avro", rig.FreePort(t))

	for range crashes {
		switch t.dice.IntN(8) {
		case 0: // A kill during the recovery.
			t.launch(source, sink)
			pause(t.dice, 30*time.Millisecond)
		case 1: // A backlog builds up.
			t.launch(source, deadSink)
			t.agent.AwaitLog("agent started")
			pause(t.dice, 300*time.Millisecond)
		default:
			t.launch(source, sink)
			t.awaitFlow()
			if t.mishap != nil {
				t.mishap(t)
			}
			pause(t.dice, 100*time.Millisecond)
		}
		t.kill()
		pause(t.dice, 20*time.Millisecond)
	}

	t.launch(source, sink)
	t.awaitFlow()
	stopFeeding()
	t.feeders.Wait()
	for deadline := time.Now().Add(rig.Patience / 4); !t.caughtUp(t.issued()) && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	if code := t.agent.Stop(); code != 0 {
		t.Errorf("the last stop gave exit code %d", code)
	}
	v := t.verdict(t.T)
	t.Logf("%d kills: %d acknowledged, %d lost, %d invented or altered, %d repeated", crashes, v.acknowledged, len(v.lost), len(v.invented), v.repeated)
	if len(v.lost)+len(v.invented) > 0 {
		t.Errorf("the first lost: %v; the first invented: %.200q", v.lost[:min(len(v.lost), 20)], v.invented[:min(len(v.invented), 3)])
	}
}

func (t *trial) launch(source, sink string) {
	rig.Must(t, os.WriteFile(rig.ConfPath(t.home), []byte(rig.Flow(source, t.channel(t), sink)), 0o600))
	t.agent = rig.Spawn(t, rig.Command(t, t.home, "agent", "-f", rig.ConfPath(t.home)))
}

// awaitFlow waits for the arrival of an event that is yet to be made.
func (t *trial) awaitFlow() {
	fresh := t.issued()
	t.agent.Await("a new event in the output", func() bool { return t.newestSeen() >= fresh })
}

func (t *trial) kill() {
	if !t.agent.Alive() {
		t.Fatal("the agent ended by itself")
	}
	t.agent.Kill()
	if log := t.agent.Log(); strings.Contains(log, "damaged") || strings.Contains(log, "panic") {
		t.Fatalf("a kill must leave nothing worse than a torn tail:\n%s", log)
	}
}
