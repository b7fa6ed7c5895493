package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"flume-agent/internal/traversal"
)

const (
	// maxUnordered bounds the rows with a NULL key that are named.
	maxUnordered = 1000
	// minLookBackPage keeps a low load from costing a query for each row that was sent already.
	minLookBackPage = 500
)

var (
	errUnordered = errors.New("it has NULL in a column of connector.orderBy; give the column a value with COALESCE in connector.query")
	errNoID      = errors.New("its id is empty")
)

type connector struct {
	*Repository
	limits traversal.Limits
	db     *sql.DB
	// pass is the run of pages that is under way, or nil.
	pass *pass
	// passEnded says that a pass with a look-back has just ended, so another at once would be waste.
	passEnded bool
	// unordered is the rows with a NULL key at the last look, so that each is reported once.
	unordered map[string]bool
}

// pass reads to the end of the query. Each describes it anew, so new columns show up.
type pass struct {
	*shape
	lookBack
	// rowsThatFit is the number of rows in the last batch, once one has filled before the end of its page.
	rowsThatFit int
}

func (c *connector) Fetch(ctx context.Context, from traversal.Checkpoint, hint traversal.Hint) (traversal.Batch, error) {
	batch := traversal.Batch{Cursor: from.Cursor}
	if c.passEnded {
		c.passEnded = false
		return batch, nil
	}
	if err := c.fill(ctx, &batch, from, hint); err != nil {
		return traversal.Batch{}, fmt.Errorf("querying %s database %s: %w", c.Driver, c.database.name, err)
	}
	return batch, nil
}

func (c *connector) fill(ctx context.Context, batch *traversal.Batch, from traversal.Checkpoint, hint traversal.Hint) error {
	at, err := parseCursor(from.Cursor)
	if err != nil {
		return err
	}
	var start []value
	if c.pass == nil {
		start = at.floor
		if err := c.beginPass(ctx, &at, from.Marks); err != nil {
			return err
		}
	}
	if err := c.recodeKeys(ctx, &at); err != nil {
		return err
	}
	if err := c.readPage(ctx, batch, &at, start, from.Marks, hint); err != nil {
		return err
	}
	if !batch.More {
		c.pass.finish(batch, &at)
		c.passEnded = c.LookBack > 0 && len(batch.Documents) > 0
		err, c.pass = c.reportUnordered(ctx, batch), nil
	}
	batch.Cursor = at.String()
	return err
}

func (c *connector) beginPass(ctx context.Context, at *cursor, marks map[string]string) (err error) {
	if c.db == nil {
		c.db, err = c.database.open()
		if err != nil {
			return err
		}
	}
	c.pass = &pass{lookBack: lookBack{amount: c.LookBack}}
	c.pass.shape, err = c.describe(ctx, c.db)
	if err != nil {
		return err
	}
	if len(at.after) > 0 && len(at.after) != len(c.keys) {
		return fmt.Errorf("the checkpoint %q does not fit connector.orderBy", at)
	}
	return c.pass.begin(ctx, c.db, c.pass.shape, at, marks)
}

// readPage asks for one row more than it needs, to learn whether there are more and whether the last key is unique.
func (c *connector) readPage(ctx context.Context, batch *traversal.Batch, at *cursor, start []value, marks map[string]string, hint traversal.Hint) error {
	limit := hint.Documents
	if c.LookBack > 0 {
		limit = max(limit, minLookBackPage)
	}
	if c.pass.rowsThatFit > 0 {
		// The driver reads and drops the rest of a page, so ask for little more than will fit.
		limit = min(limit, 2*c.pass.rowsThatFit)
	}
	page := c.pass.page(at.after, start, c.pass.window(at), limit+1)
	rows, err := c.db.QueryContext(ctx, page.text, page.arguments...)
	if err != nil {
		return err
	}
	defer rows.Close()
	r, lastKey, read := newRow(c.pass.shape), "", 0
	for ; rows.Next(); read++ {
		key, err := r.scan(rows)
		if err != nil {
			return err
		}
		batch.More = read == limit || read > 0 && batch.Full(hint)
		if batch.More {
			if key == lastKey {
				return fmt.Errorf("connector.orderBy is not unique: several rows have %s; add a column that tells them apart", key)
			}
			break
		}
		lastKey = key
		d := r.document()
		changed := c.pass.track(batch, marks, key, d.Body, r.inWindow.isSet())
		if changed {
			c.offer(batch, d, key)
		}
	}
	if err := rows.Err(); err != nil || read == 0 {
		return err
	}
	if c.pass.rowsThatFit > 0 || read < limit {
		c.pass.rowsThatFit = read
	}
	last, err := parseCursor(lastKey)
	at.after = last.after
	return err
}

func (c *connector) offer(batch *traversal.Batch, d traversal.Document, key string) {
	if d.ID == "" {
		batch.Skip(key, errNoID)
	} else if err := c.limits.Check(int64(len(d.Body)), d.MIMEType); err != nil {
		batch.Skip(d.ID, err)
	} else {
		batch.Add(d)
	}
}

// reportUnordered names the rows that paging by key cannot reach.
func (c *connector) reportUnordered(ctx context.Context, batch *traversal.Batch) error {
	rows, err := c.db.QueryContext(ctx, c.pass.unordered(maxUnordered))
	if err != nil {
		return err
	}
	defer rows.Close()
	found, cell := map[string]bool{}, value{kind: c.pass.keys[c.pass.id].kind}
	for rows.Next() {
		if err := rows.Scan(&cell); err != nil {
			return err
		}
		id := cell.id()
		found[id] = true
		if !c.unordered[id] {
			batch.Skip(id, errUnordered)
		}
	}
	c.unordered = found
	return rows.Err()
}

func (c *connector) Close() error {
	if c.db == nil {
		return nil
	}
	return c.db.Close()
}
