package rolling

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/testing/expect"
	"flume-agent/internal/testing/smalldisk"
)

// bothWays runs a test with a journal and without one.
func bothWays(t *testing.T, test func(t *testing.T, way func(*Config))) {
	t.Run("journal", func(t *testing.T) { test(t, func(*Config) {}) })
	t.Run("no journal", func(t *testing.T) { test(t, withoutJournal) })
}

func TestDeletedFileTakesNoLaterEvent(t *testing.T) {
	bothWays(t, func(t *testing.T, way func(*Config)) {
		at := newSite(t)
		w := at.open(way, func(c *Config) { c.Limits.Events = 4 })
		w.deliver("a:1", "a:2", "b:3")
		expect.Equal(t, w.write("a:bad"), "0 rejected")
		expect.NoError(t, os.RemoveAll(at.dir))
		w.deliver("a:4", "a:5", "a:6")
		w.expectMetric("EventLostCount", 2)
		w.close()
		w.expectMetric("EventLostCount", 3)
		at.expect("a.N=4\n5\n6\n")
	})
}

func TestTruncatedFileTakesNoLaterEvent(t *testing.T) {
	for name, c := range map[string]struct {
		size          int64
		later, want   []string
		events, bytes float64
	}{
		"emptied":              {0, []string{"a longer one"}, []string{"f.N=a longer one\n"}, 2, 0},
		"cut within an event":  {5, []string{"three"}, []string{"f.N=one\nt", "f.N=three\n"}, 0, 3},
		"emptied at the close": {0, nil, nil, 2, 0},
		"cut at the close":     {4, nil, []string{"f.N=one\n"}, 0, 4},
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(t *testing.T, way func(*Config)) {
				at := newSite(t)
				w := at.open(way)
				w.deliver("one", "two")
				expect.NoError(t, os.Truncate(w.openName().InUse, c.size))
				w.deliver(c.later...)
				w.close()
				at.expect(c.want...)
				w.expectMetric("EventLostCount", c.events)
				w.expectMetric("LostByteCount", c.bytes)
			})
		})
	}
}

func TestAnotherWriterDoesNotShiftTheJournalsOffsets(t *testing.T) {
	at := newSite(t)
	w := at.open()
	w.deliver("one")
	expect.NoError(t, os.WriteFile(w.openName().InUse, []byte("one\ntheirs\n"), 0o600))
	expect.Equal(t, w.write("two"), "0 retry")
	w.deliver("two")
	w.crash()
	at.open().close()
	at.expect("f.N=one\ntheirs\n", "f.N=two\n")
}

func TestMovedOrFinishedFileIsNoLoss(t *testing.T) {
	bothWays(t, func(t *testing.T, way func(*Config)) {
		at := newSite(t)
		w := at.open(way, func(c *Config) { c.Limits.Events = 2 })
		w.deliver("1", "2")
		expect.NoError(t, os.RemoveAll(at.dir))
		w.deliver("3")
		expect.NoError(t, os.Rename(at.dir, at.dir+".away"))
		w.deliver("4", "5")
		w.close()
		w.expectMetric("EventLostCount", 0)
		w.expectMetric("ConnectionClosedCount", 3)
		at.expect("f.N=5\n")
		if moved := expect.Files(t, at.dir+".away"); len(moved) != 1 || !strings.HasSuffix(moved[0], "=3\n4\n") {
			t.Errorf("got %q", moved)
		}
	})
}

func TestFullDiskIsWaitedOut(t *testing.T) {
	smalldisk.Run(t, func(disk smalldisk.Disk) {
		for i, fill := range []func(){disk.Fill, disk.FillBytes} {
			at := siteIn(t, fmt.Sprint(disk.Dir, "/", i))
			resume := func(w *rig, body string) {
				t.Helper()
				for range 3 {
					err := w.Write(batch(strings.Repeat("x", 10_000)))
					if !strings.Contains(fmt.Sprint(err), syscall.ENOSPC.Error()) {
						t.Fatalf("got %v", err)
					}
				}
				disk.Free()
				w.deliver(body)
			}
			fill()
			at.open().close()
			w := at.open()
			resume(w, "one")
			w.crash()

			fill()
			w = at.open()
			resume(w, "two")
			fill()
			resume(w, "three")
			w.close()
			at.expect("f.N=one\n", "f.N=two\n", "f.N=three\n")
		}
	})
}

func TestPanicFailsOnlyItsBucketAndTearsNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, way func(*Config)) {
		at := newSite(t)
		w := at.open(way)
		w.deliver("a:1")
		expect.Equal(t, w.write("a:2", "b:3", "a:panic", "c:panic"), "0 retry", "2 retry", "3 retry")
		expect.Equal(t, []int64{w.crashes.Load()}, 2)
		w.close()
		at.expect("a.N=1\n", "b.N=3\n")
	})
}

func TestOnlyARejectionRejects(t *testing.T) {
	at := newSite(t)
	w := at.open(func(c *Config) {
		c.Names.BucketOf = func(headers flume.Headers) (string, error) {
			bucket, _ := headers.Get("bucket")
			return bucket, map[string]error{"never": Rejection{os.ErrInvalid}, "later": errOutage}[bucket]
		}
	})
	if err := w.Write(batch("1", "later:2")); !errors.Is(err, errOutage) {
		t.Errorf("got %v", err)
	}
	expect.Equal(t, w.write("never:0", "1"), "0 rejected")
	w.close()
	at.expect("f.N=1\n")
}

// TestFilesHoldWhatWasDelivered mixes limits, buckets and failures. The files must hold the events that had no verdict, once each.
func TestFilesHoldWhatWasDelivered(t *testing.T) {
	bothWays(t, func(t *testing.T, way func(*Config)) {
		for seed := range uint64(20) {
			synctest.Test(t, func(t *testing.T) {
				dice, at := rand.New(rand.NewPCG(seed, 0)), newSite(t)
				w := at.open(way, func(c *Config) {
					c.Limits = Limits{
						Age: time.Duration(dice.IntN(3)) * time.Second, Events: dice.Int64N(6), BodyBytes: dice.Int64N(20),
						OpenFiles: 1 + dice.IntN(4), Threads: 1 + dice.IntN(3),
					}
				})
				var want []string
				for round := range 30 {
					var specs []string
					for i := range dice.IntN(8) {
						specs = append(specs, fmt.Sprintf("%d:%d.%d", dice.IntN(4), round, i))
					}
					w.system.fail([]string{"", "", "", "create", "reply", "write", "sync", "rename"}[dice.IntN(8)])
					verdicts := w.write(specs...)
					for i, spec := range specs {
						if !slices.Contains(verdicts, fmt.Sprint(i, " retry")) {
							want = append(want, spec)
						}
					}
					time.Sleep(time.Duration(dice.IntN(1000)) * time.Millisecond)
				}
				w.system.fail()
				w.close()
				var got []string
				for _, file := range expect.Files(t, at.dir) {
					bucket, text, _ := strings.Cut(file, ".N=")
					for body := range strings.FieldsSeq(text) {
						got = append(got, bucket+":"+body)
					}
				}
				slices.SortStableFunc(want, func(a, b string) int { return int(a[0]) - int(b[0]) })
				expect.Equal(t, got, want...)
			})
		}
	})
}
