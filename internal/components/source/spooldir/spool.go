package spooldir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/statefile"
)

// spool is the folder, and the files in it that are not yet marked as done.
type spool struct {
	options
	deserializer deserializer
	stateFile    string
	owner        *statefile.Owner
	env          *flume.Env
	log          *zap.Logger
	metrics      flume.Metrics

	readFailures, completed *atomic.Int64

	// queued and unsettled tell the reading loop and the settling loop that they have work.
	queued, unsettled routine.Signal
	leaseWarning      sync.Once

	mu      sync.Mutex
	files   map[string]*file // by name below the folder
	queue   []candidate
	missing []missingFile
	// staged is the files that are done, and whose marks wait under hidden names.
	staged map[string]*file
	epoch  epoch
	// readings is the last number that a file was given.
	readings int64
	unsaved  bool
	closed   bool
}

func newSpool(o options, deserializer deserializer, stateFile string, env *flume.Env) *spool {
	metrics.Declare(env.Metrics, metrics.LostByteCount)
	return &spool{
		options: o, deserializer: deserializer, stateFile: stateFile, env: env, log: env.Log, metrics: env.Metrics,
		readFailures: metrics.SourceOf(env.Metrics).EventReadFail,
		completed:    env.Metrics.Counter("FileCompletedCount", "Files marked as done."),
		queued:       routine.NewSignal(), unsettled: routine.NewSignal(), files: map[string]*file{},
		staged: map[string]*file{}, epoch: epoch{Lineage: rand.Int64()},
	}
}

func (s *spool) path(name string) string { return filepath.Join(s.Dir, name) }

// stage is what a file is waiting for.
type stage int

const (
	waiting stage = iota // for the reading loop
	reading              // for its end
	ended                // for its events to be safe
	stuck                // for a change, or for retryAt
)

// file is a file that a scan has found. Its Format is empty until it has been opened.
type file struct {
	entry  // at the safe position
	read   position
	ledger flume.Ledger[position]

	stage stage
	// allRead says that the bookmark's version has been read to its end.
	allRead bool
	// mayBeDone says that the bookmark is from before a crash, which may have come after the file was marked.
	mayBeDone bool
	// written says that a writer had it open at the last try.
	written bool
	// seen and volume are from the last scan. seen differs from the bookmark's version if the file has grown since it was opened.
	seen    version
	volume  volume
	retryAt time.Time // zero if trying again cannot help
	trouble string
}

func newFile(b bookmark, on volume) *file {
	return &file{entry: entry{bookmark: b}, read: b.Safe, seen: b.version, volume: on}
}

func (f *file) isBegun() bool { return f.stage == reading || f.read != position{} }

// isDue reports whether f is to be read.
func (f *file) isDue() bool {
	return f.stage == waiting || f.stage == stuck && !f.retryAt.IsZero() && time.Now().After(f.retryAt)
}

// abandoned reports whether a channel closed with events that the safe position waits for.
func (f *file) abandoned() bool {
	receipt := f.ledger.Oldest()
	return receipt != nil && receipt.Err() != nil
}

// advance moves f's safe position, and turns back to it if the events beyond are lost.
func (s *spool) advance(f *file) {
	if safe, moved := f.ledger.Advance(); moved {
		f.Safe, s.unsaved = safe, true
	}
	if f.stage != reading && f.abandoned() {
		s.log.Info("turning back to the events that never became safe", zap.String("file", s.path(f.Name)))
		f.read, f.ledger, f.stage, f.allRead = f.Safe, flume.Ledger[position]{}, waiting, false
	}
}

// begin takes the next file from the queue. Its content is nil if it cannot be read now.
func (s *spool) begin() (f *file, content *snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) == 0 {
		return nil, nil
	}
	f, s.queue = s.queue[0].file, s.queue[1:]
	content = s.open(f)
	if content != nil {
		f.stage = reading
		s.number(f)
	}
	return f, content
}

// number gives f a number for its cursors, unless it has one.
func (s *spool) number(f *file) {
	if f.Reading == 0 {
		s.readings++
		f.Reading = s.readings
	}
}

// open returns nil unless f is still due, is as the last scan saw it, and has no writer.
func (s *spool) open(f *file) *snapshot {
	if s.files[f.Name] != f || !f.isDue() {
		return nil
	}
	content, err := openSnapshot(s.path(f.Name))
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			s.stick(f, "cannot open a file; will keep trying", err)
		}
		return nil
	}
	if content.version != f.seen {
		content.close()
		return nil
	}
	known := f.written
	f.written = s.isBeingWritten(content.file)
	if f.written {
		if !known {
			s.log.Info("waiting for a writer to close a file", zap.String("file", content.path))
		}
		content.close()
		return nil
	}
	s.identify(f, content)
	return content
}

// identify makes f's bookmark that of content. The position, which may be a marker's, is kept if content continues it.
func (s *spool) identify(f *file, content *snapshot) {
	if f.Format == "" {
		if marker, done := s.marker(f.Name); done {
			marker.Name = f.Name
			f.bookmark, f.read, f.allRead = marker, marker.Safe, true
		}
	}
	fresh := bookmark{Name: f.Name, version: content.version, Ends: content.ends, Format: s.deserializer.format(content)}
	if f.Format != "" && (f.Format != fresh.Format || !f.continuesIn(content)) {
		if f.isBegun() {
			s.reportOtherContent(f)
		}
		if !f.isStartOf(content) {
			s.addMissing(new(*f), content.version)
		}
		f.Reading, f.Safe, f.read, f.ledger = 0, position{}, position{}, flume.Ledger[position]{}
	}
	s.advance(f)
	fresh.Safe = f.Safe
	if f.bookmark != fresh {
		s.noteUnsaved()
	}
	f.bookmark, f.stage, f.allRead = fresh, waiting, false
}

func (s *spool) reportOtherContent(f *file) {
	s.log.Warn("a file has other content than before; reading it from the start", zap.String("file", s.path(f.Name)))
}

// delivered records that the channels have taken f up to after, and reports whether to go on.
func (s *spool) delivered(f *file, receipt flume.Receipt, after position) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	f.read = after
	f.ledger.Add(receipt, after)
	s.advance(f)
	s.unsettled.Send()
	return !f.abandoned()
}

// end records why the reading of f stopped. With no cause it is to be taken up again.
func (s *spool) end(f *file, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f.stage = waiting
	switch {
	case cause == nil:
	case errors.Is(cause, io.EOF):
		if f.version == f.seen {
			f.stage, f.allRead = ended, true
		}
	case errors.Is(cause, errChanged):
		s.reportChange(f)
	default:
		s.stick(f, "cannot read a file to its end; leaving it in place", cause)
	}
	s.unsettled.Send()
}

func (s *spool) reportChange(f *file) {
	s.log.Warn("a file changed while it was being read; will look at it again once it is quiet", zap.String("file", s.path(f.Name)))
}

// stick sets f aside. What the system or a plugin refused is tried again; what is wrong with the content is not.
func (s *spool) stick(f *file, message string, cause error) {
	const retryDelay = 5 * time.Second
	f.stage, f.retryAt = stuck, time.Time{}
	if _, refused := errors.AsType[syscall.Errno](cause); refused || errors.As(cause, new(pluginError)) {
		f.retryAt = time.Now().Add(retryDelay)
	}
	s.readFailures.Add(1)
	s.metrics.Note(fmt.Errorf("%s: %w", f.Name, cause))
	if f.trouble != cause.Error() {
		f.trouble = cause.Error()
		s.log.Error(message, zap.String("file", s.path(f.Name)), zap.Error(cause))
	}
}

func (s *spool) observe() {
	s.metrics.GaugeFunc("StuckFileCount", "Files that could not be read or marked, and are left in place.", func() float64 {
		return s.sum(func(f *file) int64 {
			if f.stage == stuck {
				return 1
			}
			return 0
		})
	})
	s.metrics.GaugeFunc("UnsafeBytes", "Bytes read whose events are not yet safe.", func() float64 {
		return s.sum(func(f *file) int64 { return f.read.Offset - f.Safe.Offset })
	})
}

func (s *spool) sum(of func(*file) int64) (sum float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.files {
		sum += float64(of(f))
	}
	return sum
}
