package journald

import (
	"os"

	"golang.org/x/sys/unix"

	"flume-agent/internal/store/statefile"
)

// folders is a journal's top folders as they were when journalctl started. It does not notice one that is made
// or replaced later. Each is held open, so that its inode cannot be given to its replacement, or is nil.
type folders map[string]*os.File

func topFolders(directory string) []string {
	if directory == "" {
		return []string{"/run/log/journal", "/var/log/journal"}
	}
	return []string{directory}
}

func watchFolders(directory string) folders {
	f := folders{}
	for _, path := range topFolders(directory) {
		f[path], _ = os.OpenFile(path, unix.O_PATH, 0) // That needs no more permission than Stat.
	}
	return f
}

func (f folders) changed() bool {
	for path, folder := range f {
		if _, err := os.Stat(path); folder == nil && err == nil || folder != nil && statefile.IsGone(folder) {
			return true
		}
	}
	return false
}

func (f folders) close() {
	for _, folder := range f {
		_ = folder.Close() // It may be nil.
	}
}
