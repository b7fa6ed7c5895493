package taildir

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/testing/expect"
)

// expectLostOnce also checks that the next start counts nothing.
func (s *stepper) expectLostOnce(reason flume.Reason, bytes int64) {
	s.tb.Helper()
	s.pass(3 * quietTime)
	expect.Equal(s.tb, s.rig.Losses(), flume.Loss{Reason: reason, Bytes: bytes})
	s.restart(func() {})
	s.pass(3 * quietTime)
	s.expectMetric("LostByteCount", 0)
}

func TestFilesDeletedBeforeTheirTurn(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.start(".*", "maxOpenFiles = 2")
		for i := range 5 {
			s.append(fmt.Sprint(i), "")
		}
		s.look()
		for i := range 5 {
			s.append(fmt.Sprint(i), fmt.Sprintln("log", i))
			s.notice(fmt.Sprint(i))
			s.remove(fmt.Sprint(i))
		}
		s.expectInTheEnd("log 0", "log 1")
		s.expectLostOnce(flume.Deleted, 18)
	})
}

func TestLossOfUnknownSizeIsLogged(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("1", "")
		s.append("2", "")
		s.start(".*", "maxOpenFiles = 2")
		s.restart(func() { s.remove("2"); s.append("3", "") })
		s.expectInTheEnd()
		expect.Equal(t, s.rig.Losses())
		s.gzip("a.gz", "1\n")
		s.look()
		s.remove("a.gz")
		s.expectInTheEnd()
		expect.Equal(t, s.rig.Losses(), flume.Loss{Reason: flume.Deleted})
	})
}

func TestDeletedFileStillOpenAtAStop(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", "1\n2\n")
		s.start("app.log", "batchSize = 1")
		s.put()
		s.append("app.log", "3\n")
		s.remove("app.log")
		s.reload()
		s.put()
		s.expectMetric("LostByteCount", 0)
		s.restart(func() { s.expectLog("closing before the end of a deleted") })
		s.expect("1", "2")
		s.expectLostOnce(flume.Deleted, 2)
	})
}

func TestTruncationBehindAFullChannel(t *testing.T) {
	interruptions(t, func(s *stepper, during func(func())) {
		s.append("app.log", "1\n2\n")
		s.start("app.log", "batchSize = 1")
		s.put()
		s.append("app.log", "3\n")
		s.look()
		during(func() { s.write("app.log", "new, and longer than the old\n") })
		s.expect("1", "new, and longer than the old")
		s.expectLostOnce(flume.Truncated, 4)
	})
}

func TestEventsThatNeverBecameSafe(t *testing.T) {
	for _, closeChannel := range []func(*stepper){
		func(s *stepper) { s.out.Abandon() },
		func(s *stepper) { s.restart(func() {}) },
	} {
		stepped(t, func(s *stepper) {
			s.out.Hold.Store(true)
			s.append("app.log", "1\n")
			s.start("app.log")
			s.expect("1")
			s.write("app.log", "")
			s.expect()
			s.expectMetric("LostByteCount", 0)
			closeChannel(s)
			s.expectLostOnce(flume.Truncated, 2)
		})
	}
}

func TestFileThatVanishesWithItsFolder(t *testing.T) {
	for _, certainty := range []func(*stepper){
		func(s *stepper) { s.append("pod/other", "") },
		func(s *stepper) { time.Sleep(s.AbsentTimeout); s.must(s.save()) },
	} {
		stepped(t, func(s *stepper) {
			s.append("pod/app.log", "1\n")
			s.start("*/app.log")
			s.restart(func() { s.must(os.RemoveAll(s.path("pod"))) })
			s.expectInTheEnd()
			s.expectLog("out of sight")
			s.expectMetric("LostByteCount", 0)
			certainty(s)
			s.expectLostOnce(flume.Deleted, 2)
		})
	}
}

func TestRoomThatAWriterGivesBackIsNoLoss(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", "1\n")
		s.must(os.Truncate(s.path("app.log"), 1<<20))
		s.start("app.log")
		s.expect("1")
		s.writeAt("app.log", 2, "2\n")
		s.must(os.Chtimes(s.path("app.log"), time.Time{}, time.Now()))
		s.look()
		s.must(os.Truncate(s.path("app.log"), 4))
		s.expectInTheEnd("2")
		s.expectMetric("LostByteCount", 0)
	})
}

// notice is what the watcher does after a write, also while the channel is full.
func (s *stepper) notice(name string) {
	s.locked(func() { s.noticeWrite(s.path(name)); s.measureWritten() })
}

func TestEveryTruncationBehindAFullChannelIsCounted(t *testing.T) {
	for _, header := range []string{"", "id\n"} {
		for _, interrupt := range []func(*stepper){func(*stepper) {}, (*stepper).reload, func(s *stepper) { s.restart(func() {}) }} {
			stepped(t, func(s *stepper) {
				s.append("app.log", header+"1\n")
				s.start("app.log")
				for _, text := range []string{"a long line\n", "2\n", "3\n", "last\n"} {
					s.write("app.log", header+text)
					s.notice("app.log")
				}
				interrupt(s)
				s.expectInTheEnd(strings.Fields(header + "last")...)
				s.expectMetric("FileTruncatedCount", 4)
				s.expectLostOnce(flume.Truncated, int64(4*len(header)+len("1\na long line\n2\n3\n")))
			})
		}
	}
}

func TestRewritesAreBounded(t *testing.T) {
	stepped(t, func(s *stepper) {
		const times = maxRewrites + 10
		s.start("app.log")
		for i := range times + 1 {
			s.write("app.log", fmt.Sprintf("%03d\n", i))
			s.notice("app.log")
		}
		expect.Equal(t, []int{len(s.byPath[s.path("app.log")].rewrites)}, maxRewrites)
		s.expect(fmt.Sprint(times))
		s.expectLostOnce(flume.Truncated, 4*times)
	})
}

func TestCopiesMadeBehindAFullChannelAreFound(t *testing.T) {
	rotations(t, func(s *stepper, during func(func())) {
		for i := range 3 {
			s.append("app.log", fmt.Sprintln(i))
			s.notice("app.log")
			s.copy("app.log", fmt.Sprint("app.log.", i))
			s.write("app.log", "")
			s.look()
		}
		during(func() {})
		s.expectInTheEnd("0", "1", "2")
		s.expectMetric("LostByteCount", 0)
	})
}

func TestFileWrittenAgainWithTheSameTextGoesOn(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", "1\n2\n")
		s.start("app.log")
		s.expect("1", "2")
		for _, text := range []string{"", "1\n2\n3\n"} {
			s.write("app.log", text)
			s.notice("app.log")
		}
		s.expectInTheEnd("3")
		s.expectMetric("LostByteCount", 0)
	})
}

func TestTruncatedFileAndItsDeletedCopyAreOneLoss(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", "1\n2\n")
		s.start("app.log.*", "batchSize = 1")
		s.put()
		s.append("app.log", "3\n")
		s.copy("app.log", "app.log.1")
		s.write("app.log", "")
		s.look()
		s.restart(func() { s.remove("app.log.1") })
		s.expectInTheEnd("1")
		s.expectLostOnce(flume.Truncated, 4)
	})
}

func TestStopNamesAGoneFileWhoseLinesAreOnlyInMemory(t *testing.T) {
	for _, destroy := range []func(*stepper){
		func(s *stepper) { s.remove("app.log") },
		func(s *stepper) { s.write("app.log", "") },
	} {
		stepped(t, func(s *stepper) {
			s.out.Hold.Store(true)
			s.append("app.log", "1\n")
			s.start("app.log")
			s.expect("1")
			destroy(s)
			s.expectInTheEnd()
			s.stop()
			s.expectLog("closing before the end of a deleted or truncated file")
		})
	}
}
