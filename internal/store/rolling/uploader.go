package rolling

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/store/object"
	"flume-agent/internal/store/statefile"
)

// mostConversions is how many files are converted at once. Each takes a processor, and the memory for a row group.
const mostConversions = 2

// errLost ends the tries of a file that cannot be uploaded, once its loss is counted.
var errLost = errors.New("the staged file is lost")

// uploader takes one staged file from closed to gone: it seals, uploads and removes it.
type uploader struct {
	config             Uploads
	journal            *journal
	env                *flume.Env
	uploaded, progress *atomic.Int64
	converting         chan struct{}
}

func newUploader(config Uploads, journal *journal, env *flume.Env, progress *atomic.Int64) *uploader {
	return &uploader{
		config: config, journal: journal, env: env, progress: progress, converting: make(chan struct{}, mostConversions),
		uploaded: env.Metrics.Counter("FileUploadedCount", "Staged files that have reached their destination."),
	}
}

// upload may be called again after an error, also in a later run.
func (u *uploader) upload(ctx context.Context, f *staged) error {
	if f.Sealed != nil && f.Sealed.Uploaded {
		return u.remove(f)
	}
	file, err := os.Open(f.Name.InUse)
	if errors.Is(err, fs.ErrNotExist) {
		return u.missing(ctx, f)
	} else if err != nil {
		return err
	}
	defer file.Close()
	switch err := u.send(ctx, f, file); {
	case errors.Is(err, errDamagedLabel), isDamagedPreamble(err):
		return u.setAside(f, err)
	case err != nil:
		return err
	}
	// Without this line, the next start would take the file's absence for a loss.
	u.record(f, sealed{f.Sealed.Root, f.Sealed.Path, true})
	u.uploaded.Add(1)
	u.env.Log.Debug("uploaded a file", zap.String("file", f.Sealed.location()))
	return u.remove(f)
}

// record goes on without the journal: if the disk is full, only an upload can make room.
func (u *uploader) record(f *staged, s sealed) {
	f.Sealed = &s
	u.journal.warn(u.journal.update(f.entry))
}

func (u *uploader) send(ctx context.Context, f *staged, file *os.File) error {
	l, start, err := readLabel(file)
	if err != nil {
		return err
	}
	end, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if f.Sealed == nil {
		// Only now are the file's events settled. A name that was drawn sooner could, in a copy of this folder, come to mean other events.
		u.record(f, l.seal(l.Destination))
	}
	content := io.NewSectionReader(file, start, end-start)
	skipped, err := u.put(ctx, f, l.Destination, content)
	if err != nil && ctx.Err() == nil && !isDamagedPreamble(err) && u.isForEarlier(f, l) {
		if !u.config.Redirect && !u.isCorrected(f, l, err) {
			return fmt.Errorf("%w; that is an earlier hdfs.path, whose files hdfs.redirectStaged = true sends to the present one", err)
		}
		u.env.Log.Warn("sends a staged file to the present hdfs.path, since it cannot go to its own", zap.Error(err))
		u.record(f, l.seal(u.config.To))
		skipped, err = u.put(ctx, f, l.Destination, content)
	}
	if err != nil {
		return err
	}
	name := zap.String("file", f.Sealed.location())
	if cut := f.Closed.Size - end; cut > 0 {
		u.env.Lose(flume.Loss{Reason: flume.Truncated, Bytes: cut}, "a staged file was truncated, and is uploaded without its end", name)
	} else if skipped > 0 {
		u.env.Lose(flume.Loss{Reason: flume.Damaged, Bytes: skipped}, "a staged file is uploaded without a part that was damaged", name)
	} else if l.Conversion != ToParquet && !f.Closed.matches(file) { // Parquet rows have checksums of their own.
		u.env.Lose(flume.Loss{Reason: flume.Damaged}, "a staged file was damaged, and is uploaded as it is", name)
	}
	return nil
}

// matches is false only if the file is known to have changed since it was closed.
func (c *closed) matches(file io.ReaderAt) bool {
	if c.Events == 0 {
		return true
	}
	sum := crc32.New(castagnoli)
	_, err := io.Copy(sum, io.NewSectionReader(file, 0, c.Size))
	return err != nil || sum.Sum32() == c.Sum
}

// isForEarlier reports whether f is bound for another place than the sink's new files are.
func (u *uploader) isForEarlier(f *staged, l label) bool {
	to := u.config.To
	return to.Root != "" && !strings.HasPrefix(f.Sealed.location(), to.location()+l.Stem)
}

// isCorrected reports whether f's earlier destination, which failed with err, was surely a mistake of this sink's: there is
// no such bucket. The file may instead be that of another agent with the same names, whose events must never come here.
func (u *uploader) isCorrected(f *staged, l label, err error) bool {
	to := u.config.To
	return isRefusal(err) && errors.Is(err, fs.ErrNotExist) && to.Root != f.Sealed.Root && to.Settings == l.Settings && f.Channel == u.journal.channel
}

// refusal is a destination's answer that waiting is not likely to change.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func isRefusal(err error) bool { return errors.As(err, new(refusal)) }

// put returns how many damaged bytes it left out.
func (u *uploader) put(ctx context.Context, f *staged, to Destination, content *io.SectionReader) (skipped int64, err error) {
	to.Root = f.Sealed.Root
	store, err := u.config.Store(to)
	if err != nil {
		return 0, fmt.Errorf("cannot upload to %s: %w", to.Root, err)
	}
	stored := false
	if f.tried {
		stored, err = store.Recover(ctx, f.Sealed.Path)
	}
	write := func(dst io.Writer) (err error) {
		skipped, err = u.copy(ctx, to.Conversion, dst, watched{ctx, io.NewSectionReader(content, 0, content.Size()), u.progress})
		return err
	}
	switch f.tried = true; {
	case err == nil && !stored:
		err = store.Put(ctx, f.Sealed.Path, content.Size(), write)
	case err == nil && to.Conversion == ToParquet:
		err = write(io.Discard) // What the earlier try left out is still to be counted.
	}
	if err == nil {
		return skipped, nil
	}
	return 0, f.Sealed.failure(err)
}

func (s *sealed) failure(err error) error {
	err = fmt.Errorf("cannot upload %s: %w", s.location(), err)
	if object.Handles(s.Root) && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)) {
		return refusal{err}
	}
	return err
}

func (u *uploader) copy(ctx context.Context, conversion Conversion, dst io.Writer, src io.Reader) (skipped int64, err error) {
	if conversion != AsItIs {
		select {
		case u.converting <- struct{}{}:
			defer func() { <-u.converting }()
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	return conversion.apply(dst, src)
}

// watched is a reader that ends with its context, and whose reads count as progress.
type watched struct {
	ctx      context.Context //nolint:containedctx // Read cannot be given one.
	reader   io.Reader
	progress *atomic.Int64
}

func (w watched) Read(data []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	w.progress.Add(1)
	return w.reader.Read(data)
}

func (u *uploader) remove(f *staged) error {
	err := os.Remove(f.Name.InUse)
	if err == nil && u.journal.config.Sync {
		err = statefile.SyncDir(filepath.Dir(f.Name.InUse)) // A file that came back after its entry is gone would be uploaded again.
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	u.journal.forget(f.entry)
	u.progress.Add(1)
	return nil
}

// missing settles a file that something else has removed.
func (u *uploader) missing(ctx context.Context, f *staged) error {
	if f.Sealed != nil {
		if store, err := u.config.Store(Destination{Root: f.Sealed.Root}); err == nil {
			stored, err := store.Recover(ctx, f.Sealed.Path)
			if stored {
				return u.remove(f)
			} else if err != nil && object.Handles(f.Sealed.Root) && !isRefusal(f.Sealed.failure(err)) {
				return f.Sealed.failure(err)
			}
		}
	}
	u.journal.forget(f.entry)
	loss := flume.Loss{Reason: flume.Deleted, Events: f.Closed.Events}
	if loss.Events == 0 {
		loss.Bytes = f.size
	}
	u.env.Lose(loss, "a staged file was deleted before it was uploaded", zap.String("file", f.Name.InUse))
	return errLost
}

// setAside keeps a file that cannot be read for whoever wants to look into it.
func (u *uploader) setAside(f *staged, why error) error {
	path := f.Name.InUse + ".damaged"
	if err := os.Rename(f.Name.InUse, path); err != nil {
		return err
	}
	u.journal.forget(f.entry)
	u.env.Lose(flume.Loss{Reason: flume.Damaged, Bytes: f.size}, "a staged file cannot be read, and is set aside", zap.String("file", path), zap.Error(why))
	return errLost
}
