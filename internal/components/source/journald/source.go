package journald

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/format/journal"
	"flume-agent/internal/routine"
)

// openTimeout is for a journalctl that hangs. A large journal on a slow disk takes it seconds.
const openTimeout = time.Minute

// tick is the time between saves, and between looks at a journal that is empty.
var tick = time.Second

// errStale ends a journalctl that has to begin again from another place, or on other folders.
var errStale = errors.New("journalctl has to start again")

type source struct {
	options
	env      *flume.Env
	journal  journalctl
	store    store
	progress *progress
}

func (s *source) Open(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, openTimeout, errors.New("journalctl does not answer"))
	defer cancel()
	if err := s.journal.survey(ctx); err != nil {
		return err
	}
	if s.store, err = openStore(s.StateDir); err != nil {
		return fmt.Errorf("stateDir: %w", err)
	}
	if earlier, ok := s.env.Predecessor.(*source); ok && (earlier.StateDir == s.StateDir || earlier.Directory == s.Directory) {
		s.progress = earlier.progress
		s.progress.saved.Run = "" // The folder may be another, so it is written to at once.
	} else if err := s.recover(ctx); err != nil {
		return errors.Join(err, s.store.owner.Close())
	}
	// This comes before the agent says that it is up, so that no later entry is taken for one before "the end".
	s.save()
	return nil
}

// recover goes on from the saved position, or else begins where the config says.
func (s *source) recover(ctx context.Context) error {
	saved, found, err := loadState(s.store.path)
	if err != nil {
		return err
	}
	if !found {
		saved.Origin = newID()
	}
	if !found && s.StartAt == "end" {
		last, err := s.journal.cursors(ctx, 1, "--lines=1")
		if err != nil {
			return err
		}
		saved.Cursor = cmp.Or(last...)
	}
	s.progress = newProgress(saved, s.env.Cursors.Stored())

	if unfinished := s.env.Cursors.Unfinished(); len(unfinished) > 0 && s.progress.safe.precedes(unfinished) {
		// The oldest entries are deleted first, so if this one is left, all can be read again.
		if held, _, err := s.journal.find(ctx, cmp.Or(s.progress.safe.Cursor, decodePut(unfinished[0]).Cursor)); held && err == nil {
			s.env.Cursors.Void()
		}
	}
	return nil
}

func (s *source) Run(ctx context.Context, out flume.Output) error {
	for ctx.Err() == nil {
		if s.progress.advance() {
			s.progress.rewind()
		}
		s.save()
		if err := s.follow(ctx, out); ctx.Err() == nil && !errors.Is(err, errStale) {
			return err
		}
	}
	return nil
}

// follow runs one journalctl, until that fails or is stale.
func (s *source) follow(ctx context.Context, out flume.Output) error {
	folders := watchFolders(s.Directory)
	defer folders.close()
	gaps := make(chan journal.Cursor, 1)
	return routine.Run(ctx,
		func(ctx context.Context) error { return s.read(ctx, out, gaps) },
		func(ctx context.Context) error { return s.checkGaps(ctx, gaps) },
		s.watchAccess,
		func(ctx context.Context) error {
			for routine.Sleep(ctx, tick) {
				abandoned := s.progress.advance()
				if s.save(); abandoned || folders.changed() {
					return errStale
				}
			}
			return nil
		})
}

// read puts the entries after the read position, and tells gaps of an entry after which some may be missing.
func (s *source) read(ctx context.Context, out flume.Output, gaps chan<- journal.Cursor) error {
	start, err := s.locate(ctx, s.progress.read.Cursor)
	if err != nil {
		return err
	}
	err = s.journal.export(ctx, append(from(start), "--follow", "--no-tail"), s.MaxEventSize, func(entries *journal.Reader) error {
		batches := newBatcher(s.options, s.env, entries, start)
		for {
			next, readErr := batches.next()
			if err := cmp.Or(s.put(ctx, out, next), readErr); err != nil {
				return err
			}
			if next.beforeGap != "" && len(gaps) == 0 {
				gaps <- next.beforeGap
			}
		}
	})
	return cmp.Or(err, errors.New("journalctl has stopped following the journal"))
}

func (s *source) put(ctx context.Context, out flume.Output, next chunk) (err error) {
	var receipt flume.Receipt
	after := s.progress.after(next)
	switch {
	case next.entries > 0 && next.last == "":
		next.batch.Release()
		return journal.ErrFormat
	case len(next.batch.Events) == 0:
		next.batch.Release()
	default:
		if s.env.Cursors.Kept() {
			next.batch.Cursor = after.encode()
		}
		receipt, err = out.Put(ctx, next.batch)
	}
	if err == nil && next.entries > 0 {
		s.progress.add(receipt, after.position)
	}
	return err
}

// save leaves a failure to the next tick, and the source reads on.
func (s *source) save() {
	err := s.progress.save(s.store, s.env.Cursors)
	s.env.Metrics.FailInBackground(err)
	if err != nil {
		s.env.Log.Warn("the position cannot be saved", zap.Error(err))
	}
}

func (s *source) Close(context.Context) error {
	s.env.Metrics.FailInBackground(nil)
	s.progress.advance()
	return errors.Join(s.progress.save(s.store, s.env.Cursors), s.store.owner.Close())
}
