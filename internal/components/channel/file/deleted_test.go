package file_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"flume-agent/internal/components/channel/channeltest"
	"flume-agent/internal/components/channel/file"
	ct "flume-agent/internal/components/componenttest"
	"flume-agent/internal/wal"
)

func removing(pattern string) func(home string) error {
	return func(home string) error {
		paths, err := filepath.Glob(filepath.Join(home, pattern))
		for _, path := range paths {
			err = errors.Join(err, os.RemoveAll(path))
		}
		return err
	}
}

func TestFilesAndFoldersAreMadeAgain(t *testing.T) {
	for name, change := range map[string]func(home string) error{
		"the segment":           removing("data/*.wal"),
		"the data folder":       removing("data"),
		"the checkpoint":        removing("checkpoint/" + wal.CheckpointName),
		"the checkpoint folder": removing("checkpoint"),
		"the lock files":        removing("*/*.lock"),
		"everything":            func(home string) error { return os.Rename(home, home+".deleted") },
		"a copy in its place": func(home string) error {
			return errors.Join(os.Rename(home, home+".old"), os.CopyFS(home, os.DirFS(home+".old")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			home := filepath.Join(t.TempDir(), "channel")
			rig := rigIn(t, home, "")
			c := open(t, rig)
			channeltest.Put(t, c, channeltest.Numbered(0, 10)...)
			channeltest.Drain(t, c, 3)
			must(t, change(home))
			channeltest.Put(t, c, channeltest.Numbered(10, 10)...)
			channeltest.Drain(t, c, 3)
			wantError(t, ct.Build(t, rigIn(t, home, ""), file.Spec).Open(t.Context()), "in use")
			must(t, c.Close())

			c = ct.Open(t, rig, file.Spec)
			ct.Equal(t, []int{c.Stats().Held, len(rig.Metrics.Losses())}, 14, 0)
			ct.Equal(t, ct.Bodies(channeltest.Drain(t, c, 14)), ct.Bodies(channeltest.Numbered(6, 14))...)
		})
	}
}
