package hdfs

import (
	"compress/gzip"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/internal/components/componenttest"
)

func openFile(s *sink) entry { return s.buckets[bucketKey{expanded: "f"}].file.entry }

func TestCrashAtAnyByteLeavesAWholeFile(t *testing.T) {
	const keys = "hdfs.fileType = CompressedStream\nhdfs.codeC = gzip"
	for missing, want := range map[int64]string{0: "one\ntwo\n", 1: "one\n", 12: "one\n", -5: "one\ntwo\n"} {
		at := newSite(t)
		s := at.open(keys)
		deliver(t, s, ev("one"))
		deliver(t, s, ev("two"))
		last := openFile(s)
		crash(s)
		must(t, os.Truncate(last.Name.InUse, last.End-missing))
		// The journal holds all that recovery needs, so the config may have changed.
		must(t, at.open("hdfs.path = DIR/elsewhere").Close())
		f, err := os.Open(last.Name.final())
		must(t, err)
		r, err := gzip.NewReader(f)
		must(t, err)
		text, err := io.ReadAll(r)
		must(t, err)
		must(t, f.Close())
		componenttest.Equal(t, []string{string(text)}, want)
	}
}

func TestRecoveryLeavesOthersFilesAlone(t *testing.T) {
	at := newSite(t)
	live, dead := at.open("hdfs.filePrefix = live"), at.open("")
	deliver(t, live, ev("live"))
	deliver(t, dead, ev("dead"))
	// The crash came between claiming these names and learning whose they are.
	for stem, text := range map[string]string{"/empty.": "", "/taken.": "theirs"} {
		claimed, err := dead.journal.claim(dead.layout.next(at.dir + stem))
		must(t, err)
		must(t, os.WriteFile(claimed.Name.InUse, []byte(text), 0o600))
	}
	must(t, os.WriteFile(at.dir+"/f.1.tmp", []byte("stranger"), 0o600))
	crash(dead)
	must(t, at.open("").Close())
	at.expect("f.1.tmp=stranger", "f.N=dead\n", "live.N.tmp=live\n", "taken.N.tmp=theirs")
	must(t, live.Close())
}

func TestJournalOfADeadNamesakeIsAdopted(t *testing.T) {
	at := newSite(t)
	first, second := at.open(""), at.open("")
	deliver(t, second, ev("x"))
	must(t, first.Close())
	crash(second)
	must(t, at.open("").Close())
	at.expect("f.N=x\n")
}

func TestJournalThatMayLackLinesCutsNothingLater(t *testing.T) {
	for name, spoil := range map[string]func(lines []string, boot string) string{
		"power cut": func(lines []string, boot string) string {
			return strings.ReplaceAll(strings.Join(lines[:3], ""), boot, "earlier") + lines[3][:9]
		},
		"damage": func(lines []string, _ string) string { return strings.Join(lines[:3], "") + "\x00\x00\n" },
	} {
		t.Run(name, func(t *testing.T) {
			at := newSite(t)
			s := at.open("")
			deliver(t, s, ev("one"))
			deliver(t, s, ev("two"))
			crash(s)
			text, err := os.ReadFile(s.journal.path)
			must(t, err)
			must(t, os.WriteFile(s.journal.path, []byte(spoil(slices.Collect(strings.Lines(string(text))), s.journal.boot)), 0o600))
			must(t, at.open("").Close())
			at.expect("f.N=one\ntwo\n")
		})
	}
}

func TestJournalSurvivesCompactionAndAFailedWrite(t *testing.T) {
	at := newSite(t)
	s := at.open("")
	s.journal.sync = true
	deliver(t, s, ev("one"))
	s.journal.appended = compactAfter + 1
	deliver(t, s, ev("two"))
	must(t, s.journal.file.Close())
	componenttest.Equal(t, write(t, s, ev("three")), "0 retry")
	deliver(t, s, ev("three"))
	crash(s)
	must(t, at.open("").Close())
	at.expect("f.N=one\ntwo\n", "f.N=three\n")
}

func TestNamesThatAreTakenAreSkipped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		at := newSite(t)
		must(t, os.WriteFile(at.dir+"/f.946684800000.tmp", []byte("open"), 0o600))
		must(t, os.WriteFile(at.dir+"/f.946684800001", []byte("closed"), 0o600))
		s := at.open("")
		deliver(t, s, ev("mine"))
		must(t, s.Close())
		at.expect("f.N.tmp=open", "f.N=closed", "f.N=mine\n")
	})
}

func TestOutageIsWaitedOutWithoutRepeats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		at := newSite(t)
		s := at.open("")
		system := inject(s)
		deliver(t, s, ev("before"))
		system.broken.Store("reclaim", "")
		for _, call := range []string{"append", "append", "reply", "create"} {
			system.broken.Store(call, "")
			componenttest.Equal(t, write(t, s, ev("during")), "0 retry")
			system.broken.Delete(call)
			time.Sleep(time.Minute)
		}
		deliver(t, s, ev("during"))
		at.expect("f.N.tmp=before\ndur", "f.N.tmp=during\n")
		system.broken.Clear()
		time.Sleep(time.Minute)
		at.expect("f.N=before\n", "f.N.tmp=during\n")
		componenttest.Equal(t, []float64{s.metrics.Value("UnfinishedFileCount"), s.metrics.Value("OpenFileCount")}, 0, 1)
		must(t, s.Close())
	})
}

func TestCloseTries(t *testing.T) {
	for keys, want := range map[string]string{
		"": "f.N=x\n", "hdfs.closeTries = 3": "f.N=x\n", "hdfs.closeTries = 2": "f.N.tmp=x\n", "hdfs.retryInterval = 0": "f.N.tmp=x\n",
	} {
		synctest.Test(t, func(t *testing.T) {
			at := newSite(t)
			s := at.open("hdfs.rollCount = 1\n" + keys)
			system := inject(s)
			system.broken.Store("rename", "")
			deliver(t, s, ev("x"))
			time.Sleep(200 * time.Second)
			system.broken.Clear()
			time.Sleep(200 * time.Second)
			at.expect(want)
			must(t, s.Close())
			must(t, at.open("").Close())
			at.expect("f.N=x\n")
		})
	}
}

func TestStopDoesNotWaitForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		at := newSite(t)
		s := at.open("")
		system := inject(s)
		deliver(t, s, ev("x"))
		system.broken.Store("rename", "")
		system.broken.Store("reclaim", "")
		start := time.Now()
		must(t, s.Close())
		componenttest.Equal(t, []time.Duration{time.Since(start)}, patience)
		must(t, at.open("").Close())
		at.expect("f.N=x\n")
	})
}

func FuzzJournal(f *testing.F) {
	f.Add(`{"id":1,"name":{"root":"file://","inUse":"/a.tmp"}}` + "\n" + `{"id":1,"owned":true,"end":4}` + "\n" + `{"id":2,"end":4}`)
	f.Fuzz(func(t *testing.T, lines string) {
		entries, err := parseJournal([]byte(journalHeader + lines))
		must(t, err)
		for _, e := range entries {
			if e.Name == nil || e.Done {
				t.Errorf("kept %+v", e)
			}
		}
	})
}
