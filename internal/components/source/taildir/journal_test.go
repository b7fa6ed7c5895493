package taildir

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/routine"
	"flume-agent/internal/testing/expect"
)

const journalName = positionsName + journalSuffix

// saving runs the saving loop until the result is called.
func (s *stepper) saving() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var loop routine.Group
	loop.Go(func() { (&source{tailer: s.tailer}).keepSaving(ctx) })
	return func() { cancel(); loop.Wait() }
}

func TestDeliveryIsOnRecordWithin100Milliseconds(t *testing.T) {
	for _, delivery := range []time.Duration{0, time.Second} {
		stepped(t, func(s *stepper) {
			s.append("app.log", "")
			s.start("app.log", "writePosInterval = 60000")
			stop := s.saving()
			s.pass(time.Second)
			s.out.Hold.Store(true)
			s.append("app.log", "1\n")
			s.expect("1")
			time.Sleep(delivery)
			s.out.Commit()
			time.Sleep(100 * time.Millisecond)
			synctest.Wait()
			idle := len(s.saveSoon) == 0
			stop()
			expect.Equal(t, []string{s.read(positionsName)}, s.flumePosition("app.log", 0))
			s.crash(nothing)
			s.expect()
			expect.Equal(t, []bool{idle}, true)
		})
	}
}

func TestDeliveryDuringTheDrainIsOnRecord(t *testing.T) {
	logs := newFolder(t)
	logs.append("app.log", "1\n")
	out := new(flumetest.Output)
	out.Hold.Store(true)
	stop := flumetest.Run(t, flumetest.Open(t, flumetest.NewRig(t, logs.keys("app.log", "writePosInterval = 60000")), Spec), out)
	out.Await(t, 1)
	expect.Eventually(t, "the first save", func() bool { _, err := os.Stat(logs.positionFile()); return err == nil })
	stop()
	out.Commit()
	expect.Eventually(t, "the journal", func() bool {
		text, _ := os.ReadFile(logs.path(journalName))
		return strings.Contains(string(text), `"pos":2`)
	})
}

func TestJournalHasOnlyWhatChanged(t *testing.T) {
	stepped(t, func(s *stepper) {
		for i := range 100 {
			s.append(fmt.Sprint(i, ".log"), fmt.Sprintln(i))
		}
		s.start(".*log")
		s.news()
		s.must(s.save())
		s.append("7.log", "more\n")
		s.remove("8.log")
		s.expectInTheEnd("more")
		s.must(s.note())
		s.must(s.note())
		journal := s.read(journalName)
		expect.Equal(t, []int{strings.Count(journal, "\n"), strings.Count(journal, `"inode"`)}, 1, 2)
		s.stop()
		if _, err := os.Stat(s.path(journalName)); err == nil {
			t.Fatal("the journal outlasted a save")
		}
	})
}

func TestLongJournalBecomesASave(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.start("app.log")
		s.must(s.save())
		s.append("app.log", "1\n")
		s.expect("1")
		s.keeper.journalBytes = 2 << 20
		s.must(s.note())
		expect.Equal(t, []string{s.read(positionsName)}, s.flumePosition("app.log", 2))
	})
}

// FuzzJournal starts with any text after the journal's first line, which must still count.
func FuzzJournal(f *testing.F) {
	f.Add(`{"generation":GENERATION,"files":[{"inode":1,"pos":`)
	f.Add("\x00\x00\x00\x00")
	f.Add(`{"generation":GENERATION,"files":[null]}`)
	f.Add(`{"generation":GENERATION,"files":[{"file":"","cause":"x","safe":{"length":-1}}],"gone":[0]}`)
	f.Fuzz(func(t *testing.T, rest string) {
		stepped(t, func(s *stepper) {
			s.start("app.log")
			s.must(s.save())
			s.append("app.log", "1\n")
			s.expect("1")
			s.must(s.note())
			s.append(journalName, strings.ReplaceAll(rest, "GENERATION", fmt.Sprint(s.keeper.generation.Load())))
			s.crash(func() { s.append("app.log", "2\n") })
			s.expect("2")
		})
	})
}

func BenchmarkNoteAmongManyFiles(b *testing.B) {
	s := &stepper{folder: newFolder(b), tb: b}
	for i := range 10_000 {
		s.append(fmt.Sprint(i, ".log"), fmt.Sprintln(i))
	}
	s.start(".*log")
	defer s.kill()
	s.news()
	s.must(s.save())
	f := s.byPath[s.path("0.log")]
	for b.Loop() {
		s.locked(func() { f.puts++; s.touch(f) })
		s.must(s.note())
	}
}
