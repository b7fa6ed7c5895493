package sqldb

import (
	"bytes"
	"database/sql"

	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/traversal"
)

const mimeType = "application/json"

// row receives the rows of a page, one after another.
type row struct {
	*shape
	key, cells []value
	// inWindow is set if the next pass will meet the row again.
	inWindow value
	targets  []any
	scratch  []byte
}

func newRow(s *shape) *row {
	r := &row{shape: s, key: make([]value, len(s.keys)), cells: make([]value, len(s.columns))}
	for i, c := range s.keys {
		r.key[i].kind = c.kind
		r.targets = append(r.targets, &r.key[i])
	}
	for i, c := range s.columns {
		r.cells[i].kind = c.kind
		r.targets = append(r.targets, &r.cells[i])
	}
	r.targets = append(r.targets, &r.inWindow)
	return r
}

// scan reads the current row, and returns its key as a cursor writes it.
func (r *row) scan(rows *sql.Rows) (string, error) {
	if err := rows.Scan(r.targets...); err != nil {
		return "", err
	}
	r.scratch = appendKey(r.scratch[:0], r.key)
	return string(r.scratch), nil
}

func (r *row) document() traversal.Document {
	d := traversal.Document{ID: r.key[r.id].id(), Modified: r.key[0].time()}
	if r.deleted >= 0 && r.cells[r.deleted].isSet() {
		d.Deleted = true
		return d
	}
	body := r.scratch[:0]
	body = append(body, '{')
	for i := range r.cells {
		body = append(jsontext.AppendString(body, r.columns[i].name), ':')
		body = append(r.cells[i].appendJSON(body), ',')
	}
	body[len(body)-1] = '}'
	r.scratch, d.Body, d.MIMEType = body, bytes.Clone(body), mimeType
	return d
}
