package rolling

import (
	"errors"
	"os"
	"sync"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/store/statefile"
)

const (
	// compactAfter is how many bytes are appended before the journal is written anew.
	compactAfter = 4 << 20
	// padding is how many zeros are written ahead. A sync of lines that replace them has no change of size to store.
	padding = 128 << 10
	// mostDelivered is how many ranges are kept before the channel is made to sync, so that they can be dropped.
	mostDelivered = 1024
)

// journal lists a sink's unfinished files, and the events that it has lately delivered. It is safe for concurrent use.
type journal struct {
	config Journal
	// queue is nil, and channel empty, unless the sink has a file channel.
	queue   flume.Queue
	channel string
	log     *zap.Logger

	// syncing lets the records that arrive during one sync share the next. It is taken before mu.
	syncing sync.Mutex

	mu sync.Mutex
	contents
	// slot is the number in path. Once a sink has a slot it keeps to it, since its staged files are there.
	slot int
	path string
	// lock is nil while the journal has no place in its folder.
	lock *statefile.Owner
	// started says that what earlier runs left has been read.
	started bool
	lastID  int64
	// file is nil when the journal must be written anew. Its lines go up to end, and zeros from there to size.
	file      *os.File
	end, size int64
	appended  int
	// written and synced count lines.
	written, synced int64
}

var errNoJournal = errors.New("the journal is not open")

func newJournal(config Journal, env *flume.Env) *journal {
	j := &journal{config: config, queue: env.Queue, log: env.Log, slot: 1, contents: contents{entries: map[int64]entry{}}}
	if j.queue != nil {
		j.channel = j.queue.Dir()
	}
	return j
}

// claim records a name before the file is created.
func (j *journal) claim(o origin) (entry, error) {
	o.Channel, o.InPlace = j.channel, j.config.inPlace
	j.mu.Lock()
	j.lastID++
	e := entry{ID: j.lastID, origin: o}
	j.mu.Unlock()
	err := j.record(line{entry: e})
	if err != nil {
		j.forget(e)
	}
	return e, err
}

// staging returns the folder for staged files.
func (j *journal) staging() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return stagingOf(j.path)
}

// update records e's write.
func (j *journal) update(e entry) error {
	e.origin = origin{}
	return j.record(line{entry: e})
}

// deliver records that e's write is synced, and returns e as it then stands. If
// that is lost, the next start finds the write undecided, and asks the channel.
func (j *journal) deliver(e entry) entry {
	if j.queue == nil {
		return e
	}
	l := line{entry: entry{ID: e.ID, Owned: true, write: write{Start: e.Start, End: e.End, Fate: delivered}}, Delivered: e.Events}
	_ = j.append(l) // syncDelivered tries again.
	e.write = l.write
	return e
}

// syncDelivered ends a batch. Its events are in their files, so to fail it now would only repeat them.
func (j *journal) syncDelivered() {
	if j.queue != nil {
		j.warn(j.sync())
	}
}

// forgetCommitted keeps the list of delivered events short. It must not be called during a batch.
func (j *journal) forgetCommitted() { j.trimDelivered(mostDelivered) }

func (j *journal) trimDelivered(most int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.delivered = merged(j.delivered); len(j.delivered) > most && (j.queue == nil || j.queue.Sync() == nil) {
		j.delivered = nil
	}
}

// noteRenaming records whether e's rename is under way. If that is lost, the next start may report a loss that is none.
func (j *journal) noteRenaming(e entry, underWay bool) {
	e.origin, e.Renaming = origin{}, underWay
	_ = j.append(line{entry: e})
}

// noteClosed records that a staged file needs no mending, and returns e as it then stands. If that is lost, the next start looks at the file.
func (j *journal) noteClosed(e entry, size int64) entry {
	e.Closed, e.write = &closed{Size: size, Events: e.count, Sum: e.fileSum}, write{}
	l := line{entry: e}
	l.origin = origin{}
	_ = j.append(l)
	return e
}

// forget drops e. If that is lost, the next start merely finds nothing to do for it.
func (j *journal) forget(e entry) { _ = j.append(line{entry: entry{ID: e.ID}, Done: true}) }

func (j *journal) record(l line) error {
	err := j.append(l)
	if err == nil && j.config.Sync {
		err = j.sync()
	}
	return j.excuse(err)
}

// excuse passes over the failure of a journal that is in the channel's folder. If that disk is full, only a sink can make room.
func (j *journal) excuse(err error) error {
	if !j.config.inPlace {
		return err
	}
	j.warn(err)
	return nil
}

func (j *journal) warn(err error) {
	if err != nil {
		j.log.Warn("cannot write its journal, so a crash may repeat events", zap.Error(err))
	}
}

// sync makes the lines so far survive a power cut.
func (j *journal) sync() error {
	j.mu.Lock()
	wanted := j.written
	j.mu.Unlock()
	j.syncing.Lock()
	defer j.syncing.Unlock()
	j.mu.Lock()
	defer j.mu.Unlock()
	if file, through := j.file, j.written; j.synced < wanted && file != nil {
		j.mu.Unlock()
		err := statefile.SyncData(file)
		j.mu.Lock()
		if err == nil {
			j.synced = max(j.synced, through)
		} else if j.file == file {
			j.drop() // A failed sync is never tried again on the same file.
		}
	}
	if j.synced < wanted {
		return j.rewrite()
	}
	return nil
}

func (j *journal) append(l line) error {
	text := l.text()
	j.mu.Lock()
	defer j.mu.Unlock()
	j.apply(l)
	j.written++
	if j.file == nil || j.appended > compactAfter {
		return j.rewrite()
	}
	if _, err := j.file.WriteAt(text, j.end); err != nil {
		j.drop()
		return err
	}
	j.end, j.appended = j.end+int64(len(text)), j.appended+len(text)
	if j.end > j.size && (j.config.Sync || j.queue != nil) {
		n, _ := j.file.WriteAt(make([]byte, padding), j.end) // Without them, syncs are only slower.
		j.size = j.end + int64(n)
	}
	return nil
}

func (j *journal) rewrite() (err error) {
	j.drop()
	if j.lock == nil {
		return errNoJournal
	}
	text := j.text()
	if err := statefile.Write(j.path, text); err != nil {
		return err
	}
	j.synced, j.appended, j.end, j.size = j.written, 0, int64(len(text)), int64(len(text))
	j.file, err = os.OpenFile(j.path, os.O_WRONLY, 0)
	return err
}

func (j *journal) drop() {
	if j.file != nil {
		_ = j.file.Close()
		j.file = nil
	}
}

// close saves what is unfinished for the next start.
func (j *journal) close() error {
	_, err := j.open()
	if j.config.only == "" { // Otherwise its sink may yet come back, and tell the channel.
		j.trimDelivered(0)
	}
	if err == nil {
		err = j.rewrite()
	}
	if len(j.entries) == 0 {
		err = nil // No file depends on it.
	}
	return errors.Join(err, j.unlock())
}
