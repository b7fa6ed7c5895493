//go:build interop

package hdfs

import (
	"os"
	"path/filepath"
	"testing"

	"flume-agent/test/interop/formats"
	"flume-agent/test/rig"
)

func (h *hadoop) testParquetAndLzop(t *testing.T) {
	const root = "/staged"
	formats.Try(t, formats.Destination{
		Root:  "hdfs://warehouse" + root,
		Start: func(home, conf string, args ...string) *rig.Process { return h.startAgent(t, home, conf, args...) },
		Download: func() string {
			client, dir := h.client(t), t.TempDir()
			rig.Must(t, client.Walk(root, func(name string, info os.FileInfo, err error) error {
				switch {
				case err != nil:
					return err
				case info.IsDir():
					return os.Mkdir(filepath.Join(dir, name), 0o700)
				}
				return client.CopyToLocal(name, filepath.Join(dir, name))
			}))
			return filepath.Join(dir, root)
		},
	})
}
