package file_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/channel/file"
	"flume-agent/internal/store/queue/queuetest"
	"flume-agent/internal/store/wal"
	"flume-agent/internal/testing/expect"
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
			queuetest.Put(t, c, queuetest.Numbered(0, 10)...)
			queuetest.Drain(t, c, 3)
			expect.NoError(t, change(home))
			queuetest.Put(t, c, queuetest.Numbered(10, 10)...)
			queuetest.Drain(t, c, 3)
			expect.Error(t, flumetest.Build(t, rigIn(t, home, ""), file.Spec).Open(t.Context()), "in use")
			expect.NoError(t, c.Close(context.Background()))

			c = flumetest.Open(t, rig, file.Spec)
			expect.Equal(t, []int{c.Stats().Held, len(rig.Losses())}, 14, 0)
			expect.Equal(t, flumetest.Bodies(queuetest.Drain(t, c, 14)), flumetest.Bodies(queuetest.Numbered(6, 14))...)
		})
	}
}
