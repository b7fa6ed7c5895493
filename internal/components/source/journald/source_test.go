package journald

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

func TestConformance(t *testing.T) {
	j := newFakeJournal(t)
	flumetest.TestSource(t, flumetest.NewRig(t, j.keys), Spec, func() []string {
		bodies := []string{fmt.Sprint("a", j.written), fmt.Sprint("b", j.written)}
		j.add(bodies...)
		return bodies
	})
}

// instance is an open source.
type instance struct {
	*flumetest.Rig
	t      *testing.T
	source flume.Source
	out    *flumetest.Output
	stop   func()
}

func (j *fakeJournal) open(keys string, cursors *flumetest.Cursors) *instance {
	j.t.Helper()
	i := &instance{Rig: flumetest.NewRig(j.t, j.keys+keys), t: j.t, out: &flumetest.Output{Cursors: cursors}}
	if cursors != nil {
		i.Cursors = cursors
	}
	i.source = flumetest.Build(j.t, i.Rig, Spec)
	expect.NoError(j.t, i.source.Open(j.t.Context()))
	closeOnce := sync.OnceFunc(func() { expect.NoError(j.t, i.source.Close(context.Background())) })
	j.t.Cleanup(closeOnce)
	i.stop = closeOnce
	return i
}

func (i *instance) run() *instance {
	stopReading, closeSource := flumetest.Run(i.t, i.source, i.out), i.stop
	i.stop = func() { stopReading(); closeSource() }
	return i
}

// expect waits for the bodies, stops the source, and checks that there were no others.
func (i *instance) expect(bodies ...string) *instance {
	i.t.Helper()
	i.out.Await(i.t, len(bodies))
	i.stop()
	expect.Equal(i.t, flumetest.Bodies(i.out.Events()), bodies...)
	return i
}

func (j *fakeJournal) statePath() string { return filepath.Join(j.stateDir, "position") }

func (j *fakeJournal) state() string {
	data, _ := os.ReadFile(j.statePath())
	return string(data)
}

func (j *fakeJournal) setState(text string) {
	expect.NoError(j.t, os.WriteFile(j.statePath(), []byte(text), 0o600))
}

func (j *fakeJournal) awaitSaved(number int) {
	expect.Eventually(j.t, "a save", func() bool { return strings.Contains(j.state(), cursorOf(number)) })
}

func TestTheEndIsSavedBeforeOpenReturns(t *testing.T) {
	j := newFakeJournal(t)
	j.add("old", "older")
	first := j.open("startAt = end", nil)
	atOpen := j.state()
	first.stop()
	j.setState(atOpen)
	j.add("new")
	j.open("startAt = end", nil).run().expect("new")
}

func TestTheEndOfAnEmptyJournalIsItsBeginning(t *testing.T) {
	j := newFakeJournal(t)
	expect.NoError(t, os.Remove(j.dir))
	j.open("startAt = end", nil).stop()
	expect.NoError(t, os.Mkdir(j.dir, 0o700))
	j.add("first", "second")
	j.open("startAt = end", nil).run().expect("first", "second")
}

func TestAChangedFilterAppliesFromThePosition(t *testing.T) {
	j := newFakeJournal(t)
	j.add("a1\n_SYSTEMD_UNIT=a.service", "b1\n_SYSTEMD_UNIT=b.service")
	first := j.open("units = a", nil).run()
	j.awaitSaved(2)
	if skipped := first.expect("a1").Metrics.Value("EntrySkippedCount"); skipped != 1 {
		t.Errorf("%v skipped", skipped)
	}
	j.add("b2\n_SYSTEMD_UNIT=b.service")
	j.open("units = b", nil).run().expect("b2")
}

func TestVacuumedEntries(t *testing.T) {
	for vacuumed, losses := range [][]flume.Loss{nil, nil, {{Reason: flume.Deleted}}} {
		j := newFakeJournal(t)
		j.add("1")
		j.open("", nil).run().expect("1")
		j.add("2", "3")
		j.vacuum(vacuumed)
		expect.Equal(t, j.open("", nil).run().expect([]string{"2", "3"}[len(losses):]...).Losses(), losses...)
	}
}

func TestAGapIsALossOnlyIfTheEntryBeforeItIsGone(t *testing.T) {
	j := newFakeJournal(t)
	j.add("1")
	j.written++
	j.add("3")
	i := j.open("", nil).run()
	j.awaitSaved(3)
	j.add("4")
	j.awaitSaved(4)
	expect.Equal(t, i.Losses())
	j.entries, j.written = nil, 10
	j.add("11")
	expect.Eventually(t, "a loss", func() bool { return len(i.Losses()) > 0 })
	expect.Equal(t, i.expect("1", "3", "4", "11").Losses(), flume.Loss{Reason: flume.Deleted})
}

// crash leaves a state that is saved after "2", an earlier save after "1", and a channel's cursor after "3".
func crash(t *testing.T) (j *fakeJournal, cursor flume.Cursor, earlier string) {
	j = newFakeJournal(t)
	cursors := &flumetest.Cursors{Keep: true}
	i := j.open("", cursors)
	i.out.Cursors = &flumetest.Cursors{} // Nothing is forgotten here.
	i.run()
	j.add("1")
	j.awaitSaved(1)
	earlier = j.state()
	j.add("2")
	j.awaitSaved(2)
	expect.Eventually(t, "the end of that save", func() bool { return i.source.(*source).progress.after(chunk{}).saved == 2 })
	saved := j.state()
	j.add("3")
	i.expect("1", "2", "3")
	j.setState(saved)
	j.add("4")
	return j, i.out.Cursors.Stored()[0], earlier
}

func TestACursorExtendsOnlyTheStateThatItNames(t *testing.T) {
	for name, c := range map[string]struct {
		change func(j *fakeJournal, earlier string)
		want   string
	}{
		"untouched": {func(*fakeJournal, string) {}, "4"},
		"deleted":   {func(j *fakeJournal, _ string) { _ = os.Remove(j.statePath()) }, "1 2 3 4"},
		"restored":  {(*fakeJournal).setState, "2 3 4"},
		"edited": {func(j *fakeJournal, _ string) {
			j.setState(strings.Replace(j.state(), cursorOf(2), cursorOf(1), 1))
		}, "2 3 4"},
		"written by hand": {func(j *fakeJournal, _ string) {
			j.setState("\ufeff{\"version\": 1, \"cursor\": \"" + cursorOf(1) + "\"}\r\n")
		}, "2 3 4"},
	} {
		t.Run(name, func(t *testing.T) {
			j, cursor, earlier := crash(t)
			c.change(j, earlier)
			cursors := &flumetest.Cursors{Keep: true}
			cursors.Store(cursor)
			j.open("", cursors).run().expect(strings.Fields(c.want)...)
			expect.Equal(t, cursors.Stored())
		})
	}
}

func TestUnfinishedPutsAreVoidedOnlyIfTheyAreReadAgain(t *testing.T) {
	j, cursor, _ := crash(t)
	voids := func() bool {
		cursors := &flumetest.Cursors{Keep: true, Torn: []flume.Cursor{cursor}}
		j.open("startAt = end", cursors).stop()
		return cursors.Voided
	}
	first, afterAnotherCrash := voids(), voids()
	j.vacuum(3)
	vacuumed := voids()
	expect.NoError(t, os.Remove(j.statePath()))
	expect.Equal(t, []bool{first, afterAnotherCrash, vacuumed, voids()}, true, true, false, false)
}

func TestAbandonedEventsAreReadAgainWithoutARestart(t *testing.T) {
	j := newFakeJournal(t)
	j.add("1")
	i := j.open("", nil)
	i.out.Hold.Store(true)
	i.run().out.Await(t, 1)
	i.out.Hold.Store(false)
	i.out.Abandon()
	i.expect("1", "1")
}

func TestADeletedStateFolderIsWrittenAgain(t *testing.T) {
	j := newFakeJournal(t)
	j.add("1")
	j.open("", nil).run()
	j.awaitSaved(1)
	expect.NoError(t, os.Rename(j.stateDir, filepath.Join(t.TempDir(), "gone")))
	j.awaitSaved(1)
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	j := newFakeJournal(t)
	open := func(keys string) error {
		return flumetest.Build(t, flumetest.NewRig(t, keys), Spec).Open(t.Context())
	}
	expect.Error(t, open("journalctl = "+filepath.Join(j.dir, "none")), "journalctl, which is missing")
	j.setState("{")
	expect.Error(t, open(j.keys), "position is damaged")
	j.setState(`{"version": 2}`)
	expect.Error(t, open(j.keys), "has version 2")
	expect.NoError(t, os.Remove(j.statePath()))
	j.open("", nil)
	expect.Error(t, open(j.keys), "in use by another")
	j.write("failure", "Permission denied")
	expect.Error(t, open(j.keys), "Permission denied (the agent's user needs the group systemd-journal")
}

func TestRunSaysWhyJournalctlEnded(t *testing.T) {
	j := newFakeJournal(t)
	j.add("1")
	i := j.open("", nil)
	ended := make(chan error)
	go func() { ended <- i.source.Run(t.Context(), i.out) }()
	i.out.Await(t, 1)
	j.write("failure", "Out of memory.")
	expect.Error(t, <-ended, "journalctl failed: exit status 1: Out of memory.")
}

func TestFilesThatCannotBeReadAreCountedUntilTheyCan(t *testing.T) {
	j := newFakeJournal(t)
	j.add("1")
	i := j.open("", nil).run()
	awaitStuck := func(n float64) {
		expect.Eventually(t, fmt.Sprint(n, " stuck files"), func() bool { return i.Metrics.Value("StuckFileCount") == n })
	}
	j.write("remarks", "Hint: You are currently not seeing messages from other users and the system.")
	j.write("readable.journal", "")
	machine := filepath.Join(j.dir, strings.Repeat("a", 32))
	// Not even root can open a link to itself.
	expect.NoError(t, os.Mkdir(machine, 0o700), os.Symlink("system.journal", filepath.Join(machine, "system.journal")))
	awaitStuck(1)
	expect.NoError(t, os.RemoveAll(machine))
	awaitStuck(0)
}
