package journald

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/format/journal"
	"flume-agent/internal/routine"
)

const (
	// lookAhead is how far to look for a cursor's own entry, before which journalctl may put those of other files.
	lookAhead = 100
	// gapTicks is the least time between two checks of a gap, of which a journal in several files has many.
	gapTicks = 10
)

// find reports whether the journal holds the entry at cursor, and returns the first that journalctl shows from there.
func (j *journalctl) find(ctx context.Context, cursor journal.Cursor) (held bool, first journal.Cursor, err error) {
	near, err := j.cursors(ctx, lookAhead, from(cursor)...)
	return slices.ContainsFunc(near, cursor.Is), cmp.Or(near...), err
}

// locate waits until there is a journal, and returns where journalctl is to begin in it, which is "" for its beginning.
func (s *source) locate(ctx context.Context, cursor journal.Cursor) (journal.Cursor, error) {
	oldest, err := s.awaitEntry(ctx)
	if err != nil || cursor == "" {
		return "", err
	}
	held, next, err := s.journal.find(ctx, cursor)
	if err != nil || held || next.Follows(cursor) {
		return cursor, err
	}
	s.loseAfter(cursor)
	if oldest.SharesSeries(cursor) {
		return cursor, nil
	}
	// With nothing left of the cursor's boot, journalctl would go by the clock, and skip whatever was
	// written while that was behind. But the oldest entries are deleted first, so all that is left is new.
	ofBoot, err := s.journal.cursors(ctx, 1, "_BOOT_ID="+cursor.Boot())
	if len(ofBoot) == 0 {
		return "", err
	}
	return cursor, err
}

// awaitEntry returns the journal's oldest entry, once it has one.
func (s *source) awaitEntry(ctx context.Context) (journal.Cursor, error) {
	for waited := false; ; waited = true {
		oldest, err := s.journal.cursors(ctx, 1)
		if err != nil || len(oldest) > 0 {
			return cmp.Or(oldest...), err
		}
		if !waited {
			s.env.Metrics.Note(fmt.Errorf("the journal in %s is missing or empty", strings.Join(topFolders(s.Directory), " and ")))
			s.env.Log.Warn("the journal is missing or empty, and the source waits for it", zap.String("directory", s.Directory))
		}
		if !routine.Sleep(ctx, tick) {
			return "", ctx.Err()
		}
	}
}

// checkGaps notices the files that are deleted while the source is behind, which journalctl passes over in silence.
// A gap in the entries' numbers mostly has another cause, and then the entry before it is still there.
func (s *source) checkGaps(ctx context.Context, gaps <-chan journal.Cursor) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case before := <-gaps:
			// If journalctl fails, so does the one that follows the journal.
			if held, _, err := s.journal.find(ctx, before); err == nil && !held {
				s.loseAfter(before)
			}
			routine.Sleep(ctx, gapTicks*tick)
		}
	}
}

func (s *source) loseAfter(cursor journal.Cursor) {
	s.env.Lose(flume.Loss{Reason: flume.Deleted},
		"the last entry that was read is no longer in the journal, so later ones may have been deleted unread", zap.String("cursor", string(cursor)))
}
