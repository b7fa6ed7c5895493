package flumelog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"flume-agent/internal/event"
)

// batchBytes is about how much Batches yields at once.
const batchBytes = 2 << 20

// Backlog is the events whose put was committed and whose take was not.
type Backlog struct {
	// Damage is what could not be read. It cost only the records in it.
	Damage []Damage

	paths map[uint32]string
	puts  []transaction
}

// Damage is a stretch of a log that holds no intact record.
type Damage struct {
	Path          string
	Offset, Bytes int64
}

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
}

// Scan replays logs, with the help of Flume's checkpoint if it is sound.
func Scan(ctx context.Context, logs []Log, checkpointDir string) (*Backlog, error) {
	r := replay{Backlog: Backlog{paths: map[uint32]string{}}, checkpoint: readCheckpoint(checkpointDir, logs), open: map[uint64]*transaction{}}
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
	slices.Sort(r.taken)
	for i := range r.puts {
		r.puts[i].pointers = slices.DeleteFunc(r.puts[i].pointers, func(p pointer) bool {
			_, taken := slices.BinarySearch(r.taken, p)
			return taken
		})
	}
	slices.SortFunc(r.puts, func(a, b transaction) int { return cmp.Compare(a.order, b.order) })
	backlog := r.Backlog
	return &backlog, nil
}

func (r *replay) read(ctx context.Context, log Log) error {
	in, err := openReader(log.Path)
	if err != nil {
		return err
	}
	defer in.file.Close()
	for ctx.Err() == nil {
		offset := in.offset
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
	if t.kind == take {
		if t.order > r.checkpoint.order {
			r.taken = append(r.taken, t.pointers...)
		}
		return
	}
	// The true order of a commit that was not seen is unknown, so the checkpoint cannot speak for it.
	t.pointers = slices.DeleteFunc(t.pointers, func(p pointer) bool { return !t.doubtful && r.checkpoint.delivered(p, t.order) })
	if len(t.pointers) > 0 {
		r.puts = append(r.puts, *t)
	}
}

// Len counts the events.
func (b *Backlog) Len() int {
	n := 0
	for _, t := range b.puts {
		n += len(t.pointers)
	}
	return n
}

// Batches yields the events in the order of their commits. The caller releases each batch.
func (b *Backlog) Batches(ctx context.Context) iter.Seq2[*event.Batch, error] {
	return func(yield func(*event.Batch, error) bool) {
		readers := map[uint32]*reader{}
		defer func() {
			for _, in := range readers {
				_ = in.file.Close() // It was only read.
			}
		}()
		batch, size := event.NewBatch(0), int64(0)
		for _, t := range b.puts {
			for _, p := range t.pointers {
				rec, err := b.fetch(readers, p)
				if err = cmp.Or(err, ctx.Err()); err != nil {
					yield(nil, err)
					return
				}
				if size >= batchBytes {
					if !yield(batch, nil) {
						return
					}
					batch, size = event.NewBatch(0), 0
				}
				rec.addTo(batch)
				size += rec.end - rec.offset
			}
		}
		if size > 0 {
			yield(batch, nil)
		}
	}
}

func (b *Backlog) fetch(readers map[uint32]*reader, p pointer) (rec record, err error) {
	in := readers[p.log()]
	if in == nil {
		if in, err = openReader(b.paths[p.log()]); err != nil {
			return rec, err
		}
		readers[p.log()] = in
	}
	rec, ok, err := in.recordAt(p.offset())
	if err == nil && (!ok || rec.kind != put) {
		err = fmt.Errorf("%s changed while it was being read", in.file.Name())
	}
	return rec, err
}
