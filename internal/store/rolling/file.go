package rolling

import (
	"errors"
	"io/fs"
	"sync"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/dfs"
)

// file is a bucket's open file, and what its encoder writes to.
type file struct {
	writer   *Writer
	nextName func() Name
	encoder  flume.Encoder
	// piece, if it is not nil, gathers what the encoder writes.
	piece *[]byte

	// out is nil until there is something to write.
	out   dfs.File
	entry entry
	// unsynced says that a batch is under way, or has failed. It began at entry.Start.
	unsynced bool
	// ids identifies the events of the batch that is under way, and sum is the checksum of its bytes so far.
	ids flume.Ranges
	sum uint32
	// loss says that something else deleted or truncated the file. It is known once the file has ended.
	loss error

	// events and bodyBytes count what has been delivered. bodyBytes is kept only if it has a limit.
	events, bodyBytes int64
	opened, written   time.Time
}

// pieces is borrowed from for one write, so an open file holds no buffer.
var pieces = sync.Pool{New: func() any { return new([]byte) }}

func borrowPiece() *[]byte {
	piece, _ := pieces.Get().(*[]byte)
	*piece = (*piece)[:0]
	return piece
}

// append returns once the events that the encoder does not refuse are synced. After an error the file must end.
func (f *file) append(events []flume.Event, ids flume.Ranges) (refused flume.EventErrors, err error) {
	f.ids = ids
	// A sink's own journal costs a sync for each write. Without one, the encoder's
	// chunks go straight to the file, while they are still in the processor's cache.
	if config := &f.writer.config; config.Journal != nil || config.Format.Compress != nil {
		refused, err = f.encodeInOnePiece(events)
	} else {
		refused, err = f.encode(events)
	}
	if err == nil && f.unsynced && f.entry.InPlace {
		err = f.seal()
	}
	if err == nil && f.unsynced {
		err = f.sync()
	}
	if err != nil {
		return nil, err
	}
	f.count(events, refused)
	return refused, nil
}

func (f *file) encode(events []flume.Event) (refused flume.EventErrors, err error) {
	if f.encoder == nil {
		encoder, err := f.writer.config.Format.Serializer.NewEncoder(f)
		if err != nil {
			return nil, err
		}
		f.encoder = encoder
	}
	refused, err = flume.SplitError(f.encoder.Encode(events), len(events))
	f.ids = without(f.ids, refused)
	return refused, err
}

func (f *file) encodeInOnePiece(events []flume.Event) (refused flume.EventErrors, err error) {
	piece := borrowPiece()
	defer pieces.Put(piece)
	f.piece = piece
	defer func() { f.piece = nil }()
	refused, err = f.encode(events)
	if err != nil || len(refused) == len(events) {
		return refused, err
	}
	return refused, f.storePiece()
}

func (f *file) storePiece() error {
	piece := f.piece
	if compress := f.writer.config.Format.Compress; compress != nil {
		piece = borrowPiece()
		defer pieces.Put(piece)
		*piece = compress(*piece, *f.piece)
	}
	_, err := f.store(*piece)
	return err
}

// closeEncoder also stores the encoder's trailer, unless the file is empty or its last write failed.
func (f *file) closeEncoder() error {
	encoder := f.encoder
	f.encoder, f.piece, f.ids = nil, borrowPiece(), nil
	defer func() {
		pieces.Put(f.piece)
		f.piece = nil
	}()
	err := routine.Guard(encoder.Close)
	if err != nil || len(*f.piece) == 0 || f.out == nil {
		return err
	}
	if f.unsynced {
		return errors.New("its last write failed")
	}
	if err := f.storePiece(); err != nil {
		return err
	}
	return f.sync()
}

// Write takes whole records from the encoder.
func (f *file) Write(records []byte) (int, error) {
	if f.piece == nil {
		return f.store(records)
	}
	*f.piece = append(*f.piece, records...)
	return len(records), nil
}

func (f *file) store(records []byte) (int, error) {
	if f.out == nil {
		if err := f.create(); err != nil {
			f.writer.counters.ConnectionFailed.Add(1)
			return 0, err
		}
	}
	if preamble := f.entry.preamble; preamble != nil {
		f.entry.preamble = nil
		_, err := f.store(append(preamble, records...)) // In one write, so that no file is left with that alone.
		return len(records), err
	}
	first := !f.unsynced
	f.unsynced = true
	if f.writer.journaled {
		if err := f.announce(records, first); err != nil {
			return 0, err
		}
	}
	return f.out.Write(records)
}

// announce tells the journal of the bytes that are about to be written, which may be a batch's first.
func (f *file) announce(records []byte, first bool) error {
	if first {
		start, err := f.out.End()
		f.entry.write, f.sum = write{Start: start, End: start, Head: headOf(records), Events: eventList(f.ids)}, 0
		if err != nil {
			return err
		}
	}
	f.entry.End += int64(len(records))
	if f.entry.InPlace {
		f.sum = checksum(f.sum, records)
	} else if f.entry.staged() {
		f.entry.fileSum = checksum(f.entry.fileSum, records)
	}
	return f.writer.finisher.beforeWrite(f.entry)
}

// seal tells the journal that the batch's bytes are all written, and which events they turned out to hold.
func (f *file) seal() error {
	f.entry.Events, f.entry.Sum = eventList(f.ids), new(f.sum)
	return f.writer.finisher.beforeWrite(f.entry)
}

func (f *file) create() (err error) {
	// Another agent with the same names may have picked the same number.
	const mostTries = 100
	w := f.writer
	for range mostTries {
		f.entry, f.out, err = w.finisher.create(f.nextName())
		if !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	if err != nil {
		return err
	}
	f.opened = time.Now()
	w.counters.ConnectionCreated.Add(1)
	w.countOpen(1)
	w.env.Log.Debug("opened a file", zap.String("file", f.entry.Name.InUse))
	return nil
}

func (f *file) sync() error {
	if err := f.out.Sync(); err != nil {
		return err
	}
	f.unsynced, f.written = false, time.Now()
	f.entry = f.writer.finisher.afterWrite(f.entry)
	f.writer.progress.Add(1)
	return nil
}

func (f *file) count(events []flume.Event, refused flume.EventErrors) {
	f.events += int64(len(events) - len(refused))
	if f.writer.config.Limits.BodyBytes <= 0 {
		return
	}
	for i := range events {
		f.bodyBytes += int64(len(events[i].Body))
	}
	for _, r := range refused {
		f.bodyBytes -= int64(len(events[r.Index].Body))
	}
}

// end is the one end of every file and its encoder. The events
// that were synced stay delivered even if it cannot be finished yet.
func (f *file) end() {
	w := f.writer
	if f.encoder != nil {
		if err := f.closeEncoder(); err != nil {
			w.env.Log.Warn("a file ends without its serializer's trailer", zap.String("file", f.entry.Name.InUse), zap.Error(err))
		}
	}
	if f.out == nil {
		return
	}
	defer w.countOpen(-1)
	if f.unsynced {
		// The events of the failed batch go to the next file, so they are cut from this one.
		f.entry.Fate = void
		f.loss = w.finisher.abandon(f.entry, f.out)
	} else {
		f.entry.count = f.events
		f.loss = w.finisher.finish(f.entry, f.out)
	}
	if f.loss != nil && f.events > 0 {
		f.countLoss()
	}
}

func isLoss(err error) bool {
	return errors.Is(err, dfs.ErrDeleted) || errors.Is(err, dfs.ErrTruncated)
}

const truncatedMessage = "an open file was truncated; what was cut off is lost unless it was copied first, as by logrotate's copytruncate"

func (f *file) countLoss() {
	env, name := f.writer.env, zap.String("file", f.entry.Name.InUse)
	switch truncation, truncated := errors.AsType[dfs.Truncation](f.loss); {
	case !truncated:
		env.Lose(flume.Loss{Reason: flume.Deleted, Events: f.events}, "a file was deleted while it was being written", name)
	case truncation.Left == 0:
		env.Lose(flume.Loss{Reason: flume.Truncated, Events: f.events}, truncatedMessage, name)
	case truncation.Cut > 0: // How many events those bytes held is not known.
		env.Lose(flume.Loss{Reason: flume.Truncated, Bytes: truncation.Cut}, truncatedMessage, name)
	}
}

func (w *Writer) countOpen(change int64) {
	w.open.Add(change)
	if gauge := w.config.OpenFiles; gauge != nil {
		gauge.Add(change)
	}
}
