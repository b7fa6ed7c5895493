package flumelog

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"flume-agent/flume"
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

// Progress is told how much of a log has been read.
type Progress func(path string, percent int)

// Scan replays logs, with the help of Flume's checkpoint if they bear it out.
// It tells progress how far it is in a log, every few seconds.
func Scan(ctx context.Context, logs []Log, checkpointDir string, progress Progress) (*Backlog, error) {
	r, err := replayAll(ctx, logs, readCheckpoint(checkpointDir, logs), progress)
	if err == nil && !r.confirmsCheckpoint() {
		r, err = replayAll(ctx, logs, checkpoint{}, progress)
	}
	if err != nil {
		return nil, err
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

// Len counts the events.
func (b *Backlog) Len() int {
	n := 0
	for _, t := range b.puts {
		n += len(t.pointers)
	}
	return n
}

// Batches yields the events in the order of their commits. The caller releases each batch.
func (b *Backlog) Batches(ctx context.Context) iter.Seq2[*flume.Batch, error] {
	return func(yield func(*flume.Batch, error) bool) {
		readers := map[uint32]*reader{}
		defer func() {
			for _, in := range readers {
				_ = in.file.Close() // It was only read.
			}
		}()
		batch, size := flume.NewBatch(0), int64(0)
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
					batch, size = flume.NewBatch(0), 0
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
		in, err = openReader(b.paths[p.log()])
		if err != nil {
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
