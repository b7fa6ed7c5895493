package traversal

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/store/statefile"
	"flume-agent/internal/testing/expect"
)

func TestCheckpointIsStoredOnlyWhenEventsAreSafe(t *testing.T) {
	inFakeTime(t, 3, "batchSize = 2", func(t *testing.T, f *fixture) {
		f.out.Hold.Store(true)
		f.start()
		f.wantSent("1", "2", "3")
		same(t, f.stored().Cursor, "")
		same(t, f.stored().Marks["3"], InDoubt)
		f.wantMetric("DocumentsUnsafe", 3)

		f.out.Commit()
		state := f.stored()
		same(t, state.Cursor, "3")
		same(t, state.Marks["3"], "sent")
		same(t, state.Documents, 3)
		f.wantMetric("DocumentsUnsafe", 0)
	})
}

func TestRestartRepeatsOnlyWhatWasNotSafe(t *testing.T) {
	inFakeTime(t, 1, "pollDelay = 1000", func(_ *testing.T, f *fixture) {
		f.start()
		f.out.Hold.Store(true)
		f.repo.size.Store(2)
		pass(time.Second)
		f.stop()
		f.start()
		f.wantSent("1", "2", "2")
	})
}

func TestCloseStoresWhatTheDrainMadeSafe(t *testing.T) {
	inFakeTime(t, 2, "", func(t *testing.T, f *fixture) {
		f.out.Hold.Store(true)
		f.start()
		f.halt()
		f.out.Commit()
		f.stop()
		same(t, f.stored().Cursor, "2")
	})
}

func TestSuccessorRepeatsNothing(t *testing.T) {
	inFakeTime(t, 2, "", func(t *testing.T, f *fixture) {
		f.out.Hold.Store(true)
		f.start()
		f.repo.size.Store(3)
		f.reload()
		f.wantSent("1", "2", "3")
		f.out.Commit()
		same(t, f.stored().Cursor, "3")
	})
}

func TestAbandonedEventsAreSentAgain(t *testing.T) {
	inFakeTime(t, 2, "", func(t *testing.T, f *fixture) {
		f.out.Hold.Store(true)
		f.start()
		f.out.Hold.Store(false)
		f.out.Abandon()
		f.wantSent("1", "2", "1", "2")
		same(t, f.stored().Cursor, "2")
	})
}

func TestMarkStaysInDoubtWhileALaterChangeIsUnsafe(t *testing.T) {
	inFakeTime(t, 1, "pollDelay = 1000", func(t *testing.T, f *fixture) {
		f.repo.intercept = func(_ context.Context, call int, _ Checkpoint) (Batch, bool, error) {
			return Batch{Cursor: "1", Documents: []Document{{ID: "1", Deleted: true}}, Marks: []Mark{{Key: "1", Value: ""}}}, call == 3, nil
		}
		f.out.Hold.Store(true)
		f.start()
		f.halt()
		// The deletion goes to another output, so that the addition can become safe alone.
		var later flumetest.Output
		later.Hold.Store(true)
		f.halt = flumetest.Run(t, f.current, &later)
		pass(time.Second)
		f.out.Commit()
		same(t, f.stored().Marks["1"], InDoubt)
		later.Commit()
		same(t, len(f.stored().Marks), 0)
	})
}

// The connector ignores cancellation, and returns when its successor is at work.
func TestLingeringBatchChangesNothing(t *testing.T) {
	ends := map[string]func(*fixture){
		"timeout": func(*fixture) { pass(21 * time.Second) },
		"reload":  (*fixture).reload,
		"restart": func(f *fixture) { f.stop(); f.start() },
	}
	for name, end := range ends {
		for _, lateErr := range []error{nil, errors.New("late failure")} {
			t.Run(name, func(t *testing.T) {
				inFakeTime(t, 2, "batchSize = 1\nbatchTimeout = 10000\npollDelay = 60000", func(t *testing.T, f *fixture) {
					release := make(chan struct{})
					f.repo.intercept = func(_ context.Context, call int, from Checkpoint) (Batch, bool, error) {
						if call != 2 {
							return Batch{}, false, nil
						}
						<-release
						if len(from.Marks) != 1 {
							t.Errorf("the successor changed the marks under a lingering batch: %v", from.Marks)
						}
						return Batch{
							Cursor: "99", Documents: []Document{{ID: "stale", Body: []byte("stale")}},
							Marks: []Mark{{Key: "stale", Value: "sent"}}, Skipped: []Skip{{"stale", errors.New("stale")}},
						}, true, lateErr
					}
					f.start()
					end(f)
					f.wantSent("1", "2")
					same(t, f.repo.opened.Load(), 2)
					same(t, f.repo.closed.Load(), 0)
					calls, failures := len(f.repo.gaps()), f.Metrics.Value("TraversalFailCount")

					close(release)
					pass(59 * time.Second)
					f.wantSent("1", "2")
					same(t, f.stored().Cursor, "2")
					same(t, len(f.stored().Marks), 2)
					f.wantMetric("DocumentAddCount", 2)
					f.wantMetric("DocumentSkipCount", 0)
					f.wantMetric("TraversalFailCount", failures)
					same(t, f.Metrics.Failing(), false)
					same(t, f.repo.closed.Load(), 1)
					same(t, len(f.repo.gaps()), calls)

					pass(time.Second)
					same(t, len(f.repo.gaps()), calls+1)
					same(t, f.repo.opened.Load(), 2)
				})
			})
		}
	}
}

func TestBatchMayRunPastTheSoftLimit(t *testing.T) {
	inFakeTime(t, 0, "batchTimeout = 10000", func(_ *testing.T, f *fixture) {
		f.repo.intercept = func(_ context.Context, call int, _ Checkpoint) (Batch, bool, error) {
			if call <= 2 {
				time.Sleep(time.Duration(17+2*call) * time.Second)
			}
			return Batch{Documents: []Document{{ID: "slow", Body: []byte("slow")}}}, call <= 2, nil
		}
		f.start()
		pass(time.Minute)
		f.wantSent("slow")
		f.wantMetric("TraversalTimeoutCount", 1)
	})
}

func TestPacing(t *testing.T) {
	const s = time.Second
	inFakeTime(t, 3, "batchSize = 2\npollDelay = 7000\nerrorDelay = 3000", func(t *testing.T, f *fixture) {
		f.repo.intercept = func(_ context.Context, call int, _ Checkpoint) (Batch, bool, error) {
			if call == 5 {
				panic("a bug")
			}
			return Batch{}, call >= 4 && call <= 7 || call == 9, errors.New("unreachable")
		}
		f.start()
		pass(8 * s)
		same(t, f.Metrics.Failing(), true)
		pass(16 * s)
		same(t, f.Metrics.Failing(), false)
		expect.Equal(t, f.repo.gaps(), 0, 0, 7*s, s, 2*s, 3*s, 3*s, 7*s, s)
		f.wantSent("1", "2", "3")
	})
}

func TestLoadIsSpreadEvenly(t *testing.T) {
	for keys, perMinute := range map[string]int{"load = 5": 5, "load = 600": 600, "load = 600\nbatchSize = 3": 600} {
		inFakeTime(t, 10000, keys, func(t *testing.T, f *fixture) {
			f.start()
			pass(30*time.Second - 1)
			same(t, len(f.out.Events()), (perMinute+1)/2)
			pass(30 * time.Second)
			same(t, len(f.out.Events()), perMinute)
		})
	}
}

func TestBatchesStartOnlyWithinTheSchedule(t *testing.T) {
	inFakeTime(t, 1, "schedule = 3-4", func(_ *testing.T, f *fixture) {
		now := time.Now()
		midnight := time.Date(now.Year(), now.Month(), now.Day()+1, 0, 0, 0, 0, time.Local)
		pass(time.Until(midnight))
		f.start()
		pass(3*time.Hour - 1)
		f.wantSent()
		pass(1)
		f.wantSent("1")
		pass(time.Hour)
		f.repo.size.Store(2)
		pass(23*time.Hour - 1)
		f.wantSent("1")
		pass(1)
		f.wantSent("1", "2")
	})
}

func TestSkipsAreNamedAndCounted(t *testing.T) {
	inFakeTime(t, 0, "", func(t *testing.T, f *fixture) {
		f.repo.intercept = func(context.Context, int, Checkpoint) (Batch, bool, error) {
			return Batch{Skipped: []Skip{{"big.iso", tooLargeError{2, 1}}, {"a.png", errExcluded}}}, true, nil
		}
		f.start()
		f.wantMetric("DocumentSkipCount", 1)
		f.wantMetric("DocumentExcludeCount", 1)
		f.wantMetric("EventDropCount", 1)
		same(t, f.Logs.FilterMessage("skipped a document").All()[0].ContextMap()[HeaderID], "big.iso")
		same(t, f.LastError(), `skipped "big.iso": it has 2 bytes, and maxDocumentSize is 1`)
	})
}

func TestCheckpointOfAnotherRepository(t *testing.T) {
	inFakeTime(t, 2, "", func(t *testing.T, f *fixture) {
		f.start()
		f.stop()
		f.repo = &numbers{name: "mistyped"}
		f.reload()
		same(t, f.stored().Cursor, "2")

		f.repo.size.Store(1)
		f.reload()
		f.wantSent("1", "2", "1")
		same(t, f.stored().Repository, "numbers mistyped")
		same(t, len(f.stored().Marks), 1)
	})
}

func TestADeletedStateFolderIsMadeAgain(t *testing.T) {
	inFakeTime(t, 2, "", func(t *testing.T, f *fixture) {
		f.start()
		expect.NoError(t, os.RemoveAll(f.dir))
		f.repo.size.Store(3)
		pass(time.Hour)
		same(t, len(f.stored().Marks), 3)
		same(t, errors.Is(f.build().Open(t.Context()), statefile.ErrLocked), true)
		f.stop()
		f.start()
		f.wantSent("1", "2", "3")
	})
}

func TestAFullDiskFailsTheRunAndNotTheStart(t *testing.T) {
	inFakeTime(t, 1, "", func(t *testing.T, f *fixture) {
		// The write that fails removes the link, which frees the disk.
		expect.NoError(t, os.Symlink("/dev/full", filepath.Join(f.dir, fileName+".tmp")))
		c := f.build()
		expect.NoError(t, c.Open(t.Context()))
		err := c.Run(t.Context(), &f.out)
		same(t, statefile.IsDiskFull(err), true)
		same(t, statefile.IsDiskFull(c.Close(context.Background())), true)
		f.start()
		f.wantSent("1")
	})
}

func TestResetNeedsAStoppedSource(t *testing.T) {
	inFakeTime(t, 1, "", func(t *testing.T, f *fixture) {
		f.start()
		same(t, errors.Is(f.build().Open(t.Context()), statefile.ErrLocked), true)
		if _, err := Reset(f.dir); err == nil {
			t.Fatal("reset a running source")
		}
		f.stop()
		found, err := Reset(f.dir)
		expect.NoError(t, err)
		same(t, found, true)
		f.reload()
		f.wantSent("1", "1")
	})
}
