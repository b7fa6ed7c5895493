package wal

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"flume-agent/internal/testing/expect"
)

// loadVersion1 puts on the disk what release 76eb043 left: events 0 to 259 in a sealed segment, of
// which it had delivered ten and compressed the rest, and 260 to 279 in one whose writer was killed.
func (s *simLog) loadVersion1() {
	const root = "testdata/version1"
	paths, err := filepath.Glob(root + "/*/*")
	expect.NoError(s.t, err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		expect.NoError(s.t, err)
		name := strings.TrimPrefix(path, root)
		_, err = s.disk.Open(name, os.O_CREATE)
		expect.NoError(s.t, err)
		s.disk.names[name].cached, s.disk.names[name].stored = data, slices.Clone(data)
		s.disk.persistName(name)
	}
}

func TestVersion1OpensWholeWhereverTheUpgradeIsCutShort(t *testing.T) {
	for name, crash := range map[string]func(*simDisk){"Kill": killOnly, "PowerCut": (*simDisk).losePower} {
		for operations, finished := 0, false; !finished; operations++ {
			simulate(t, func(s *simLog) {
				s.loadVersion1()
				left := operations
				s.disk.setFault(func(op operation, _ string) error {
					if left--; left < 0 && op != opRead {
						return errStopped
					}
					return nil
				})
				_ = s.tryStart()
				s.stop()
				s.disk.setFault(nil)
				finished = left > 0
				crash(s.disk)

				s.start()
				s.put(280, 290)
				equal(t, name+": events", s.drain(), span(10, 290))
				equal(t, name+": losses", len(s.losses()), 0)
			})
		}
	}
}
