package flumelog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

const progressInterval = 2 * time.Second

type transaction struct {
	kind recordKind
	// order is the write order of its last record.
	order    uint64
	pointers []pointer
	// doubtful says that its commit may have been in a damaged stretch.
	doubtful bool
}

// replay is the state of a pass over the logs. A transaction stays within one
// folder, so reading the logs by number keeps its records in order.
type replay struct {
	Backlog
	checkpoint checkpoint
	open       map[uint64]*transaction
	taken      []pointer
	// confirmed counts the checkpoint's events that were put, and not taken before it.
	confirmed int

	due      <-chan time.Time
	progress Progress
}

func replayAll(ctx context.Context, logs []Log, known checkpoint, progress Progress) (*replay, error) {
	r := &replay{Backlog: Backlog{paths: map[uint32]string{}}, checkpoint: known, open: map[uint64]*transaction{}}
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	r.due, r.progress = ticker.C, progress
	for _, log := range logs {
		if other, ok := r.paths[log.ID.Number]; ok {
			return nil, fmt.Errorf("%s and %s cannot belong to one channel", other, log.Path)
		}
		r.paths[log.ID.Number] = log.Path
		if err := r.read(ctx, log); err != nil {
			return nil, err
		}
	}
	for _, t := range r.open {
		if t.doubtful && t.kind == put {
			r.commit(t)
		}
	}
	return r, nil
}

// confirmsCheckpoint reports whether each of its pointers led to an event that
// was then queued. They have no checksum, and a wrong one would hide an event.
func (r *replay) confirmsCheckpoint() bool {
	expected := 0
	for _, p := range r.checkpoint.queued {
		if r.paths[p.log()] != "" {
			expected++
		}
	}
	return r.confirmed == expected
}

func (r *replay) read(ctx context.Context, log Log) error {
	in, err := openReader(log.Path)
	if err != nil {
		return err
	}
	defer in.file.Close()
	for records := 0; ctx.Err() == nil; records++ {
		offset := in.offset
		if records%1024 == 0 {
			select {
			case <-r.due:
				r.progress(log.Path, int(100*offset/in.size))
			default:
			}
		}
		rec, damaged, err := in.next()
		if damaged > 0 {
			r.Damage = append(r.Damage, Damage{log.Path, offset, damaged})
			for _, t := range r.open {
				t.doubtful = true
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		r.apply(rec, log.ID.Number)
	}
	return ctx.Err()
}

func (r *replay) apply(rec record, log uint32) {
	t := r.open[rec.transaction]
	switch rec.kind {
	case put, take:
		if t == nil {
			t = &transaction{kind: rec.kind}
			r.open[rec.transaction] = t
		}
		p := newPointer(log, rec.offset)
		if rec.kind == take {
			p = rec.taken()
		}
		t.order, t.pointers = rec.order, append(t.pointers, p)
	case commit:
		if t != nil {
			t.order, t.doubtful = rec.order, false
			r.commit(t)
		}
		delete(r.open, rec.transaction)
	case rollback:
		delete(r.open, rec.transaction)
	}
}

func (r *replay) commit(t *transaction) {
	covered := t.order <= r.checkpoint.order
	switch {
	case t.kind == take && covered:
		r.confirmed -= r.checkpoint.count(t.pointers)
	case t.kind == take:
		r.taken = append(r.taken, t.pointers...)
	default:
		r.confirmed += r.checkpoint.count(t.pointers)
		// The true order of a commit that was not seen is unknown, so the checkpoint cannot speak for it.
		if covered && !t.doubtful {
			t.pointers = slices.DeleteFunc(t.pointers, func(p pointer) bool { return !r.checkpoint.holds(p) })
		}
		if len(t.pointers) > 0 {
			r.puts = append(r.puts, *t)
		}
	}
}
