// Package sqldb is the traversal connector for the rows of a SELECT, which it pages through by key.
package sqldb

import (
	"cmp"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"flume-agent/flume"
	"flume-agent/internal/traversal"
)

// Options is the connector's keys.
type Options struct {
	Driver        string       `key:"driver" oneof:"postgres mysql sqlite" help:"sql: the kind of database; mysql serves MariaDB too. Required."`
	DSN           flume.Secret `key:"dsn" help:"sql: postgres://user:password@host/db, user:password@tcp(host:3306)/db, or the path of an SQLite file. Required."`
	Query         string       `key:"query" help:"sql: a plain SELECT, without paging, whose rows are the documents. Required."`
	OrderBy       string       `key:"orderBy" help:"sql: the columns that together order the rows uniquely and rise when a row changes, such as updated_at id. Required."`
	IDColumn      string       `key:"idColumn" help:"sql: the column that gives docid; the last of orderBy if unset."`
	DeletedColumn string       `key:"deletedColumn" help:"sql: a column that marks a row as deleted unless it is NULL, false, 0 or empty."`
	LookBack      int64        `key:"lookBack" default:"0" max:"1000000000000" help:"sql: how far below the highest value of the first orderBy column to look for rows that commit late: ms for a time, else in the column's own unit."`
}

// Repository is a query on a database.
type Repository struct {
	Options
	dialect  dialect
	database database
	// keys is the columns of OrderBy, and the id column if that is not among them.
	keys []string
}

// database is a DSN that has been checked.
type database struct {
	name string
	open func() (*sql.DB, error)
	// ignoredEncoding is what the DSN asks for in place of UTF-8, if anything.
	ignoredEncoding string
	// recode is nil for a database that converts no text.
	recode recoder
}

// New checks the options, and reports problems to keys.
func New(options Options, keys flume.Config) *Repository {
	r := &Repository{Options: options, dialect: dialectOf(options.Driver)}
	r.Query = strings.TrimRightFunc(r.Query, func(c rune) bool { return c == ';' || unicode.IsSpace(c) })
	r.keys = strings.FieldsFunc(r.OrderBy, func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
	missing := map[string]bool{"driver": r.Driver == "", "dsn": r.DSN == "", "query": r.Query == "", "orderBy": len(r.keys) == 0}
	for key := range missing {
		if missing[key] {
			keys.Errorf(key, "is required and not set")
		}
	}
	if r.hasKey("desc") || r.hasKey("asc") {
		keys.Errorf("orderBy", "takes only names of columns; rows are always read in rising order")
	}
	if len(r.keys) > 0 {
		r.IDColumn = cmp.Or(r.IDColumn, r.keys[len(r.keys)-1])
	}
	if !r.hasKey(r.IDColumn) {
		r.keys = append(r.keys, r.IDColumn)
	}
	if r.dialect != nil && r.DSN != "" {
		var err error
		r.database, err = r.dialect.parseDSN(string(r.DSN))
		if err != nil {
			keys.Errorf("dsn", "%v", err)
		}
		if own := r.database.ignoredEncoding; own != "" {
			keys.Warnf("dsn", "asks for text in %s, which is ignored, because events hold UTF-8", own)
		}
	}
	return r
}

func (r *Repository) hasKey(name string) bool {
	return slices.ContainsFunc(r.keys, func(key string) bool { return strings.EqualFold(key, name) })
}

// String leaves out the host and the credentials, so that a failover or a new password repeats nothing.
func (r *Repository) String() string {
	query := strings.Join(strings.Fields(r.Query), " ")
	return fmt.Sprintf("%s %s: %s, by %s", r.Driver, r.database.name, query, strings.Join(r.keys, " "))
}

// Connector implements traversal.Repository.
func (r *Repository) Connector(limits traversal.Limits) traversal.Connector {
	return &connector{Repository: r, limits: limits}
}
