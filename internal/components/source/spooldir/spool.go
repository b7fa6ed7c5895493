package spooldir

import (
	"errors"
	"fmt"
	"io"
	"os"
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

// spool is the folder, and the files in it that are begun and not yet marked as done.
type spool struct {
	options
	deserializer deserializer
	stateFile    string
	owner        *statefile.Owner
	env          *flume.Env
	log          *zap.Logger
	metrics      flume.Metrics

	readFailures, completed *atomic.Int64

	// unsettled tells the settling loop that it has work.
	unsettled    routine.Signal
	leaseWarning sync.Once

	mu      sync.Mutex
	files   map[string]*file // by name below the folder
	missing []remainder      // for the next scan to count
	unsaved bool
	closed  bool
}

func newSpool(o options, stateFile string, env *flume.Env) *spool {
	metrics.Declare(env.Metrics, metrics.LostByteCount)
	return &spool{
		options: o, deserializer: newDeserializer(o, env), stateFile: stateFile, env: env, log: env.Log, metrics: env.Metrics,
		readFailures: metrics.SourceOf(env.Metrics).EventReadFail,
		completed:    env.Metrics.Counter("FileCompletedCount", "Files marked as done."),
		unsettled:    routine.NewSignal(), files: map[string]*file{},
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

// file is a file that is begun.
type file struct {
	bookmark // at the safe position
	read     position
	ledger   flume.Ledger[position]

	stage stage
	// allRead says that the bookmark's version has been read to its end.
	allRead bool
	// mayBeDone says that the bookmark is from before a crash, which may have come after the file was marked.
	mayBeDone bool
	// seen is the version that was last tried, which differs from the bookmark's if it could not be opened.
	seen    version
	retryAt time.Time // zero if trying again cannot help
	trouble string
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
		s.log.Info("reading again the events that never became safe", zap.String("file", s.path(f.Name)))
		f.read, f.ledger, f.stage, f.allRead = f.Safe, flume.Ledger[position]{}, waiting, false
	}
}

// look returns the file of that name as it is now, and whether it has anything to read. It holds the lock from
// before the stat, or a file that is marked as done meanwhile would pass for a new one, and then for a lost one.
func (s *spool) look(name string) (c candidate, wanted bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	info, err := os.Stat(s.path(name))
	if err != nil {
		return c, false, err
	}
	c = candidate{name: name, version: versionOf(info), begun: s.files[name] != nil}
	return c, info.Mode().IsRegular() && s.wants(name, c.version), nil
}

func (s *spool) wants(name string, v version) bool {
	f := s.files[name]
	if f == nil {
		return !s.isMarked(name, v)
	}
	return f.seen != v || f.stage == waiting || f.stage == stuck && !f.retryAt.IsZero() && time.Now().After(f.retryAt)
}

// find returns the file of that name, which starts from its marker if it has one.
func (s *spool) find(name string) *file {
	if s.files[name] == nil {
		marker, done := s.marker(name)
		marker.Name = name
		s.files[name] = &file{bookmark: marker, read: marker.Safe, allRead: done}
	}
	return s.files[name]
}

// begin returns the file to read from content: the known one if content continues it, or else a new one.
func (s *spool) begin(name string, content *snapshot) *file {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.find(name)
	fresh := bookmark{Name: name, version: content.version, Ends: content.ends, Format: s.deserializer.format(content)}
	if f.Format != fresh.Format || !f.continuesIn(content) {
		if f.read != (position{}) {
			s.log.Warn("a file has other content than before; reading it from the start", zap.String("file", content.path))
		}
		if r, lost := f.remainder(); lost && !f.mayBeDone && f.Format != "" && !f.isStartOf(content) {
			s.loseTo(r, content.version)
		}
		f = &file{trouble: f.trouble}
	}
	s.advance(f)
	fresh.Safe = f.Safe
	s.files[name], s.unsaved = f, s.unsaved || f.bookmark != fresh
	f.bookmark, f.seen, f.stage = fresh, content.version, reading
	f.allRead, f.mayBeDone = false, false
	return f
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
	switch f.stage = waiting; {
	case cause == nil:
	case errors.Is(cause, io.EOF):
		f.stage, f.allRead = ended, true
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

// unopened records that a file could not be opened, keeping any position in it.
func (s *spool) unopened(c candidate, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.find(c.name)
	f.seen = c.version
	s.stick(f, "cannot open a file; will keep trying", cause)
}

// stick sets f aside. What the system refused is tried again; what is wrong with the content is not.
func (s *spool) stick(f *file, message string, cause error) {
	const retryDelay = 5 * time.Second
	f.stage, f.retryAt = stuck, time.Time{}
	if _, refused := errors.AsType[syscall.Errno](cause); refused {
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
