package file_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"flume-agent/internal/components"
	"flume-agent/internal/components/channel/channeltest"
	"flume-agent/internal/components/channel/file"
	ct "flume-agent/internal/components/componenttest"
	"flume-agent/internal/event"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func rigIn(t testing.TB, home, keys string) *ct.Rig {
	return ct.NewRig(t, fmt.Sprintf("checkpointDir = %[1]s/checkpoint\ndataDirs = %[1]s/data\nminimumRequiredSpace = 0\n%s", home, keys))
}

// open leaves closing to the caller.
func open(t testing.TB, rig *ct.Rig) components.Channel {
	t.Helper()
	c := ct.Build(t, rig, file.Spec)
	must(t, c.Open(t.Context()))
	return c
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

func TestConformance(t *testing.T) {
	for name, extra := range map[string]string{"Default": "", "TinySegments": "maxFileSize = 400\n"} {
		t.Run(name, channeltest.Suite{Ordered: true, Bounded: true, Durable: true, Store: func(t *testing.T) func(string) components.Channel {
			home := t.TempDir()
			return func(keys string) components.Channel { return open(t, rigIn(t, home, extra+keys)) }
		}}.Run)
	}
}

func TestBacklogCountsAgainstCapacity(t *testing.T) {
	home := t.TempDir()
	c := open(t, rigIn(t, home, ""))
	channeltest.Put(t, c, channeltest.Numbered(0, 20)...)
	must(t, c.Close())

	c = ct.Open(t, rigIn(t, home, "capacity = 10"), file.Spec)
	channeltest.Drain(t, c, 10)
	if err := c.Reserve(t.Context(), event.Size{Events: 1}, components.NoWait); !errors.Is(err, components.ErrFull) || c.Stats().Held != 10 {
		t.Fatalf("got %v with %+v", err, c.Stats())
	}
	channeltest.Drain(t, c, 1)
	channeltest.Put(t, c, ct.Event("fits"))
}

func TestRefusesBelowMinimumSpaceAndKeepsDraining(t *testing.T) {
	home := t.TempDir()
	rig := rigIn(t, home, "")
	c := ct.Open(t, rig, file.Spec)
	resize := func(keys string) {
		t.Helper()
		if resizable, _ := c.(components.Resizable); !resizable.Resize(ct.Build(t, rigIn(t, home, keys), file.Spec)) {
			t.Fatal("not resized")
		}
	}
	channeltest.Put(t, c, channeltest.Numbered(0, 5)...)

	resize(fmt.Sprint("keep-alive = 0\nminimumRequiredSpace = ", math.MaxInt64))
	err := c.Reserve(t.Context(), event.Size{Events: 1, Bytes: 1}, components.WaitKeepAlive)
	wantError(t, err, "bytes free")
	if !errors.Is(err, components.ErrFull) || rig.Metrics.Value("Unhealthy") != 1 {
		t.Fatalf("got %v, and Unhealthy is %v", err, rig.Metrics.Value("Unhealthy"))
	}
	channeltest.Drain(t, c, 5)

	reserved := make(chan error)
	go func() { reserved <- c.Reserve(t.Context(), event.Size{Events: 1}, components.WaitForever) }()
	resize("")
	must(t, <-reserved)
	ct.Equal(t, []float64{rig.Metrics.Value("Unhealthy")}, 0)
}

func TestUnsyncedBytesAreBounded(t *testing.T) {
	c := ct.Open(t, rigIn(t, t.TempDir(), ""), file.Spec)
	size := event.Size{Events: 1, Bytes: 5 << 20}
	must(t, c.Reserve(t.Context(), size, components.NoWait))
	if err := c.Reserve(t.Context(), size, components.NoWait); !errors.Is(err, components.ErrFull) {
		t.Fatalf("the second reservation gave %v", err)
	}
	c.Unreserve(size)
	must(t, c.Reserve(t.Context(), size, components.NoWait))
}

func TestOtherFoldersNeedAnotherInstance(t *testing.T) {
	c, _ := ct.Open(t, rigIn(t, t.TempDir(), ""), file.Spec).(components.Resizable)
	if c.Resize(ct.Build(t, rigIn(t, t.TempDir(), ""), file.Spec)) {
		t.Fatal("resized")
	}
}

func TestTwoChannelsCannotShareTheDefaultFolders(t *testing.T) {
	first, second := ct.NewRig(t, ""), ct.NewRig(t, "")
	second.System = first.System
	ct.Open(t, first, file.Spec)
	wantError(t, ct.Build(t, second, file.Spec).Open(t.Context()), "checkpointDir and dataDirs of its own")
}

func TestCheckpointMayLiveWithTheData(t *testing.T) {
	c := ct.Open(t, ct.NewRig(t, fmt.Sprintf("checkpointDir = %[1]s\ndataDirs = %[1]s , %[1]s/,\nminimumRequiredSpace = 0", t.TempDir())), file.Spec)
	channeltest.Put(t, c, ct.Event("one"))
	ct.Equal(t, ct.Bodies(channeltest.Drain(t, c, 1)), "one")
}

func TestDiagnostics(t *testing.T) {
	for keys, want := range map[string]string{
		"encryption.activeKey = k": "not supported",
		"dataDirs = ,":             "names no folder",
		"capacity = -1":            "using 1000000",
		"transactionCapacity = 0":  "using 10000",
	} {
		if got := ct.Diagnose(ct.NewRig(t, keys), file.Spec); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", keys, got, want)
		}
	}
}
