package provider

import (
	"bytes"
	"context"
	"encoding/binary"
	"os"
	"path/filepath"
	"sync"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"
)

// fileWatcher uses inotify itself, since fsnotify does not say when a writer closes a file.
// Without inotify it does nothing, and polling finds the changes.
type fileWatcher struct {
	events *os.File
	fd     int
	paths  []string

	mu sync.Mutex
	// watched holds the subjects that are config files. The value says that a writer has written and not closed.
	watched map[watchTarget]bool
}

// watchTarget is what an event is about: a name in a watched folder, or with no name a watched file.
type watchTarget struct {
	watch int32
	name  string
}

func newFileWatcher(log *zap.Logger) *fileWatcher {
	w := new(fileWatcher)
	var err error
	w.fd, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		log.Warn("cannot watch the configuration, and polls it instead", zap.Error(err))
		return w
	}
	w.events = os.NewFile(uintptr(w.fd), "inotify")
	return w
}

func (w *fileWatcher) add(path string) { w.paths = append(w.paths, path) }

// follow watches what the paths lead to now. The folders show a rename over a file and a
// swapped link; the file itself shows writes from outside a container that has it mounted.
func (w *fileWatcher) follow() {
	const mask = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_CREATE | unix.IN_MOVE | unix.IN_DELETE | unix.IN_DELETE_SELF
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.events == nil {
		return
	}
	watched := map[watchTarget]bool{}
	watch := func(path, name string) {
		if id, err := unix.InotifyAddWatch(w.fd, path, mask); err == nil {
			s := watchTarget{int32(id), name}
			watched[s] = w.watched[s]
		}
	}
	for _, path := range w.paths {
		watch(path, "")
		watch(filepath.Dir(path), filepath.Base(path))
		if target, err := filepath.EvalSymlinks(path); err == nil {
			watch(filepath.Dir(target), filepath.Base(target))
		}
	}
	w.watched = watched
}

func (w *fileWatcher) beingWritten() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, writing := range w.watched {
		if writing {
			return true
		}
	}
	return false
}

func (w *fileWatcher) run(ctx context.Context, changed func()) {
	events := w.events
	if events == nil {
		return
	}
	context.AfterFunc(ctx, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.events = nil
		_ = events.Close()
	})
	buffer := make([]byte, 4096)
	for {
		n, err := events.Read(buffer)
		if err != nil {
			return
		}
		for rest := buffer[:n]; len(rest) > 0; {
			var e unix.InotifyEvent
			header, _ := binary.Decode(rest, binary.NativeEndian, &e) // The kernel writes whole events.
			name := bytes.TrimRight(rest[header:][:e.Len], "\x00")
			rest = rest[header+int(e.Len):]
			matters := w.note(watchTarget{e.Wd, string(name)}, e.Mask)
			if matters {
				changed()
			}
		}
	}
}

// note reports whether the event may have left a config file with new contents.
func (w *fileWatcher) note(s watchTarget, mask uint32) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if mask&unix.IN_Q_OVERFLOW != 0 {
		clear(w.watched)
		return true
	}
	if _, isConfig := w.watched[s]; !isConfig {
		// Any new name may be a link on the way to a config file.
		return mask&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0
	}
	w.watched[s] = mask&unix.IN_MODIFY != 0
	return !w.watched[s]
}
