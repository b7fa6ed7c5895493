package file_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/channel/file"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/store/queue/queuetest"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func rigIn(t testing.TB, home, keys string) *flumetest.Rig {
	return flumetest.NewRig(t, fmt.Sprintf("checkpointDir = %[1]s/checkpoint\ndataDirs = %[1]s/data\nminimumRequiredSpace = 0\n%s", home, keys))
}

// open leaves closing to the caller.
func open(t testing.TB, rig *flumetest.Rig) queue.Channel {
	t.Helper()
	c := flumetest.Build(t, rig, file.Spec)
	expect.NoError(t, c.Open(t.Context()))
	return c
}

func TestConformance(t *testing.T) {
	for name, extra := range map[string]string{"Default": "", "TinySegments": "maxFileSize = 400\n"} {
		t.Run(name, queuetest.Suite{Ordered: true, Bounded: true, Durable: true, Store: func(t *testing.T) func(string) queue.Channel {
			home := t.TempDir()
			return func(keys string) queue.Channel { return open(t, rigIn(t, home, extra+keys)) }
		}}.Run)
	}
}

func TestBacklogCountsAgainstCapacity(t *testing.T) {
	home := t.TempDir()
	c := open(t, rigIn(t, home, ""))
	queuetest.Put(t, c, queuetest.Numbered(0, 20)...)
	expect.NoError(t, c.Close(context.Background()))

	c = flumetest.Open(t, rigIn(t, home, "capacity = 10"), file.Spec)
	queuetest.Drain(t, c, 10)
	if err := c.Reserve(t.Context(), queue.Size{Events: 1}, queue.NoWait); !errors.Is(err, flume.ErrFull) || c.Stats().Held != 10 {
		t.Fatalf("got %v with %+v", err, c.Stats())
	}
	queuetest.Drain(t, c, 1)
	queuetest.Put(t, c, flumetest.Event("fits"))
}

func TestRefusesBelowMinimumSpaceAndKeepsDraining(t *testing.T) {
	home := t.TempDir()
	rig := rigIn(t, home, "")
	c := flumetest.Open(t, rig, file.Spec)
	resize := func(keys string) {
		t.Helper()
		if resized := c.Resize(flumetest.Build(t, rigIn(t, home, keys), file.Spec)); !resized {
			t.Fatal("not resized")
		}
	}
	queuetest.Put(t, c, queuetest.Numbered(0, 5)...)

	resize(fmt.Sprint("keep-alive = 0\nminimumRequiredSpace = ", math.MaxInt64))
	err := c.Reserve(t.Context(), queue.Size{Events: 1, Bytes: 1}, queue.WaitKeepAlive)
	expect.Error(t, err, "bytes free")
	if !errors.Is(err, flume.ErrFull) || rig.Metrics.Value("Unhealthy") != 1 {
		t.Fatalf("got %v, and Unhealthy is %v", err, rig.Metrics.Value("Unhealthy"))
	}
	queuetest.Drain(t, c, 5)

	reserved := make(chan error)
	go func() { reserved <- c.Reserve(t.Context(), queue.Size{Events: 1}, queue.WaitForever) }()
	resize("")
	expect.NoError(t, <-reserved)
	expect.Equal(t, []float64{rig.Metrics.Value("Unhealthy")}, 0)
}

func TestUnsyncedBytesAreBounded(t *testing.T) {
	c := flumetest.Open(t, rigIn(t, t.TempDir(), ""), file.Spec)
	size := queue.Size{Events: 1, Bytes: 5 << 20}
	expect.NoError(t, c.Reserve(t.Context(), size, queue.NoWait))
	if err := c.Reserve(t.Context(), size, queue.NoWait); !errors.Is(err, flume.ErrFull) {
		t.Fatalf("the second reservation gave %v", err)
	}
	c.Unreserve(size)
	expect.NoError(t, c.Reserve(t.Context(), size, queue.NoWait))
}

func TestOtherFoldersNeedAnotherInstance(t *testing.T) {
	c := flumetest.Open(t, rigIn(t, t.TempDir(), ""), file.Spec)
	if c.Resize(flumetest.Build(t, rigIn(t, t.TempDir(), ""), file.Spec)) {
		t.Fatal("resized")
	}
}

func TestTwoChannelsCannotShareTheDefaultFolders(t *testing.T) {
	first, second := flumetest.NewRig(t, ""), flumetest.NewRig(t, "")
	second.System = first.System
	flumetest.Open(t, first, file.Spec)
	expect.Error(t, flumetest.Build(t, second, file.Spec).Open(t.Context()), "checkpointDir and dataDirs of its own")
}

func TestCheckpointMayLiveWithTheData(t *testing.T) {
	c := flumetest.Open(t, flumetest.NewRig(t, fmt.Sprintf("checkpointDir = %[1]s\ndataDirs = %[1]s , %[1]s/,\nminimumRequiredSpace = 0", t.TempDir())), file.Spec)
	queuetest.Put(t, c, flumetest.Event("one"))
	expect.Equal(t, flumetest.Bodies(queuetest.Drain(t, c, 1)), "one")
}

func TestDiagnostics(t *testing.T) {
	for keys, want := range map[string]string{
		"encryption.activeKey = k": "not supported",
		"dataDirs = ,":             "names no folder",
		"capacity = -1":            "using 1000000",
		"transactionCapacity = 0":  "using 10000",
	} {
		if got := flumetest.Diagnose(flumetest.NewRig(t, keys), file.Spec); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", keys, got, want)
		}
	}
}

func TestOpenAndClosedFollowTheChannel(t *testing.T) {
	rig := rigIn(t, t.TempDir(), "")
	state := func() []float64 { return []float64{rig.Metrics.Value("Open"), rig.Metrics.Value("Closed")} }
	c := open(t, rig)
	expect.Equal(t, state(), 1, 0)
	expect.NoError(t, c.Close(t.Context()))
	expect.Equal(t, state(), 0, 1)
}
