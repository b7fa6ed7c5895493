//go:build torture

package torture

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"flume-agent/test/rig"
)

var rounds = flag.Int("rounds", 12, "how many rounds of the conservation test to run, each with the next seed")

const (
	stepsInRound = 10
	// stuckAfter is how long a flow may stand still with no fault. Sinks and sources wait up to 10 s between tries.
	stuckAfter = 40 * time.Second
)

// TestConservation checks that each accepted event is delivered, dead-lettered or counted as lost, whatever an
// operator does. Every round ends by lifting its faults, so what was still queued must then be delivered too.
func TestConservation(t *testing.T) {
	var mu sync.Mutex
	var sum balance
	sideBySide(t, *rounds, func(i int) string { return fmt.Sprint("seed=", *seed+uint64(i)) }, func(t *testing.T, i int) {
		b := newRound(t, *seed+uint64(i)).run()
		mu.Lock()
		defer mu.Unlock()
		sum.accepted, sum.missing, sum.repeated = sum.accepted+b.accepted, sum.missing+b.missing, sum.repeated+b.repeated
	})
	t.Logf("%d rounds: %d accepted, %d missing, %d repeated", *rounds, sum.accepted, sum.missing, sum.repeated)
}

// round is one flow, and a short schedule of what befalls it.
type round struct {
	*testing.T
	*ledger
	home     string
	dice     *rand.Rand
	schedule strings.Builder
	// hazards is the destructive faults that the round may have.
	hazards hazard

	now topology
	// folders is those that the main channel has had. Each may hold events that a reload left behind.
	folders []string
	// exact is set while every event has gone through one file channel, and nothing else can explain a repeat.
	exact bool
	// recovering is set from the end of an outage until the channels have been seen empty.
	recovering bool

	agent       *rig.Process
	starts      int
	monitorPort int
	counted     losses
	// changing is held during a reload or a stop.
	changing sync.RWMutex

	ports   map[sender]int
	log     *rotatingLog
	feeding context.Context
	feeders sync.WaitGroup
	paused  atomic.Bool

	collector, letters *collector
	output             *outputFolder
}

func newRound(t *testing.T, seed uint64) *round {
	home, err := os.MkdirTemp("", fmt.Sprintf("torture-%d-", seed))
	rig.Must(t, err)
	r := &round{
		T: t, home: home, dice: rand.New(rand.NewPCG(seed, 1)), monitorPort: rig.FreePort(t),
		ports: map[sender]int{}, counted: losses{map[string]amount{}, map[claim]bool{}},
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the schedule was:\n%sthe files are kept in %s; repeat with -run Conservation -seed %d -rounds 1", &r.schedule, home, seed)
		} else {
			rig.Must(t, os.RemoveAll(home))
		}
	})
	r.chooseFlow()
	r.ledger = newLedger(1 + when(r.now.rejection == sharedLetters, 1))
	r.collector, r.letters = newCollector(t, r.ledger, primary, r.now.sink != "avro"), newCollector(t, r.ledger, archive, false)
	r.output = &outputFolder{ledger: r.ledger, dir: r.path("out"), offsets: map[string]int64{}}
	r.note("%v, %s, %s; %s", r.now.senders, r.now.describeChannel(), r.now.sink, r.now.rejection)
	return r
}

// chooseFlow draws the round's hazards, and a flow that they can befall.
func (r *round) chooseFlow() {
	r.hazards = pick(r.dice, 0, 0, 0, deletedInput, deletedSegment, deletedOutput) | pick(r.dice, 0, blockedStop)
	pushing, reading := pick(r.dice, avroSender, avroSender, syslogSender, netcatSender), pick(r.dice, logWriter, logWriter, spoolWriter)
	if r.hazards&deletedInput != 0 {
		pushing = avroSender // What a stream source counts, in bytes, would cover for lost input.
	}
	t := topology{
		senders: pick(r.dice, []sender{pushing}, []sender{reading}, []sender{pushing, reading}),
		sink:    pick(r.dice, "avro", "avro", "hdfs", "hdfs", "hdfs", "file_roll"), rejection: noRejection, lettersFile: r.dice.IntN(2) == 0,
		folder: pick(r.dice, "", "a"), capacity: pick(r.dice, 300, 600, 2000), segmentSize: pick(r.dice, 10_000, 1<<30),
	}
	switch {
	case r.hazards&deletedInput != 0 && !slices.Contains(t.senders, reading):
		t.senders = append(t.senders, reading)
	case r.hazards&deletedSegment != 0:
		t.folder = "a"
	case r.hazards&deletedOutput != 0 && t.sink == "avro":
		t.sink = "file_roll"
	}
	if t.sink == "hdfs" {
		t.rejection = pick(r.dice, noRejection, noDeadLetters, deadLetters, sharedLetters)
	}
	// Few flows are exactly once by chance.
	if r.hazards == 0 && r.dice.IntN(2) == 0 {
		t.senders, t.folder, t.rejection = pick(r.dice, []sender{reading}, []sender{avroSender, reading}), "a", noRejection
	}
	r.now = t
	// A kill loses what a stream source is reading, and the log's count of losses.
	r.exact = r.hazards&^blockedStop == 0 && t.folder != "" && t.rejection == noRejection &&
		!slices.Contains(t.senders, syslogSender) && !slices.Contains(t.senders, netcatSender)
}

func (r *round) path(names ...string) string { return filepath.Join(r.home, filepath.Join(names...)) }

// note adds a line to the schedule, with the time and the number of the next event.
func (r *round) note(format string, args ...any) {
	fmt.Fprintf(&r.schedule, "%s %6d  %s\n", time.Now().Format("04:05.000"), r.issued(), fmt.Sprintf(format, args...))
}

func (r *round) run() balance {
	var stopFeeding func()
	r.feeding, stopFeeding = context.WithCancel(r.Context())
	defer r.feeders.Wait()
	defer stopFeeding()
	for _, s := range r.now.senders {
		r.startSender(s)
	}
	r.start()
	for range stepsInRound {
		pause(r.dice, 400*time.Millisecond)
		s := r.nextStep()
		r.note("%s, with %d queued", s.name, r.queued())
		s.run()
	}

	r.note("lift the faults")
	r.endOutages()
	r.awaitFlow()
	stopFeeding()
	r.feeders.Wait()
	r.deliverQueued()
	r.note("the last stop")
	r.stop(func() {})
	for _, path := range rig.Files(r.output.dir) {
		r.output.collect(path, r.read(path), 0)
	}

	b := r.balance(r.counted)
	r.Logf("%d accepted, %d missing, %d repeated; counted: %v", b.accepted, b.missing, b.repeated, r.counted.byReason)
	for _, problem := range b.problems {
		r.Error(problem)
	}
	return b
}

// deliverQueued has the sink take what it rejected, and opens each folder in which a file channel may have left events.
func (r *round) deliverQueued() {
	if next := r.now; next.rejection == noDeadLetters {
		r.note("accept events without a time")
		next.rejection = noRejection
		r.reload(next)
	}
	r.awaitEmpty()
	for _, folder := range r.folders {
		if next := r.now; next.folder != folder {
			r.note("open the channel's folder %s", folder)
			next.folder = folder
			r.reload(next)
			r.awaitEmpty()
		}
	}
	// The balance names what does not come.
	r.waitUpTo(stuckAfter, func() bool {
		r.output.follow()
		return len(r.find(0, func(_ int, e *entry) bool {
			return e.accepted && slices.ContainsFunc(e.copies, func(f fate) bool { return !f.seen && f.exposed == 0 })
		})) == 0
	})
	r.awaitEmpty()
}

// hasArrived reports whether the main sink has delivered an event of a sender's, from number first on.
func (r *round) hasArrived(from sender, first int) bool {
	r.output.follow()
	return len(r.find(first, func(_ int, e *entry) bool { return e.sender == from && e.copies[primary].seen })) > 0
}

// awaitFlow waits for the arrival, from each sender, of an event that is yet to be made.
func (r *round) awaitFlow() {
	fresh := r.issued()
	for _, s := range r.now.senders {
		r.await(fmt.Sprint("a new event from ", s), func() bool { return r.hasArrived(s, fresh) })
	}
}

// awaitEmpty holds the senders back until the channels are empty.
func (r *round) awaitEmpty() {
	r.paused.Store(true)
	defer r.paused.Store(false)
	r.await("empty channels", func() bool { return r.queued() == 0 })
}

func (r *round) await(what string, done func() bool) {
	if !r.waitUpTo(stuckAfter, done) {
		_, state := rig.Get(r, r.monitorPort, "/metrics")
		rig.Must(r, os.WriteFile(r.path("metrics.json"), []byte(state), 0o600))
		r.agent.Quit()
		r.Fatalf("the flow is stuck: gave up waiting for %s; the agent's log ends with its stacks", what)
	}
}

func (r *round) waitUpTo(limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); time.Sleep(25 * time.Millisecond) {
		if !r.agent.Alive() {
			r.Fatal("the agent ended by itself")
		}
		if done() {
			return true
		}
	}
	return false
}
