// Package traversal pulls documents from a repository in checkpointed batches.
// A Connector knows the repository; the Coordinator decides when it runs, turns
// its documents into events, and stores its checkpoint once they are safe.
package traversal

import (
	"context"
	"time"
)

// Connector reads one repository. Its calls never overlap. It may remember where
// it stopped, since an instance is replaced unless its last batch was used.
type Connector interface {
	// Fetch returns the documents that follow a checkpoint. An error abandons the
	// whole batch, so trouble with one document belongs in Batch.Skipped.
	Fetch(ctx context.Context, from Checkpoint, hint Hint) (Batch, error)
	Close() error
}

// Repository is a connector's settings.
type Repository interface {
	// String names what is traversed, without secrets. A checkpoint made under another name is dropped.
	String() string
	// Connector returns a new instance, which does no I/O before its first Fetch.
	Connector(limits Limits) Connector
}

// Checkpoint is how far a traversal has come. The zero value is the beginning.
type Checkpoint struct {
	// Cursor is text of the connector's choice.
	Cursor string
	// Marks is for what a cursor cannot say, such as the version of each file
	// sent. A connector only reads it, and only during Fetch. A mark that was
	// changing when the agent died has the value InDoubt.
	Marks map[string]string
}

// Mark is a change to one of a checkpoint's marks. An empty Value removes it.
type Mark struct {
	Key, Value string
	// Expired says that the mark is removed only because it is no longer needed, and no event goes with that.
	Expired bool
}

// InDoubt marks a document whose last event may or may not have been delivered.
const InDoubt = "?"

// Advance moves the checkpoint as a batch says.
func (c *Checkpoint) Advance(cursor string, marks []Mark) {
	c.Cursor = cursor
	if c.Marks == nil {
		c.Marks = make(map[string]string, len(marks))
	}
	for _, m := range marks {
		if m.Value == "" {
			delete(c.Marks, m.Key)
		} else {
			c.Marks[m.Key] = m.Value
		}
	}
}

// Hint says when a batch should end.
type Hint struct {
	Documents, Bytes int
	Deadline         time.Time
}

// Batch is what one Fetch found.
type Batch struct {
	Documents []Document
	Skipped   []Skip
	// Cursor and Marks make the next checkpoint. Marks holds only the changes, so
	// that the cost of a batch does not grow with the repository.
	Cursor string
	Marks  []Mark
	// More asks for another batch at once, even if this one has no documents.
	More bool

	bytes int
}

// Add appends a document.
func (b *Batch) Add(d Document) {
	b.Documents = append(b.Documents, d)
	b.bytes += len(d.Body)
}

// Skip records that a document is left out.
func (b *Batch) Skip(id string, reason error) { b.Skipped = append(b.Skipped, Skip{id, reason}) }

// Mark changes a mark of the next checkpoint.
func (b *Batch) Mark(key, value string) { b.Marks = append(b.Marks, Mark{Key: key, Value: value}) }

// Expire removes a mark that is no longer needed. A crash may leave it as it was.
func (b *Batch) Expire(key string) { b.Marks = append(b.Marks, Mark{Key: key, Expired: true}) }

// Full reports whether the batch has reached one of the hint's limits.
func (b *Batch) Full(hint Hint) bool {
	return len(b.Documents) >= hint.Documents || b.bytes >= hint.Bytes || !time.Now().Before(hint.Deadline)
}

// Skip is a document that is left out, and why.
type Skip struct {
	ID     string
	Reason error
}
