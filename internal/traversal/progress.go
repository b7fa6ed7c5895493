package traversal

import (
	"slices"
	"time"

	"flume-agent/flume"
)

// progress is the checkpoint that reading has reached, and the batches between it and the stored one.
type progress struct {
	read            Checkpoint
	unstored        []step
	unsafeDocuments int
	// changing counts the unstored changes of each mark.
	changing map[string]int
}

// step is one batch's move of the checkpoint. Its receipt is nil if it had no documents.
type step struct {
	receipt   flume.Receipt
	documents int
	cursor    string
	marks     []Mark
}

func newProgress(from Checkpoint) *progress {
	return &progress{read: from, changing: map[string]int{}}
}

func (p *progress) add(batch *Batch, receipt flume.Receipt) {
	if receipt == nil && batch.Cursor == p.read.Cursor && len(batch.Marks) == 0 {
		return
	}
	p.read.Advance(batch.Cursor, batch.Marks)
	p.unstored = append(p.unstored, step{receipt, len(batch.Documents), batch.Cursor, batch.Marks})
	p.unsafeDocuments += len(batch.Documents)
	for _, m := range batch.Marks {
		p.changing[m.Key]++
	}
}

// storeSafe writes the leading batches that are safe as one record. It changes nothing if that fails.
func (p *progress) storeSafe(j *journal) error {
	safe := slices.IndexFunc(p.unstored, func(s step) bool { return s.receipt != nil && !s.receipt.IsSafe() })
	if safe < 0 {
		safe = len(p.unstored)
	}
	if safe == 0 {
		return nil
	}
	next := record{at: time.Now(), cursor: p.unstored[safe-1].cursor}
	documents, settled := 0, map[string]int{}
	for _, s := range p.unstored[:safe] {
		documents += s.documents
		for _, m := range s.marks {
			// A mark that a later batch changes again stays in doubt.
			if settled[m.Key]++; settled[m.Key] == p.changing[m.Key] {
				next.marks = append(next.marks, m)
			}
		}
	}
	next.documents = j.last.documents + int64(documents)
	if err := j.append(next); err != nil {
		return err
	}
	for key, n := range settled {
		if p.changing[key] -= n; p.changing[key] == 0 {
			delete(p.changing, key)
		}
	}
	p.unstored = slices.Delete(p.unstored, 0, safe)
	p.unsafeDocuments -= documents
	return j.compactIfLong()
}

// oldestSettled is closed when the batch that holds up the stored checkpoint is safe or abandoned. Call storeSafe first.
func (p *progress) oldestSettled() <-chan struct{} {
	if len(p.unstored) == 0 {
		return nil
	}
	return p.unstored[0].receipt.Safe()
}

// abandoned returns why that batch will never be safe, or nil. Call storeSafe first.
func (p *progress) abandoned() error {
	if len(p.unstored) == 0 {
		return nil
	}
	return p.unstored[0].receipt.Err()
}
