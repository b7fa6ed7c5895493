//go:build torture

package torture

import (
	"context"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"flume-agent/test/rig"
	"flume-agent/test/simdisk"
)

// rules is what a trial does to a flow, and expects of it.
type rules struct {
	mayRepeat bool
	// powerCuts puts each agent on a simulated disk, which skips the syncs of paths that hold unsynced, if that is set.
	powerCuts bool
	unsynced  string
}

// trial is one flow under way.
type trial struct {
	*testing.T
	flow
	rules
	*audit
	home  string
	dice  *rand.Rand
	order simdisk.Order
	diary strings.Builder
	// nodes is the agents, from the input on.
	nodes []*node
	tally tally

	// feeding ends when the feeders are to stop.
	feeding context.Context
	feeders sync.WaitGroup
}

// newTrial keeps the files if the test fails.
func newTrial(test *testing.T, name string, f flow, r rules, seed uint64) *trial {
	home, err := os.MkdirTemp("", fmt.Sprintf("torture-%s-%d-", name, seed))
	rig.Must(test, err)
	t := &trial{T: test, flow: f, rules: r, audit: newAudit(), home: home, dice: rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(name)))))}
	t.order = simdisk.InOrder
	if r.powerCuts && t.dice.IntN(2) == 0 {
		t.order = simdisk.AnyOrder
		t.note("sectors reach the disk in any order")
	}
	t.Cleanup(func() {
		if t.Failed() {
			rig.Must(t, os.WriteFile(t.path("schedule"), []byte(t.diary.String()), 0o600))
			t.Logf("the schedule, the logs and the other files are kept in %s", home)
		} else {
			rig.Must(t, os.RemoveAll(home))
		}
	})
	return t
}

func (t *trial) path(names ...string) string { return filepath.Join(t.home, filepath.Join(names...)) }

// note adds a line to the schedule, with the time and the number of the next event.
func (t *trial) note(format string, args ...any) {
	fmt.Fprintf(&t.diary, "%s %6d  %s\n", time.Now().Format("04:05.000"), t.issued(), fmt.Sprintf(format, args...))
}

// feed runs a feeder, with dice of its own, until feeding ends. It stays within reach of the output, since a busy machine may never catch up.
func (t *trial) feed(step func(dice *rand.Rand) error) {
	lead, longestPause := 5000, 8*time.Millisecond
	if t.powerCuts { // Each sync is a round trip to this process.
		lead, longestPause = 1500, 24*time.Millisecond
	}
	dice := rand.New(rand.NewPCG(t.dice.Uint64(), 0))
	t.feeders.Go(func() {
		for t.feeding.Err() == nil {
			// A disk that skips syncs loses events, and a wait for one of those would never end.
			if t.unsynced == "" && !t.hasSeen(t.lastAcknowledged()-lead) {
				time.Sleep(20 * time.Millisecond)
				continue
			}
			if err := step(dice); err != nil {
				t.Errorf("feeding: %v", err)
				return
			}
			pause(dice, longestPause)
		}
	})
}

func pause(dice *rand.Rand, most time.Duration) { time.Sleep(time.Duration(dice.Int64N(int64(most)))) }

func (t *trial) run(crashes int) verdict {
	var stopFeeding func()
	t.feeding, stopFeeding = context.WithCancel(t.Context())
	defer t.feeders.Wait()
	defer stopFeeding()
	t.build()
	for t.tally.kills+t.tally.cuts < crashes {
		t.step()
	}

	t.note("the last start")
	t.startAllBut(nil)
	t.awaitFlow()
	stopFeeding()
	t.feeders.Wait()
	patience := stuckAfter
	if t.unsynced != "" {
		patience = time.Second
	}
	t.waitUpTo(patience, func() bool { return t.caughtUp(t.issued()) }) // The verdict names what does not come.
	for _, n := range t.nodes {
		t.await("empty channels", func() bool { return n.queued() == 0 })
		n.stop()
	}
	v := t.verdict(t.rules)
	v.add(t.tally)
	return v
}

// step crashes one of the agents, and now and then all of them.
func (t *trial) step() {
	victim := pick(t.dice, t.nodes...)
	t.startAllBut(victim)
	switch choice := t.dice.IntN(8); {
	case victim.process == nil && choice < 2:
		t.note("%s is to crash in its recovery", victim.name)
		victim.launchToCrash()
	case victim.process == nil && choice == 2:
		t.note("%s starts without sinks, so that a backlog builds up", victim.name)
		victim.launch(false)
		victim.awaitStart()
		pause(t.dice, 300*time.Millisecond)
		victim.awaitMoment()
	case victim.process == nil && choice == 3:
		t.note("%s is to crash as it catches up", victim.name)
		pause(t.dice, 300*time.Millisecond)
		victim.launch(true)
		victim.awaitStart()
		victim.awaitMoment()
	default:
		t.note("%s is to crash under load", victim.name)
		t.startAllBut(nil)
		t.awaitFlow()
		if t.mishap != nil {
			t.mishap(t)
		}
		pause(t.dice, 100*time.Millisecond)
		victim.awaitMoment()
	}
	victim.crash()
	if t.dice.IntN(6) == 0 {
		for _, n := range t.nodes {
			if n.process != nil {
				n.awaitMoment()
				n.crash()
			}
		}
	}
	pause(t.dice, 20*time.Millisecond)
}

func (t *trial) startAllBut(spared *node) {
	for _, n := range slices.Backward(t.nodes) {
		if n != spared && n.process == nil {
			n.launch(true)
			n.awaitStart()
		}
	}
}

// awaitFlow waits for the arrival of an event that is yet to be made.
func (t *trial) awaitFlow() {
	fresh := t.issued()
	t.await("a new event in the output", func() bool { return t.hasSeen(fresh) })
}

func (t *trial) await(what string, done func() bool) {
	if t.waitUpTo(stuckAfter, done) {
		return
	}
	for _, n := range t.nodes {
		if n.process != nil {
			n.process.Quit()
		}
	}
	t.Fatalf("the flow is stuck: gave up waiting for %s; each agent's log ends with its stacks", what)
}

func (t *trial) waitUpTo(limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		for _, n := range t.nodes {
			n.mustLive()
		}
		if done() {
			return true
		}
	}
	return false
}
