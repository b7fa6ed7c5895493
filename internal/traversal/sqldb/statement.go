package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// shape is the user's query with its columns, and writes the statements around it.
// Only names that the database itself gave go into them, quoted; values are bound.
type shape struct {
	dialect dialect
	from    string
	columns []column
	keys    []column
	// id is an index into keys; deleted is one into columns, or -1.
	id, deleted int
}

func (r *Repository) describe(ctx context.Context, db *sql.DB) (*shape, error) {
	// The line breaks end a trailing -- comment.
	s := &shape{dialect: r.dialect, from: " FROM (\n" + r.Query + "\n) q", deleted: -1}
	rows, err := db.QueryContext(ctx, "SELECT *"+s.from+" LIMIT 0")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	for _, t := range types {
		s.columns = append(s.columns, r.dialect.column(t.Name(), t.DatabaseTypeName()))
	}
	for i, name := range r.keys {
		at, err := s.find(name)
		if err != nil {
			return nil, err
		}
		if s.columns[at].key == "" {
			return nil, fmt.Errorf("column %s has a type that cannot be paged by; cast it in connector.query", name)
		}
		s.keys = append(s.keys, s.columns[at])
		if strings.EqualFold(name, r.IDColumn) {
			s.id = i
		}
	}
	if r.DeletedColumn != "" {
		s.deleted, err = s.find(r.DeletedColumn)
		if err != nil {
			return nil, err
		}
	}
	return s, rows.Err()
}

// find prefers the exact name, and else ignores letter case as SQL does.
func (s *shape) find(name string) (int, error) {
	names := make([]string, len(s.columns))
	for i, c := range s.columns {
		names[i] = c.name
	}
	at := slices.Index(names, name)
	if at < 0 {
		at = slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, strings.Trim(name, "\"`")) })
	}
	if at < 0 {
		return 0, fmt.Errorf("connector.query has no column %s; it has %s", name, strings.Join(names, ", "))
	}
	return at, nil
}

// statement is SQL and its arguments.
type statement struct {
	dialect   dialect
	text      string
	arguments []any
}

// bind returns a placeholder for v. Calls must come in the order of the text.
func (st *statement) bind(c column, v value) string {
	st.arguments = append(st.arguments, v.argument())
	placeholder := st.dialect.placeholder(len(st.arguments))
	if c.cast != "" {
		return fmt.Sprintf(c.cast, placeholder)
	}
	return placeholder
}

func (s *shape) eachKey(separator string, text func(column) string) string {
	parts := make([]string, len(s.keys))
	for i, c := range s.keys {
		parts[i] = text(c)
	}
	return strings.Join(parts, separator)
}

func refOf(c column) string { return c.ref }

// page selects what row.scan reads: the rows after a key, or else those from a floor, or else the first.
func (s *shape) page(after, from, window []value, limit int) statement {
	st, first := statement{dialect: s.dialect}, s.keys[0]
	st.text = "SELECT " + s.eachKey(", ", func(c column) string { return c.key })
	for _, c := range s.columns {
		st.text += ", " + c.value
	}
	if len(window) > 0 {
		st.text += ", CASE WHEN " + first.ref + " >= " + st.bind(first, window[0]) + " THEN 1 ELSE 0 END"
	} else {
		st.text += ", 0"
	}
	st.text += s.from + " WHERE " + s.eachKey(" AND ", func(c column) string { return c.ref + " IS NOT NULL" })
	if len(after) > 0 {
		st.text += " AND " + s.follows(&st, after)
	} else if len(from) > 0 {
		st.text += " AND " + first.ref + " >= " + st.bind(first, from[0])
	}
	st.text += " ORDER BY " + s.eachKey(", ", refOf) + " LIMIT " + strconv.Itoa(limit)
	return st
}

// follows is the condition that a row's key is greater than key.
func (s *shape) follows(st *statement, key []value) string {
	var terms []string
	if s.dialect.comparesRows() {
		for i, c := range s.keys {
			terms = append(terms, st.bind(c, key[i]))
		}
		return "(" + s.eachKey(", ", refOf) + ") > (" + strings.Join(terms, ", ") + ")"
	}
	for i, c := range s.keys {
		var parts []string
		for j, tied := range s.keys[:i] {
			parts = append(parts, tied.ref+" = "+st.bind(tied, key[j]))
		}
		parts = append(parts, c.ref+" > "+st.bind(c, key[i]))
		terms = append(terms, strings.Join(parts, " AND "))
	}
	return "(" + strings.Join(terms, " OR ") + ")"
}

// highest selects the greatest value of the first key.
func (s *shape) highest() string {
	first := s.keys[0]
	return "SELECT " + first.key + s.from + " WHERE " + first.ref + " IS NOT NULL ORDER BY " + first.ref + " DESC LIMIT 1"
}

// unordered selects the ids of rows that have NULL in their key.
func (s *shape) unordered(limit int) string {
	return "SELECT " + s.keys[s.id].key + s.from +
		" WHERE " + s.eachKey(" OR ", func(c column) string { return c.ref + " IS NULL" }) + " LIMIT " + strconv.Itoa(limit)
}
