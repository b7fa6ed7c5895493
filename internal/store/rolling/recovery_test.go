package rolling

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/internal/testing/expect"
)

func TestCrashAtAnyByteLeavesWholeBatches(t *testing.T) {
	for size, want := range map[int64]string{4: "one\n", 5: "one\n", 8: "one\n", 13: "one\n", 14: "one\ntwo\nthree\n", 15: "one\ntwo\nthree\n\x00"} {
		at := newSite(t)
		w := at.open()
		w.deliver("one")
		w.deliver("two", "three")
		path := w.openName().InUse
		w.crash()
		expect.NoError(t, os.Truncate(path, size))
		at.open().close()
		at.expect("f.N=" + want)
	}
}

func TestWhatBefallsAFileAfterACrashIsReported(t *testing.T) {
	for name, c := range map[string]struct {
		batches []string
		change  func(Name) error
		reports int
		bytes   float64
	}{
		"deleted":   {[]string{"one"}, func(n Name) error { return os.Remove(n.InUse) }, 1, 0},
		"renamed":   {[]string{"one", "two"}, func(n Name) error { return os.Rename(n.InUse, n.Final()) }, 0, 0},
		"truncated": {[]string{"one", "two"}, func(n Name) error { return os.Truncate(n.InUse, 0) }, 1, 4},
	} {
		t.Run(name, func(t *testing.T) {
			at := newSite(t)
			w := at.open()
			for _, body := range c.batches {
				w.deliver(body)
			}
			w.crash()
			expect.NoError(t, c.change(w.openName()))
			w = at.open()
			w.close()
			expect.Equal(t, []int{w.logs.FilterFieldKey("reason").Len()}, c.reports)
			w.expectMetric("LostByteCount", c.bytes)
		})
	}
}

func TestFinishedFileThatIsTakenAwayAfterACrashIsNoLoss(t *testing.T) {
	at := newSite(t)
	w := at.open()
	w.deliver("one")
	final, journal := w.openName().Final(), w.renamer().journal.path
	var atCrash []byte
	w.system.step = func() {
		if os.Remove(final) == nil {
			atCrash, _ = os.ReadFile(journal)
		}
	}
	w.close()
	expect.Equal(t, []bool{strings.Contains(string(atCrash), `"owned"`), strings.Contains(string(atCrash), `"done"`)}, true, false)
	expect.NoError(t, os.WriteFile(journal, atCrash, 0o600))
	w = at.open()
	w.close()
	expect.Equal(t, []int{w.logs.FilterFieldKey("reason").Len()}, 0)
}

func TestFileThatIsDeletedAfterItsRenameFailedIsALoss(t *testing.T) {
	at := newSite(t)
	w := at.open()
	w.deliver("one")
	path := w.openName().InUse
	w.system.fail("rename")
	w.close()
	expect.NoError(t, os.Remove(path))
	w = at.open()
	w.close()
	expect.Equal(t, []int{w.logs.FilterFieldKey("reason").Len()}, 1)
}

func TestRecoveryLeavesOthersFilesAlone(t *testing.T) {
	at := newSite(t)
	live, dead := at.open(), at.open()
	live.deliver("live:live")
	dead.deliver("dead")
	// The crash came between claiming these names and learning whose they are.
	for bucket, text := range map[string]string{"empty": "", "taken": "theirs"} {
		claimed, err := dead.renamer().journal.claim(origin{Name: new(at.name(bucket, true))})
		expect.NoError(t, err)
		expect.NoError(t, os.WriteFile(claimed.Name.InUse, []byte(text), 0o600))
	}
	at.put("f.1.tmp", "foreign")
	dead.crash()
	at.open().close()
	at.expect("f.1.tmp=foreign", "f.N=dead\n", "live.N.tmp=live\n", "taken.N.tmp=theirs")
	live.close()
}

func TestJournalOfADeadNamesakeIsAdopted(t *testing.T) {
	at := newSite(t)
	first, second := at.open(), at.open()
	second.deliver("x")
	first.close()
	second.crash()
	at.open().close()
	at.expect("f.N=x\n")
}

func TestJournalThatMayLackLinesCutsNothingLater(t *testing.T) {
	for name, spoil := range map[string]func(lines []string) string{
		"old copy":  func(lines []string) string { return strings.Join(lines[:3], "") },
		"power cut": func(lines []string) string { return strings.Join(lines[:3], "") + lines[3][:9] },
		"damage": func(lines []string) string {
			return strings.Join(lines[:3], "") + strings.Replace(lines[3], `"end":8`, `"end":9`, 1)
		},
		"no header": func(lines []string) string { return "\x00" + strings.Join(lines[:3], "") },
	} {
		t.Run(name, func(t *testing.T) {
			at := newSite(t)
			w := at.open()
			w.deliver("one")
			w.deliver("two")
			w.crash()
			journal := w.renamer().journal
			text, err := os.ReadFile(journal.path)
			expect.NoError(t, err)
			expect.NoError(t, os.WriteFile(journal.path, []byte(spoil(slices.Collect(strings.Lines(string(text))))), 0o600))
			at.open().close()
			at.expect("f.N=one\ntwo\n")
		})
	}
}

func TestFailedWriteOfAnEarlierReleaseIsCut(t *testing.T) {
	at := newSite(t)
	name := at.name("f", true)
	at.put(filepath.Base(name.InUse), "one\ntwo\n")
	first, err := json.Marshal(entry{ID: 1, origin: origin{Name: &name}})
	expect.NoError(t, err)
	expect.NoError(t, os.Mkdir(at.journal, 0o700))
	text := journalHeader + string(first) + "\n" + `{"id":1,"owned":true,"start":4,"end":4}` + "\n"
	expect.NoError(t, os.WriteFile(at.journal+"/1.journal", []byte(text), 0o600))
	at.open().close()
	at.expect("f.N=one\n")
}

func TestJournalOfALaterVersionIsRefused(t *testing.T) {
	if _, err := parseJournal([]byte(journalTitle + "2\n")); err == nil {
		t.Error("it was read")
	}
}

func TestJournalSurvivesCompactionAndAFailedWrite(t *testing.T) {
	at := newSite(t)
	w := at.open(func(c *Config) { c.Journal.Sync = true })
	journal := w.renamer().journal
	w.deliver("one")
	journal.appended = compactAfter + 1
	w.deliver("two")
	expect.NoError(t, journal.file.Close())
	expect.Equal(t, w.write("three"), "0 retry")
	w.deliver("three")
	w.crash()
	at.open().close()
	at.expect("f.N=one\ntwo\n", "f.N=three\n")
}

func TestDeletedJournalIsWrittenAgain(t *testing.T) {
	for _, name := range []string{"", "1.journal", "1.journal.lock"} {
		at := newSite(t)
		w := at.open()
		w.deliver("a:1")
		expect.NoError(t, os.RemoveAll(at.journal+"/"+name))
		w.deliver("b:2")
		at.open().close()
		at.expect("a.N.tmp=1\n", "b.N.tmp=2\n")
		w.crash()
		at.open().close()
		at.expect("a.N=1\n", "b.N=2\n")
	}
}

func TestNamesThatAreTakenAreSkipped(t *testing.T) {
	at := newSite(t)
	at.put("f.1000000000000.tmp", "open")
	at.put("f.1000000000001", "closed")
	w := at.open()
	w.deliver("mine")
	w.close()
	at.expect("f.N.tmp=open", "f.N=closed", "f.N=mine\n")
}

func TestOutageIsWaitedOutWithoutRepeats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		at := newSite(t)
		w := at.open()
		w.deliver("before")
		for _, call := range []string{"write", "write", "sync", "reply", "create"} {
			w.system.fail("reclaim", call)
			expect.Equal(t, w.write("during"), "0 retry")
			w.system.fail("reclaim")
			time.Sleep(time.Minute)
		}
		w.deliver("during")
		at.expect("f.N.tmp=before\ndur", "f.N.tmp=during\n")
		w.system.fail()
		time.Sleep(time.Minute)
		at.expect("f.N=before\n", "f.N.tmp=during\n")
		w.expectMetric("UnfinishedFileCount", 0)
		w.expectMetric("FileRecoveredCount", 1)
		w.close()
	})
}

func TestTriesAtFinishing(t *testing.T) {
	const interval = 3 * time.Minute
	for _, c := range []struct {
		tries    int
		interval time.Duration
		want     string
	}{{0, interval, "f.N=x\n"}, {3, interval, "f.N=x\n"}, {2, interval, "f.N.tmp=x\n"}, {0, 0, "f.N.tmp=x\n"}} {
		synctest.Test(t, func(t *testing.T) {
			at := newSite(t)
			w := at.open(func(config *Config) {
				config.Limits.Events, config.Journal.Tries, config.Journal.RetryInterval = 1, c.tries, c.interval
			})
			w.system.fail("rename")
			w.deliver("x")
			time.Sleep(200 * time.Second)
			w.system.fail()
			time.Sleep(200 * time.Second)
			at.expect(c.want)
			w.close()
			at.open().close()
			at.expect("f.N=x\n")
		})
	}
}

func FuzzJournal(f *testing.F) {
	f.Add(`{"id":1,"name":{"root":"file://","inUse":"/a.tmp"}}` + "\n" + `{"id":1,"owned":true,"end":4}` + "\n" + `{"id":2,"end":4}`)
	f.Add(string(line{Delivered: eventList{{Series: 7, From: 1, To: 3}, {Series: 7, From: 0, To: 1}}}.text()))
	f.Fuzz(func(t *testing.T, lines string) {
		c, err := parseJournal([]byte(journalHeader + lines))
		expect.NoError(t, err)
		again, _ := parseJournal(c.text())
		expect.Equal(t, again.delivered, c.delivered...)
		for _, e := range c.entries {
			if e.Name == nil {
				t.Errorf("kept %+v", e)
			}
		}
	})
}
