package sqldb

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"

	"flume-agent/internal/traversal"
)

// lookBack finds rows that commit after rows with higher keys have been read.
//
// Before a pass reads anything it takes the highest first key, less amount, as
// the floor of the next pass. A row that this pass cannot see commits after that
// moment, so it lies above the floor unless it is later than amount allows. The
// last key read would not do: it can run far ahead during a long pass.
//
// Rows above the floor get a mark, so that the next pass sends only what differs.
type lookBack struct {
	amount int64
	// unseen is the marks whose rows the pass has not met. It is nil if the pass was resumed midway.
	unseen map[string]struct{}
}

func (l *lookBack) begin(ctx context.Context, db *sql.DB, s *shape, at *cursor, marks map[string]string) error {
	resumed := len(at.after) > 0 && len(at.floor) > 0
	if !resumed {
		l.unseen = make(map[string]struct{}, len(marks))
		for key := range marks {
			l.unseen[key] = struct{}{}
		}
	}
	if resumed || l.amount == 0 {
		return nil
	}
	highest := value{kind: s.keys[0].kind}
	if err := db.QueryRowContext(ctx, s.highest()).Scan(&highest); errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	floor, err := highest.lessBy(l.amount)
	at.floor = []value{floor}
	return err
}

// window returns the first key from which rows need marks, if any do.
func (l *lookBack) window(at *cursor) []value {
	if l.amount == 0 {
		return nil
	}
	return at.floor
}

// track keeps a row's mark, and reports whether the row differs from what was sent.
func (l *lookBack) track(batch *traversal.Batch, marks map[string]string, key string, body []byte, inWindow bool) bool {
	sent, marked := marks[key]
	if !marked && !inWindow {
		return true
	}
	delete(l.unseen, key)
	sum := sha256.Sum256(body)
	version := hex.EncodeToString(sum[:8])
	switch {
	case sent != version && inWindow:
		batch.Mark(key, version)
	case sent != version:
		batch.Mark(key, "")
	case !inWindow:
		batch.Expire(key)
	}
	return sent != version
}

func (l *lookBack) finish(batch *traversal.Batch, at *cursor) {
	for key := range l.unseen {
		batch.Expire(key)
	}
	switch {
	case l.amount > 0 && len(at.floor) > 0:
		at.after = nil
	case len(at.after) > 0:
		at.floor = nil
	}
}
