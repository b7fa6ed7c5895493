package sqldb_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"go.uber.org/goleak"

	"flume-agent/internal/testing/expect"
	"flume-agent/internal/traversal/sqldb/sqltest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newSQLite(t *testing.T) sqltest.Database {
	path := filepath.Join(t.TempDir(), "my 100% data.db")
	db, err := sql.Open("sqlite", path+"?_pragma=synchronous(off)")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return sqltest.Database{DB: db, Driver: "sqlite", DSN: path, TimeType: "DATETIME"}
}

func TestSQLite(t *testing.T) {
	db := newSQLite(t)
	sqltest.Run(t, db)
	db.PagesBy(t, "TIMESTAMP", "'2026-01-02T03:04:05Z'", "'2026-01-02T03:04:06+00:00'")
	db.PagesBy(t, "BLOB", "1", "1.5", "'1'", "x''", "x'00ff'")
}

func TestSQLiteTypes(t *testing.T) {
	tb := newSQLite(t).Create(t, `id INTEGER, updated_at DATETIME, price REAL, ok BOOLEAN, "the ""name""" TEXT, raw BLOB, tags JSON, none TEXT`, "")
	tb.Exec(`INSERT INTO docs VALUES (9007199254740993, '2026-01-02 03:04:05', 1.5, 1, '007 "北"', x'00ff', '{"a": [1, 2]}', NULL)`)
	tb.WantBodies(`{"id":9007199254740993,"updated_at":"2026-01-02 03:04:05","price":1.5,"ok":true,` +
		`"the \"name\"":"007 \"北\"","raw":"AP8=","tags":{"a":[1,2]},"none":null}`)
}

func TestMissingFileIsAnErrorAndIsNotCreated(t *testing.T) {
	db := newSQLite(t)
	db.DSN += ".missing"
	db.Create(t, "id INTEGER", "").WantError("unable to open")
	if _, err := os.Stat(db.DSN); err == nil {
		t.Fatal("the connector made a database")
	}
}

func TestLargeRowsEndABatchEarly(t *testing.T) {
	tb := newSQLite(t).Create(t, "id INTEGER", "orderBy = id")
	tb.Exec("INSERT INTO docs VALUES (1), (2), (3), (4), (5)")
	tb.Hint.Documents, tb.Hint.Bytes = 100, 2*len(`{"id":1}`)
	expect.Equal(t, []int{len(tb.Next()), len(tb.Next()), len(tb.Next())}, 2, 2, 1)
}
