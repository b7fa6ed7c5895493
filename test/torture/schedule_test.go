//go:build torture

package torture

import (
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"syscall"
	"time"

	"flume-agent/test/rig"
)

func pick[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }

// step is something that can befall a round. Its weight is 0 when it cannot.
// Weights follow from earlier choices alone, so that a seed always gives one schedule.
type step struct {
	name   string
	weight int
	run    func()
}

func when(possible bool, weight int) int {
	if possible {
		return weight
	}
	return 0
}

func (r *round) nextStep() step {
	outage := r.collector.down() || r.letters.down()
	var choices []step
	for _, s := range []step{
		{"reload", 8, func() { r.reload(r.edit()) }},
		{"reload that fails the check", 1, func() { r.refuse(r.edit(), "type = avro\nport = many") }},
		{"reload whose port is taken", 2, r.refusePort},
		{"outage", when(!r.collector.down(), 8), r.beginOutage},
		{"outage of the dead letters' collector", when(r.now.hasLetters() && !r.letters.down(), 4), func() { r.fail(r.letters) }},
		{"end of the outages", when(outage, 3), r.endOutages},
		{"wait for new events to arrive", when(r.flowing(), 2), r.awaitFlow},
		{"stop and start", when(r.mayStop(r.now), 2), func() { r.restart(r.now, func() {}) }},
		{"stop during a reload", when(r.mayStop(r.now), 2), r.stopDuringReload},
		{"kill and start", when(r.exact, 12), r.kill},
		{"rotate", when(r.log != nil, 6), func() { r.log.rotate() }},
		{"delete input", when(r.hazards&deletedInput != 0, 5), r.deleteInput},
		{"delete segments", when(r.hazards&deletedSegment != 0 && r.now.folder != "", 6), r.deleteSegments},
		{"delete output", when(r.hazards&deletedOutput != 0 && !r.now.diverted, 8), r.deleteOutput},
	} {
		choices = append(choices, slices.Repeat([]step{s}, s.weight)...)
	}
	return pick(r.dice, choices...)
}

// edit returns the topology with one or two changes.
func (r *round) edit() topology {
	t := r.now
	for range pick(r.dice, 1, 1, 2) {
		switch r.dice.IntN(10) {
		case 0:
			t.capacity = pick(r.dice, slices.DeleteFunc([]int{300, 600, 2000}, func(n int) bool { return n == t.capacity })...)
			r.note("  resize the channel to %d", t.capacity)
		case 1, 2, 3:
			if t.folder == "" {
				t.folder, t.capacity = pick(r.dice, "a", "a", "b"), max(300, t.capacity/2)
			} else {
				t.folder = pick(r.dice, "", "", map[string]string{"a": "b", "b": "a"}[t.folder])
			}
			r.note("  %s", t.describeChannel())
		case 4:
			t.channelName++
			r.note("  rename the channel")
		case 5:
			t.sinkName++
			r.note("  rename the sink")
		case 6:
			t.sourceName++
			r.note("  rename the sources")
		case 7:
			t.sourceEdit++
			r.note("  edit the sources")
		case 8:
			t.interceptorEdit++
			r.note("  edit an interceptor")
		case 9:
			t.sinkEdit++
			r.note("  edit the sink")
		}
	}
	return t
}

func (t topology) describeChannel() string {
	if t.folder == "" {
		return fmt.Sprintf("a memory channel of %d", t.capacity)
	}
	return fmt.Sprintf("a file channel of %d in %s", t.capacity, t.folder)
}

func (r *round) reload(next topology) {
	defer r.excuseEdit(next)()
	if !r.apply(next) {
		r.Fatal("a sound edit was refused")
	}
	r.now = next
}

// refuse makes an edit together with a source that cannot run.
func (r *round) refuse(next topology, source string) {
	defer r.excuseEdit(next)()
	if r.apply(next, source) {
		r.Fatal("an edit that cannot run was taken")
	}
}

func (r *round) refusePort() {
	port := rig.FreePort(r)
	holder, err := net.Listen("tcp", rig.Address(port))
	rig.Must(r, err)
	defer holder.Close()
	r.refuse(r.edit(), rig.Listen("avro", port))
}

// excuseEdit allows for the repeats that an edit may cause. Call it before the edit, and what it returns afterwards.
func (r *round) excuseEdit(next topology) (done func()) {
	// A renamed source is a new one. It has neither the open receipts of the old one nor, if it is a spooldir, its position in a file.
	renamed := r.excuseReplays(func(s sender) bool {
		return next.sourceName != r.now.sourceName && (s == spoolWriter || r.now.usesMemory())
	})
	// A file channel that closes keeps the events whose dead letters are only in memory.
	closes := r.now.folder != "" && (next.folder != r.now.folder || next.channelName != r.now.channelName)
	if !closes || !r.now.hasLetters() || r.now.lettersFile {
		return renamed
	}
	rejected := r.excuseUnsettled(func(n int, _ *entry) bool { return undated(n) }, 5)
	return func() {
		renamed()
		rejected()
	}
}

func (t topology) usesMemory() bool { return t.inMemory(primary) || t.inMemory(archive) }

func (r *round) excuseReplays(applies func(sender) bool) (done func()) {
	r.output.follow()
	var ends []func()
	for _, s := range r.now.senders {
		if s.replayable() && applies(s) {
			// A position is at the start of a batch or of a spooled file.
			ends = append(ends, r.excuseUnsettled(func(_ int, e *entry) bool { return e.sender == s }, 2*spooledLines))
		}
	}
	return func() {
		for _, end := range ends {
			end()
		}
	}
}

func (r *round) fail(c *collector) {
	o := pick(r.dice, refusing, refusing, hangsUp, stalled, forgetful)
	r.note("  the collector %s", o)
	c.set(o)
}

// beginOutage mostly lasts until the channel is full.
func (r *round) beginOutage() {
	r.fail(r.collector)
	if next := r.now; next.sink != "avro" {
		next.diverted = true
		r.reload(next)
	}
	if r.dice.IntN(4) > 0 {
		r.waitUpTo(3*time.Second, func() bool { return r.queued() > r.now.capacity-100 })
	}
}

func (r *round) endOutages() {
	r.recovering = true
	r.collector.set(noOutage)
	r.letters.set(noOutage)
	if next := r.now; next.diverted {
		next.diverted = false
		r.reload(next)
	}
}

// flowing reports whether new events must reach the main sink's destination.
func (r *round) flowing() bool {
	return !r.collector.down() && (r.now.rejection != sharedLetters || !r.letters.down())
}

// blocked reports whether a fault may keep a stop from draining the channels.
func (r *round) blocked() bool {
	return r.collector.down() || r.letters.down() || r.now.rejection == noDeadLetters
}

// mayStop keeps a stop that can lose events out of the rounds that are to have none.
func (r *round) mayStop(t topology) bool {
	pushed := slices.ContainsFunc(t.senders, func(s sender) bool { return !s.replayable() })
	return r.hazards&blockedStop != 0 || !r.blocked() || !pushed || !t.usesMemory()
}

func (r *round) stopDuringReload() {
	next, delay := r.edit(), pick(r.dice, 0, time.Millisecond, 10*time.Millisecond, 500*time.Millisecond)
	if !r.mayStop(next) {
		r.note("  with the channel left as it is, since a stop would lose events")
		next.folder = r.now.folder
	}
	r.restart(next, func() {
		r.writeConfig(next)
		r.agent.Signal(syscall.SIGHUP)
		time.Sleep(delay)
	})
}

// kill excuses only the call that a client has had no answer to, however recent the last reload.
func (r *round) kill() {
	r.agent.Kill()
	r.update(r.find(0, func(_ int, e *entry) bool { return e.sender == avroSender && !e.accepted }), excuse)
	r.start()
}

// restart stops the agent just after first, and starts it with next.
func (r *round) restart(next topology, first func()) {
	// A sink may be further from its next try than a stop waits.
	if r.recovering && !r.blocked() {
		r.awaitEmpty()
		r.recovering = false
		r.awaitFlow()
	} else if r.recovering && r.flowing() {
		r.awaitFlow()
	}
	edited := r.excuseEdit(next)
	replayed := r.excuseReplays(func(sender) bool { return r.blocked() && (r.now.usesMemory() || next.usesMemory()) })
	r.stop(first)
	edited()
	replayed()
	if r.blocked() {
		r.exposeToStop(next)
	}
	if r.log != nil && r.dice.IntN(2) == 0 {
		r.note("  rotate meanwhile")
		r.log.rotate()
	}
	r.now = next
	r.start()
}

// exposeToStop marks what memory channels may have held, and no source can read again.
func (r *round) exposeToStop(next topology) {
	r.output.follow()
	r.update(r.find(0, func(_ int, e *entry) bool { return !e.sender.replayable() }), func(e *entry) {
		for i := range e.copies {
			f := &e.copies[i]
			if (r.now.inMemory(route(i)) || next.inMemory(route(i))) && (!f.seen || f.excused > 0) {
				f.exposed |= blockedStop
			}
		}
	})
}
