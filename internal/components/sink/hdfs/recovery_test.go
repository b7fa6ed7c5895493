package hdfs

import (
	"context"
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/store/dfs"
	"flume-agent/internal/testing/expect"
)

// killedJournal returns what the release of commit 76eb043 had in its journal when it was killed, with dir in place
// of its output folder. It had written a1, b1, c1, a2, c2 and c3, one at a time, and rolled after three events.
func killedJournal(t *testing.T, dir string) string {
	text, err := os.ReadFile("testdata/killed/1.journal")
	expect.NoError(t, err)
	return strings.ReplaceAll(string(text), "/tmp/lake", dir)
}

func (at site) journalDir() string { return at.home + "/.flume/hdfs-sink/a1/x" }

func TestJournalOfAnEarlierReleaseIsRecovered(t *testing.T) {
	at := newSite(t)
	expect.NoError(t, os.CopyFS(at.dir, os.DirFS("testdata/killed/lake")))
	expect.NoError(t, os.Truncate(at.dir+"/a.1798521442417.log.tmp", 5))
	expect.NoError(t, os.MkdirAll(at.journalDir(), 0o700))
	expect.NoError(t, os.WriteFile(at.journalDir()+"/1.journal", []byte(killedJournal(t, at.dir)), 0o600))
	// The journal holds all that recovery needs, so the config may have changed.
	expect.NoError(t, at.open("hdfs.path = DIR/elsewhere").Close(context.Background()))
	at.expect("a.N.log=a1\n", "b.N.log=b1\n", "c.N.log=c1\nc2\nc3\n")
}

func TestJournalOnlyAddsFieldsToThoseOfAnEarlierRelease(t *testing.T) {
	at := newSite(t)
	s := at.open("hdfs.filePrefix = %{k}\nhdfs.fileSuffix = .log\nhdfs.rollCount = 3")
	for body := range strings.FieldsSeq("a1 b1 c1 a2 c2 c3") {
		deliver(t, s, ev(body, "k", body[:1]))
	}
	got, err := os.ReadFile(at.journalDir() + "/1.journal")
	expect.NoError(t, err)
	varying := regexp.MustCompile(`\d{13}|,"boot":"[^"]*"|,"head":\[[^]]*]|,"crc":\d+|.*"renaming":true.*\n`)
	expect.Equal(t, []string{varying.ReplaceAllString(string(got), "")}, varying.ReplaceAllString(killedJournal(t, at.dir), ""))
	expect.NoError(t, s.Close(context.Background()))
}

// stuck is a file system on which no file can be finished, and on which making one waits for a hook.
type stuck struct {
	dfs.FileSystem
	beforeCreate func() error
}

func (s stuck) Create(path string) (dfs.File, error) {
	if err := s.beforeCreate(); err != nil {
		return nil, err
	}
	return s.FileSystem.Create(path)
}

func (stuck) Rename(_, _ string) error      { return errors.New("outage") }
func (stuck) Reclaim(string) (int64, error) { return 0, dfs.ErrBusy }

func (at site) openStuck(beforeCreate func(*sink) error) *sink {
	s, _ := flumetest.Build(at.t, at.rig(""), Spec).(*sink)
	s.config.FileSystem = stuck{s.config.FileSystem, func() error { return beforeCreate(s) }}
	s.config.Journal.FileSystem = func(string) (dfs.FileSystem, error) { return s.config.FileSystem, nil }
	expect.NoError(at.t, s.Open(at.t.Context()))
	return s
}

func TestStopDoesNotWaitForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		at := newSite(t)
		s := at.openStuck(func(*sink) error { return nil })
		deliver(t, s, ev("x"))
		start := time.Now()
		expect.NoError(t, s.Close(context.Background()))
		expect.Equal(t, []time.Duration{time.Since(start)}, stallTimeout)
		expect.NoError(t, at.open("").Close(context.Background()))
		at.expect("f.N=x\n")
	})
}

func TestSinkConnectsAgainAfterAWriteWasCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t).openStuck(func(s *sink) error {
			time.Sleep(stallTimeout + time.Second)
			_, err := s.mounts.FileSystem("hdfs://namenode")
			return err
		})
		ended, end := context.WithCancel(t.Context())
		end()
		expect.Equal(t, flumetest.Verdicts(t, s.Write(ended, []flume.Event{ev("x")})), "0 retry")
		deliver(t, s, ev("x"))
		expect.NoError(t, s.Close(context.Background()))
	})
}
