// Package traversaltest drives a connector batch by batch, as the coordinator does but without its clock.
package traversaltest

import (
	"testing"
	"time"

	"flume-agent/internal/traversal"
)

// Driver holds a checkpoint and a connector. Its exported fields may be changed between batches.
type Driver struct {
	Repository traversal.Repository
	Limits     traversal.Limits
	Hint       traversal.Hint
	Checkpoint traversal.Checkpoint
	// Skipped gathers "id: reason" for every skip.
	Skipped []string

	t         testing.TB
	connector traversal.Connector
}

// New returns a driver that asks for batches of that many documents.
func New(t testing.TB, repository traversal.Repository, batchSize int) *Driver {
	d := &Driver{
		t: t, Repository: repository, Limits: traversal.Limits{MaxDocumentSize: 1 << 20},
		Hint: traversal.Hint{Documents: batchSize, Bytes: 4 << 20, Deadline: time.Now().Add(time.Hour)},
	}
	t.Cleanup(d.Restart)
	return d
}

// Restart drops the connector and keeps the checkpoint.
func (d *Driver) Restart() {
	if d.connector != nil {
		if err := d.connector.Close(); err != nil {
			d.t.Errorf("closing the connector: %v", err)
		}
		d.connector = nil
	}
}

// Fetch runs one batch.
func (d *Driver) Fetch() (traversal.Batch, error) {
	if d.connector == nil {
		d.connector = d.Repository.Connector(d.Limits)
	}
	batch, err := d.connector.Fetch(d.t.Context(), d.Checkpoint, d.Hint)
	if err != nil {
		d.Restart()
		return traversal.Batch{}, err
	}
	if len(batch.Documents) > d.Hint.Documents {
		d.t.Errorf("a batch has %d documents, and the hint was %d", len(batch.Documents), d.Hint.Documents)
	}
	d.Checkpoint.Advance(batch.Cursor, batch.Marks)
	for _, skip := range batch.Skipped {
		d.Skipped = append(d.Skipped, skip.ID+": "+skip.Reason.Error())
	}
	return batch, nil
}

// Next returns the documents of one batch, which must succeed.
func (d *Driver) Next() []traversal.Document {
	d.t.Helper()
	batch, err := d.Fetch()
	if err != nil {
		d.t.Fatal(err)
	}
	return batch.Documents
}

// TryCatchUp runs batches until one finds nothing new or fails.
func (d *Driver) TryCatchUp() ([]traversal.Document, error) {
	var all []traversal.Document
	for {
		batch, err := d.Fetch()
		if err != nil || len(batch.Documents) == 0 && !batch.More {
			return all, err
		}
		all = append(all, batch.Documents...)
	}
}

// CatchUp is TryCatchUp for batches that must succeed.
func (d *Driver) CatchUp() []traversal.Document {
	d.t.Helper()
	all, err := d.TryCatchUp()
	if err != nil {
		d.t.Fatal(err)
	}
	return all
}

// IDs returns the documents' ids, with a minus before those of deletions.
func IDs(documents []traversal.Document) []string {
	ids := make([]string, len(documents))
	for i, d := range documents {
		ids[i] = d.ID
		if d.Deleted {
			ids[i] = "-" + d.ID
		}
	}
	return ids
}
