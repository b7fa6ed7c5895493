package dfs

import (
	"errors"
	"io"
	"os"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"flume-agent/internal/testing/expect"
)

// createMarked returns a file with "one\n" synced, and then "two\nlines\n" written.
func createMarked(t *testing.T, sync bool) (*markedFile, string) {
	path := t.TempDir() + "/new/f"
	created, err := Marked(sync).Create(path)
	expect.NoError(t, err)
	f, _ := created.(*markedFile)
	t.Cleanup(func() { _ = f.file.Close() })
	write(t, f, "one\n")
	expect.NoError(t, f.Sync())
	write(t, f, "two\nlines\n")
	return f, path
}

func write(t *testing.T, f io.Writer, text string) {
	t.Helper()
	_, err := io.WriteString(f, text)
	expect.NoError(t, err)
}

func expectText(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}

func TestCloseCutsOffWhatWasNotSynced(t *testing.T) {
	f, path := createMarked(t, false)
	expect.NoError(t, f.Close())
	expectText(t, path, "one\n")
}

func TestTruncationFailsTheSyncAndLeavesOnlySyncedData(t *testing.T) {
	for name, c := range map[string]struct {
		size       int64
		writeAfter string
		want       Truncation
	}{
		"within the last write": {6, "", Truncation{Left: 4}},
		"within synced data":    {3, "", Truncation{Left: 3, Cut: 1}},
		"before a write":        {4, "a longer third\n", Truncation{Left: 4, Cut: 10}},
	} {
		t.Run(name, func(t *testing.T) {
			f, path := createMarked(t, false)
			if c.writeAfter != "" {
				expect.NoError(t, f.Sync())
			}
			expect.NoError(t, os.Truncate(path, c.size))
			if c.writeAfter != "" {
				write(t, &f.appendFile, c.writeAfter)
			}
			if err := f.Sync(); !errors.Is(err, ErrTruncated) {
				t.Errorf("Sync gave %v", err)
			}
			if got, _ := errors.AsType[Truncation](f.Close()); got != c.want {
				t.Errorf("Close gave %#v, want %#v", got, c.want)
			}
			expectText(t, path, "one\n"[:c.want.Left])
		})
	}
}

func TestMarkedSyncsOnlyWhenAsked(t *testing.T) {
	// A device takes writes and refuses a sync.
	device, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	expect.NoError(t, err)
	defer device.Close()
	for _, sync := range []bool{true, false} {
		f, _ := createMarked(t, sync)
		f.fd = int(device.Fd())
		if err := f.Sync(); errors.Is(err, syscall.EINVAL) != sync {
			t.Errorf("sync %v: got %v", sync, err)
		}
	}
}

func TestMendCutsOffOnlyAnInterruptedWrite(t *testing.T) {
	if err := unix.Setxattr(t.TempDir(), writeMark, nil, 0); errors.Is(err, unix.ENOTSUP) {
		t.Skip("the temporary folder has no extended attributes")
	}
	for name, c := range map[string]struct {
		size    int64
		crashed bool
		want    string
	}{
		"torn":                 {9, true, "one\n"},
		"whole":                {14, true, "one\ntwo\nlines\n"},
		"another writer's own": {9, false, "one\ntwo\nl"},
	} {
		t.Run(name, func(t *testing.T) {
			f, path := createMarked(t, false)
			expect.NoError(t, os.Truncate(path, c.size))
			if c.crashed {
				expect.NoError(t, f.file.Close())
			}
			if cut, err := Mend(path); err != nil || cut != c.size-int64(len(c.want)) {
				t.Errorf("cut %d bytes: %v", cut, err)
			}
			expectText(t, path, c.want)
		})
	}
}
