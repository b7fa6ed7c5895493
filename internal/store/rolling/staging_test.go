package rolling

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/format/parquet"
	"flume-agent/internal/store/dfs"
	"flume-agent/internal/store/object"
	"flume-agent/internal/testing/expect"
	"flume-agent/internal/testing/smalldisk"
)

const testBucket = "s3a://bucket"

// cloud is object stores that all keep their objects as local files.
type cloud struct {
	mu sync.Mutex
	// fault, unless it is nil, says how a Put of that location fails.
	fault   func(location string) error
	latency time.Duration
	// blind stores do not let Recover look, and mute ones store an object and then fail.
	blind, mute bool
	step        func()
	puts        []string
	// parts is the locations that a failed Put has left parts of.
	parts map[string]bool
}

func (c *cloud) set(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func (c *cloud) fail(err error) { c.set(func() { c.fault = func(string) error { return err } }) }

func (c *cloud) store(to Destination) (object.Store, error) { return fakeStore{c, to.Root}, nil }

type fakeStore struct {
	*cloud
	root string
}

func (fakeStore) CheckPath(string) error { return nil }

func (s fakeStore) Put(ctx context.Context, path string, _ int64, write func(io.Writer) error) (err error) {
	var latency time.Duration
	var mute bool
	s.set(func() {
		s.puts, s.parts[s.root+path], latency, mute = append(s.puts, s.root+path), true, s.latency, s.mute
		if s.fault != nil {
			err = s.fault(s.root + path)
		}
	})
	s.step()
	select {
	case <-time.After(latency):
	case <-ctx.Done():
		return ctx.Err()
	}
	var data bytes.Buffer
	if err = cmp.Or(err, write(&data), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	whole := filepath.Dir(filepath.Dir(filepath.Dir(path))) + "/" + filepath.Base(path)
	if err = cmp.Or(os.WriteFile(whole, data.Bytes(), 0o600), os.Rename(whole, path)); err == nil && mute {
		err = errOutage
	}
	s.set(func() { delete(s.parts, s.root+path) })
	s.step()
	return err
}

func (s fakeStore) Recover(_ context.Context, path string) (stored bool, _ error) {
	_, err := os.Stat(path)
	s.set(func() {
		delete(s.parts, s.root+path)
		stored = err == nil && !s.blind
	})
	return stored, nil
}

func newCloud() *cloud { return &cloud{parts: map[string]bool{}, step: func() {}} }

// staging is a change to a Config that has the site's files go through c.
func (at site) staging(c *cloud) func(*Config) { return at.stagingFor(c, testBucket) }

func (at site) stagingFor(c *cloud, root string) func(*Config) {
	return func(config *Config) {
		c.step = func() {}
		if at.step != nil {
			c.step = at.step
		}
		config.Journal.Uploads = Uploads{Stage: true, Limit: 1 << 20, Store: c.store, To: Destination{Root: root, Folder: at.dir + "/"}}
		config.Names.Series = func(bucket string) (func() Name, error) {
			return func() Name {
				return Name{Root: root, Stem: at.dir + "/" + bucket + ".", Number: time.Now().UnixMilli()}
			}, nil
		}
	}
}

func (at site) staged() []string {
	files, _ := filepath.Glob(at.journal + "/*.staging/*")
	return files
}

func (at site) expectObjects(want ...string) {
	at.t.Helper()
	expect.Equal(at.t, at.written(), want...)
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func withCloud(t *testing.T, test func(t *testing.T, at site, c *cloud)) {
	synctest.Test(t, func(t *testing.T) { test(t, newSite(t), newCloud()) })
}

func TestKillAtAnyMomentOfStagingRepeatsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		at, c := newQueuedSite(t, "a:same", "b:one", "a:same", "a:bad", "a:same", "b:two", "a:same", "b:three", "c:four"), newCloud()
		moments := at.moments(func(at site) {
			w := at.open(at.staging(c), oneThread, rollingAt(3))
			w.take(6)
			synctest.Wait()
			w.system.fail("write")
			w.take(3)
			synctest.Wait()
			w.system.fail()
			w.take(all)
			w.close()
		})
		for i, m := range moments {
			c.blind = i%2 == 0
			at.restore(m)
			at.queue.done = maps.Clone(m.safe)
			w := at.drain(at.staging(c))
			at.expectEachOnce()
			expect.Equal(t, at.staged())
			w.expectMetric("EventLossCount", 0)
			w.expectMetric("ByteLossCount", 0)
		}
	})
}

func TestOutageShowsUntilEveryFileIsUploaded(t *testing.T) {
	withCloud(t, func(t *testing.T, at site, c *cloud) {
		c.fail(errOutage)
		w := at.open(at.staging(c), rollingAt(1))
		for range 100 {
			w.deliver("x")
			pass(time.Second)
		}
		w.env.Metrics.Recover() // As the agent does after a write.
		if tries := len(c.puts); !w.env.Metrics.Failing() || tries > 30 {
			t.Errorf("failing is %v after %d tries", w.env.Metrics.Failing(), tries)
		}
		w.expectMetric("StagedFileCount", 100)
		w.expectMetric("OldestStagedAge", 100_000)
		c.fail(nil)
		pass(2 * uploadBackoff.Max)
		if w.env.Metrics.Failing() || len(at.written()) != 100 || len(c.parts) > 0 {
			t.Errorf("failing is %v, with %d objects and the parts of %v", w.env.Metrics.Failing(), len(at.written()), c.parts)
		}
		w.expectMetric("StagedBytes", 0)
		w.close()
	})
}

func TestUploadWhoseAnswerIsLostIsNotMadeAgain(t *testing.T) {
	withCloud(t, func(t *testing.T, at site, c *cloud) {
		c.mute = true
		w := at.open(at.staging(c), rollingAt(1))
		w.deliver("one")
		pass(time.Minute)
		w.close()
		at.expectObjects("f:one")
		expect.Equal(t, c.puts, c.puts[0])
	})
}

func refuseA(location string) error {
	if strings.Contains(location, "/out/a.") {
		return fs.ErrPermission
	}
	return nil
}

func TestFileThatIsRefusedHoldsUpNoOther(t *testing.T) {
	withCloud(t, func(_ *testing.T, at site, c *cloud) {
		c.fault, c.latency = refuseA, time.Millisecond
		w := at.open(at.staging(c), rollingAt(1))
		for range 100 {
			w.deliver("a:x")
		}
		pass(time.Hour)
		w.deliver("b:x", "c:x", "d:x")
		pass(uploadBackoff.Max + time.Second)
		at.expectObjects("b:x", "c:x", "d:x")
		c.fail(errOutage)
		w.deliver("e:x", "f:x")
		w.close()

		// Nor when all are new to the sink, and it is stopping.
		c.fault = refuseA
		w = at.open(at.staging(c))
		w.env.DrainDeadline = time.Now().Add(time.Minute)
		w.close()
		at.expectObjects("b:x", "c:x", "d:x", "e:x", "f:x")
	})
}

func TestOpenFilesRollToMakeRoomBesideRefusedOnes(t *testing.T) {
	withCloud(t, func(t *testing.T, at site, c *cloud) {
		c.fault = refuseA
		half := strings.Repeat("x", 1<<19)
		w := at.open(at.staging(c), rollingAt(2))
		w.deliver("a:"+half, "a:x", "b:"+half)
		synctest.Wait()
		_ = w.AwaitRoom(t.Context())
		pass(time.Minute)
		expect.NoError(t, w.AwaitRoom(t.Context()))
		w.close()
	})
}

func TestDamageIsReportedThoughTheUploadsAnswerIsLost(t *testing.T) {
	asParquet := func(config *Config) {
		config.Journal.Uploads.To.Conversion = ToParquet
		config.Format.Serializer = parquet.NewSerializer(parquet.Options{}, "none", time.UTC, flumetest.NewRig(t, "").Config)
	}
	for _, format := range []func(*Config){asParquet, oneThread} {
		for body, want := range map[string]int{"broken": 1, "intact": 0} {
			withCloud(t, func(t *testing.T, at site, c *cloud) {
				c.fail(errOutage)
				w := at.open(at.staging(c), format)
				w.deliver("one")
				w.deliver("intact")
				w.close()
				text, err := os.ReadFile(at.staged()[0])
				expect.NoError(t, err, os.WriteFile(at.staged()[0], bytes.Replace(text, []byte("intact"), []byte(body), 1), 0o600))
				c.fault, c.mute = nil, true
				w = at.open(at.staging(c))
				pass(time.Minute)
				w.close()
				if got := w.logs.FilterMessageSnippet("damaged").Len(); got != want {
					t.Errorf("a file that is %s is reported %d times", body, got)
				}
			})
		}
	}
}

func TestJournalTellsWhetherAnUploadCouldRepeatEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		at, c := newQueuedSite(t, "f:first", "f:second"), newCloud()
		c.fail(errOutage)
		w := at.open(at.staging(c))
		w.take(all)
		w.crash()
		folder := StagingFolders(at.journal)[0]
		expect.Equal(t, folder.Unsettled(), at.queue.dir)
		at.open(at.staging(c)).close()
		expect.Equal(t, folder.Unsettled())
	})
}

func TestFullStagingRollsTheLargestFileAndFailsOnlyIfUploadsDo(t *testing.T) {
	withCloud(t, func(t *testing.T, at site, c *cloud) {
		c.latency = time.Minute
		large := "a:" + strings.Repeat("x", 1<<20)
		w := at.open(at.staging(c))
		w.deliver(large, "b:small")
		expect.NoError(t, w.AwaitRoom(t.Context()))
		at.expectObjects(large)

		c.fail(errOutage)
		w.deliver(large)
		if err := w.AwaitRoom(t.Context()); !errors.Is(err, errOutage) {
			t.Errorf("with uploads failing, AwaitRoom returns %v", err)
		}
		c.set(func() { c.fault, c.latency = nil, 0 })
		w.close()
		at.expectObjects(large, large, "b:small")
	})
}

func TestTinyFilesFillStagingToo(t *testing.T) {
	withCloud(t, func(t *testing.T, at site, c *cloud) {
		c.fail(errOutage)
		w := at.open(at.staging(c), rollingAt(1))
		for i := 0; i < 1000 && w.AwaitRoom(t.Context()) == nil; i++ {
			w.deliver("x")
		}
		w.expectMetric("StagedFileCount", 16)
		w.close()
	})
}

func TestStopUploadsForTheDrainTimeAndTheNextStartDoesTheRest(t *testing.T) {
	withCloud(t, func(t *testing.T, at site, c *cloud) {
		c.latency = 20 * time.Second
		w := at.open(at.staging(c), oneThread)
		w.deliver("a:x", "b:x", "c:x")
		w.env.DrainDeadline = time.Now().Add(45 * time.Second)
		w.close()
		if done := len(at.written()); done != 2 || !time.Now().Equal(w.env.DrainDeadline) || w.logs.FilterMessageSnippet("staged files are left").Len() != 1 {
			t.Errorf("%d objects, %v before the deadline", done, time.Until(w.env.DrainDeadline))
		}
		// A sink that stages nothing any more finishes them too.
		w = at.open(func(config *Config) { config.Journal.Uploads.Store = c.store })
		pass(time.Minute)
		w.close()
		at.expectObjects("a:x", "b:x", "c:x")
		if len(c.parts) > 0 {
			t.Errorf("parts are left of %v", c.parts)
		}
	})
}

func TestStopDoesNotWaitOutAnOutage(t *testing.T) {
	withCloud(t, func(t *testing.T, at site, c *cloud) {
		c.fail(errOutage)
		w := at.open(at.staging(c), oneThread)
		w.deliver("a:x", "b:x", "c:x", "d:x", "e:x", "f:x")
		began := time.Now()
		w.env.DrainDeadline = began.Add(time.Hour)
		w.close()
		if len(at.staged()) != 6 || time.Since(began) > 0 {
			t.Errorf("after %v staging has %v", time.Since(began), at.staged())
		}
	})
}

// leaveStaged leaves a closed file for each bucket, as a stop in an outage does.
func (at site) leaveStaged(c *cloud, specs ...string) []string {
	c.fail(errOutage)
	w := at.open(at.staging(c))
	w.deliver(specs...)
	w.close()
	c.fail(nil)
	return at.staged()
}

func TestOnlyItsOwnRefusedFilesFollowASinksNewPath(t *testing.T) {
	const right = "s3a://right"
	for name, test := range map[string]struct {
		fault            error
		queued, redirect bool
		settings, want   string
	}{
		"missing":                       {fault: fs.ErrNotExist, want: right},
		"down":                          {fault: errOutage, want: testBucket},
		"denied":                        {fault: fs.ErrPermission, want: testBucket},
		"down, and asked to":            {fault: errOutage, redirect: true, want: right},
		"missing, from another channel": {fault: fs.ErrNotExist, queued: true, want: testBucket},
		"missing at another endpoint":   {fault: fs.ErrNotExist, settings: "other", want: testBucket},
	} {
		withCloud(t, func(t *testing.T, at site, c *cloud) {
			at.leaveStaged(c, strings.Repeat("x", 1<<20))
			if test.queued {
				at.queue = newQueuedSite(t).queue
			}
			c.fault = func(location string) error {
				if strings.HasPrefix(location, testBucket) {
					return test.fault
				}
				return nil
			}
			w := at.open(at.stagingFor(c, right), func(config *Config) {
				config.Journal.Uploads.To.Settings, config.Journal.Uploads.Redirect = test.settings, test.redirect
			})
			expect.NoError(t, w.AwaitRoom(t.Context()))
			pass(time.Minute)
			w.close()
			if last := c.puts[len(c.puts)-1]; !strings.HasPrefix(last, test.want+"/") {
				t.Errorf("%s: the last try was %s", name, last)
			}
		})
	}
}

func TestHarmToStagedFilesIsCounted(t *testing.T) {
	for name, test := range map[string]struct {
		harm          func(path string) error
		events, bytes bool
		left          []string
	}{
		"deleted": {harm: os.Remove, events: true},
		"truncated": {bytes: true, left: []string{"f:one"}, harm: func(path string) error {
			text, err := os.ReadFile(path)
			return cmp.Or(err, os.Truncate(path, int64(len(text)-len("two\n"))))
		}},
		"overwritten": {harm: func(path string) error { return os.WriteFile(path, []byte("junk"), 0o600) }, bytes: true},
	} {
		t.Run(name, func(t *testing.T) {
			withCloud(t, func(t *testing.T, at site, c *cloud) {
				expect.NoError(t, test.harm(at.leaveStaged(c, "one", "two")[0]))
				w := at.open(at.staging(c))
				synctest.Wait()
				w.expectMetric("StagedFileCount", 0)
				w.close()
				at.expectObjects(test.left...)
				if m := w.env.Metrics; (m.Value("EventLossCount") == 2) != test.events || (m.Value("ByteLossCount") > 0) != test.bytes {
					t.Errorf("%v events and %v bytes are counted as lost", m.Value("EventLossCount"), m.Value("ByteLossCount"))
				}
			})
		})
	}
}

func TestStateDeletedUnderTheSinkCostsOnlyWhatWasStaged(t *testing.T) {
	withCloud(t, func(t *testing.T, at site, c *cloud) {
		c.fail(errOutage)
		w := at.open(at.staging(c), rollingAt(2))
		w.deliver("one", "two", "three")
		synctest.Wait()
		expect.NoError(t, os.RemoveAll(at.journal))
		w.deliver("four")
		c.fail(nil)
		pass(time.Minute)
		w.close()
		at.expectObjects("f:four")
		w.expectMetric("EventLossCount", 3)
		w.expectMetric("StagedBytes", 0)
	})
}

func TestStagedFilesOutliveTheirJournalAndTheirPlace(t *testing.T) {
	withCloud(t, func(t *testing.T, at site, c *cloud) {
		at.leaveStaged(c, "a:one")
		moved := at
		moved.journal += "-moved"
		expect.NoError(t, os.Rename(at.journal, moved.journal))
		moved.leaveStaged(c, "b:two")
		expect.NoError(t, os.Remove(moved.journal+"/1.journal"))
		w := moved.open(moved.staging(c))
		w.close()
		at.expectObjects("a:one", "b:two")
		w.expectMetric("EventLossCount", 0)
	})
}

func TestCopyOfAnOpenFileNeverReplacesTheOriginalsObject(t *testing.T) {
	withCloud(t, func(t *testing.T, at site, c *cloud) {
		c.blind = true
		clone := at
		clone.journal += "-clone"
		w := at.open(at.staging(c))
		w.deliver("one")
		expect.NoError(t, os.CopyFS(clone.journal, os.DirFS(at.journal)))
		w.deliver("two")
		w.close()
		clone.open(clone.staging(c)).close()
		at.expectObjects("f:one", "f:one", "f:two")
	})
}

func TestRenamedSinkSettlesWithTheChannelAndItsFolderIsUploadedApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		at, c := newQueuedSite(t, "f:first", "f:second", "f:third"), newCloud()
		renamed := at
		renamed.journal += "-renamed"
		for _, m := range at.moments(func(at site) {
			w := at.open(at.staging(c), oneThread)
			w.take(1)
			w.take(2)
			w.crash()
		}) {
			at.restore(m)
			renamed.drain(renamed.staging(c))
			at.sweep(c, nil)
			at.expectEachOnce()
			expect.Equal(t, at.staged())
		}
	})
}

func TestFolderOfARemovedSinkIsSettledWithItsChannel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		at, c := newQueuedSite(t, "f:first", "f:second", "f:third"), newCloud()
		for _, m := range at.moments(func(at site) {
			w := at.open(at.staging(c), oneThread)
			w.take(1)
			w.take(2)
			w.crash()
		}) {
			at.restore(m)
			at.sweep(c, at.queue)
			at.drain(at.staging(c))
			at.expectEachOnce()
		}
	})
}

func (at site) sweep(c *cloud, queue flume.Queue) {
	c.step = func() {}
	env := flumetest.NewRig(at.t, "").Env
	env.Queue = queue
	for _, folder := range StagingFolders(at.journal) {
		config := Journal{FileSystem: dfs.NewMounts(dfs.Settings{}).FileSystem, Uploads: Uploads{Store: c.store}}
		expect.NoError(at.t, folder.Upload(at.t.Context(), config, env))
	}
}

func TestStagingThatFillsItsDiskIsUploadedToMakeRoom(t *testing.T) {
	smalldisk.Run(t, func(disk smalldisk.Disk) {
		withCloud(t, func(t *testing.T, at site, c *cloud) {
			at.journal = disk.Dir
			w := at.open(at.staging(c), func(config *Config) { config.Journal.Uploads.Limit = 1 << 30 })
			for n, tries := 0, 0; n < 100; tries++ {
				if tries > 1000 {
					t.Fatalf("stuck after %d events", n)
				}
				if w.Write(batch(fmt.Sprintf("%c:%s", 'a'+n%26, strings.Repeat("x", 50<<10)))) == nil {
					n++
				}
				pass(time.Second)
			}
			w.close()
			if got := len(at.written()); got != 100 {
				t.Errorf("%d events arrived", got)
			}
		})
	})
}

func FuzzLabel(f *testing.F) {
	f.Add(label{Destination{Root: testBucket, Folder: "/a/"}, "f.1", ".gz"}.text())
	f.Fuzz(func(t *testing.T, text []byte) {
		if _, size, err := readLabel(bytes.NewReader(text)); err == nil && (size > int64(len(text)) || text[size-1] != '\n') {
			t.Errorf("the label takes %d bytes", size)
		}
	})
}
