package traversal

import (
	"slices"
	"time"

	"flume-agent/flume"
)

// progress is the checkpoint that reading has reached, and the batches between it and the stored one.
type progress struct {
	read Checkpoint
	// tracked is the number of read's marks, for the saver, which may not look at them.
	tracked int
	// ledger's position is a number of steps, as are safe and stored.
	ledger          flume.Ledger[int]
	safe, stored    int
	unstored        []step
	unsafeDocuments int
	// changing counts the unstored changes of each mark.
	changing map[string]int
}

// step is one batch's move of the checkpoint.
type step struct {
	documents int
	cursor    string
	marks     []Mark
}

func newProgress(from Checkpoint) *progress {
	return &progress{read: from, tracked: len(from.Marks), changing: map[string]int{}}
}

// add takes a batch whose changes are counted, with a nil receipt if it has no documents.
func (p *progress) add(batch *Batch, receipt flume.Receipt) {
	if receipt == nil && batch.Cursor == p.read.Cursor && len(batch.Marks) == 0 {
		return
	}
	p.read.Advance(batch.Cursor, batch.Marks)
	p.tracked = len(p.read.Marks)
	p.unstored = append(p.unstored, step{len(batch.Documents), batch.Cursor, batch.Marks})
	p.ledger.Add(receipt, p.stored+len(p.unstored))
	p.unsafeDocuments += len(batch.Documents)
}

// countChanges adds n to the unstored changes of each of these marks.
func (p *progress) countChanges(marks []Mark, n int) {
	for _, m := range marks {
		if p.changing[m.Key] += n; p.changing[m.Key] == 0 {
			delete(p.changing, m.Key)
		}
	}
}

// storeSafe writes the leading batches that are safe as one record. If that fails, they wait for the next call.
func (p *progress) storeSafe(j *journal) error {
	if steps, moved := p.ledger.Advance(); moved {
		p.safe = steps
	}
	safe := p.safe - p.stored
	if safe == 0 {
		return nil
	}
	next := record{at: time.Now(), cursor: p.unstored[safe-1].cursor}
	documents, settled := 0, map[string]int{}
	for _, s := range p.unstored[:safe] {
		documents += s.documents
		for _, m := range s.marks {
			// A mark that a later batch changes again stays in doubt.
			settled[m.Key]++
			if settled[m.Key] == p.changing[m.Key] {
				next.marks = append(next.marks, m)
			}
		}
	}
	next.documents = j.last.documents + int64(documents)
	if err := j.append(next); err != nil {
		return err
	}
	for _, s := range p.unstored[:safe] {
		p.countChanges(s.marks, -1)
	}
	p.unstored, p.stored = slices.Delete(p.unstored, 0, safe), p.safe
	p.unsafeDocuments -= documents
	return j.compactIfLong()
}

// oldestSettled is closed when the batch that holds up the stored checkpoint is safe or abandoned. Call storeSafe first.
func (p *progress) oldestSettled() <-chan struct{} {
	if oldest := p.ledger.Oldest(); oldest != nil {
		return oldest.Safe()
	}
	return nil
}

// abandoned returns why that batch will never be safe, or nil. Call storeSafe first.
func (p *progress) abandoned() error {
	if oldest := p.ledger.Oldest(); oldest != nil {
		return oldest.Err()
	}
	return nil
}
