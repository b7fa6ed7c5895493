package journald

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"flume-agent/internal/routine"
)

// accessTicks is the time between two looks for files that cannot be read.
const accessTicks = 5

// watchAccess reports the files that journalctl may not open. It passes over them in silence while it can open any other.
func (s *source) watchAccess(ctx context.Context) error {
	stuck := s.env.Metrics.Gauge("StuckFileCount", "Files and folders of the journal that cannot be read now.")
	defer stuck.Store(0)
	for known := 0; ; {
		if faults := unreadable(s.Directory); len(faults) != known {
			known = len(faults)
			// The program has the last word, since it may be a wrapper with other rights or other folders.
			if remarks, err := s.journal.remarks(ctx); ctx.Err() != nil || known == 0 || remarks == "" && err == nil {
				stuck.Store(0)
			} else {
				s.env.Metrics.Note(fmt.Errorf("%w %s", faults[0], groupAdvice))
				s.env.Log.Warn("some of the journal cannot be read, and its entries are passed over "+groupAdvice, zap.Int("files", known), zap.Error(faults[0]))
				stuck.Store(int64(known))
			}
		}
		if !routine.Sleep(ctx, accessTicks*tick) {
			return nil
		}
	}
}

// unreadable returns an error for each of a journal's files and folders that cannot be read.
func unreadable(directory string) (faults []error) {
	var look func(folder string, isTop bool)
	note := func(err error) {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			faults = append(faults, err)
		}
	}
	look = func(folder string, isTop bool) {
		entries, err := os.ReadDir(folder)
		note(err)
		for _, entry := range entries {
			switch path := filepath.Join(folder, entry.Name()); {
			case entry.IsDir() && isTop && isMachineID(entry.Name()):
				look(path, false)
			case strings.HasSuffix(strings.TrimSuffix(path, "~"), ".journal"):
				file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
				note(err)
				_ = file.Close() // It may be nil.
			}
		}
	}
	for _, top := range topFolders(directory) {
		look(top, true)
	}
	return faults
}

// isMachineID knows the folders below the top that journalctl reads.
func isMachineID(name string) bool {
	return len(name) == 32 && strings.Trim(name, "0123456789abcdef") == ""
}
