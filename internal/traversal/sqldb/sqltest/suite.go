// Package sqltest is the conformance suite of the SQL connector, which every kind of database passes.
package sqltest

import (
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
	"flume-agent/internal/traversal/sqldb"
	"flume-agent/internal/traversal/traversaltest"
)

// Database is a database that the suite may fill.
type Database struct {
	DB          *sql.DB
	Driver, DSN string
	// TimeType is the column type for a time with fractions of a second.
	TimeType string
}

// Table is the table docs and a connector that reads it in batches of two.
type Table struct {
	*traversaltest.Driver
	db Database
	t  *testing.T
}

// Create makes the table anew. keys add to, or replace, those of a connector for all of it, by updated_at id.
func (db Database) Create(t *testing.T, columns, keys string) *Table {
	t.Helper()
	rig := flumetest.NewRig(t, "query = SELECT * FROM docs -- all of it\norderBy = updated_at id\n"+
		"driver = "+db.Driver+"\ndsn = "+db.DSN+"\n"+keys)
	var options sqldb.Options
	rig.Config.Decode(&options)
	table := &Table{traversaltest.New(t, sqldb.New(options, rig.Config), 2), db, t}
	if err := rig.Err(); err != nil {
		t.Fatal(err)
	}
	table.Exec("DROP TABLE IF EXISTS docs")
	table.Exec("CREATE TABLE docs (" + columns + ")")
	return table
}

func (db Database) plain(t *testing.T, keys string) *Table {
	return db.Create(t, "id BIGINT, updated_at "+db.TimeType+", title VARCHAR(200), gone BOOLEAN", keys)
}

// Exec runs a statement.
func (tb *Table) Exec(statement string) {
	tb.t.Helper()
	if _, err := tb.db.DB.Exec(statement); err != nil {
		tb.t.Fatalf("%s: %v", statement, err)
	}
}

// Want catches up, and checks the ids as traversaltest.IDs gives them.
func (tb *Table) Want(ids ...string) {
	tb.t.Helper()
	expect.Equal(tb.t, traversaltest.IDs(tb.CatchUp()), ids...)
}

// WantBodies catches up, and checks the bodies.
func (tb *Table) WantBodies(want ...string) {
	tb.t.Helper()
	var got []string
	for _, d := range tb.CatchUp() {
		got = append(got, string(d.Body))
	}
	expect.Equal(tb.t, got, want...)
}

// WantError checks that catching up fails with text in its error.
func (tb *Table) WantError(text string) {
	tb.t.Helper()
	if _, err := tb.TryCatchUp(); err == nil || !strings.Contains(err.Error(), text) {
		tb.t.Fatalf("got %v, want an error with %q", err, text)
	}
}

// PagesBy checks that a key of some type, with two rows for each of the rising literals, survives every batch edge.
func (db Database) PagesBy(t *testing.T, columnType string, literals ...string) {
	t.Run("pages by "+columnType, func(t *testing.T) {
		tb := db.Create(t, "id INTEGER, updated_at "+columnType, "")
		var want, got []string
		for i, literal := range literals {
			id := 2 * (len(literals) - i)
			tb.Exec(fmt.Sprintf("INSERT INTO docs VALUES (%d, %s), (%d, %[2]s)", id+1, literal, id))
			want = append(want, strconv.Itoa(id), strconv.Itoa(id+1))
		}
		tb.Hint.Documents = 1
		for range len(want) + 1 {
			got = append(got, traversaltest.IDs(tb.Next())...)
			tb.Restart()
		}
		expect.Equal(t, got, want...)
	})
}

func (tb *Table) insert(clock string, ids ...int) {
	tb.t.Helper()
	for _, id := range ids {
		tb.Exec(fmt.Sprintf("INSERT INTO docs (id, updated_at) VALUES (%d, '2026-01-02 %s')", id, clock))
	}
}

// Run runs the suite.
func Run(t *testing.T, db Database) {
	db.PagesBy(t, db.TimeType, "'2026-01-02 03:04:05'", "'2026-01-02 03:04:05.000001'", "'2026-01-02 03:04:05.5'")
	db.PagesBy(t, "BIGINT", "-1", "9007199254740992", "9007199254740993")
	db.PagesBy(t, "DOUBLE PRECISION", "0.1", "0.30000000000000004", "1e300")
	db.PagesBy(t, "DATE", "'2026-01-02'", "'2026-01-03'")
	db.PagesBy(t, "VARCHAR(50)", "''", `'a "b" floor'`, "'o''); DROP TABLE docs; --'", "'北京'")
	t.Run("changes and deletions", db.changes)
	t.Run("id column", db.idColumn)
	t.Run("skips", db.skips)
	t.Run("mistakes", db.mistakes)
	t.Run("look-back", db.lookBack)
	t.Run("look-back during a long pass", db.longPass)
	t.Run("look-back on numbers", db.lookBackOnNumbers)
}

func (db Database) changes(t *testing.T) {
	tb := db.plain(t, "deletedColumn = GONE")
	tb.Want()
	tb.insert("03:04:05", 5, 4, 3, 2, 1)
	first := tb.Next()[0]
	expect.Equal(t, []string{first.ID, first.MIMEType, first.Modified.UTC().String()}, "1", "application/json", "2026-01-02 03:04:05 +0000 UTC")
	tb.Want("3", "4", "5")
	tb.Exec("UPDATE docs SET updated_at = '2026-01-02 03:04:06', gone = (id = 2) WHERE id <= 2")
	tb.Restart()
	tb.Want("1", "-2")
	tb.Want()
}

func (db Database) idColumn(t *testing.T) {
	tb := db.plain(t, "orderBy = updated_at\nidColumn = title\nquery = SELECT title, updated_at FROM docs WHERE id < 9;")
	tb.insert("03:04:05", 1, 2, 3, 9)
	tb.Exec("UPDATE docs SET title = CASE id WHEN 1 THEN 'c' WHEN 2 THEN 'b' ELSE 'a' END")
	tb.Want("a", "b", "c")
}

func (db Database) skips(t *testing.T) {
	tb := db.plain(t, "")
	tb.Limits.MaxDocumentSize = 150
	tb.insert("03:04:05", 1, 2, 3, 4)
	tb.Exec("UPDATE docs SET title = '" + strings.Repeat("x", 150) + "' WHERE id <= 2")
	tb.Exec("INSERT INTO docs (id) VALUES (7)")
	tb.Want("3", "4")
	tb.Want()
	if len(tb.Skipped) != 3 || !strings.HasPrefix(tb.Skipped[0], "1: it has 2") || !strings.HasPrefix(tb.Skipped[2], "7: it has NULL") {
		t.Fatalf("skipped %q", tb.Skipped)
	}
}

func (db Database) mistakes(t *testing.T) {
	db.plain(t, "orderBy = modified id").WantError("has no column modified; it has id, updated_at, title, gone")
	db.plain(t, "query = SELECT * FROM nowhere").WantError("nowhere")
	tb := db.plain(t, "orderBy = updated_at")
	tb.insert("03:04:05", 1, 2, 3)
	tb.WantError("is not unique")
	tb = db.Create(t, "id INTEGER, updated_at VARCHAR(9)", "lookBack = 1")
	tb.Exec("INSERT INTO docs VALUES (1, 'yesterday')")
	tb.WantError("to hold times or numbers")
}

func (db Database) lookBack(t *testing.T) {
	tb := db.plain(t, "lookBack = 60000")
	tb.Want()
	tb.insert("03:00:00", 1)
	tb.insert("03:10:00", 2, 3, 4)
	tb.Want("1", "2", "3", "4")
	tb.Want()

	tb.insert("03:09:00", 5)
	tb.insert("03:08:00", 6)
	tb.Exec("UPDATE docs SET title = 'changed within the same second' WHERE id = 3")
	tb.Restart()
	tb.Want("5", "3")
	tb.Want()

	tb.Exec("DELETE FROM docs WHERE id = 4")
	tb.insert("03:20:00", 7)
	tb.Want("7")
	tb.Want()
	expect.Equal(t, []int{len(tb.Checkpoint.Marks)}, 1)
}

func (db Database) longPass(t *testing.T) {
	tb := db.plain(t, "lookBack = 60000")
	tb.insert("03:00:00", 1, 2, 3)
	got := tb.Next()
	tb.insert("02:59:30", 4)
	tb.insert("04:00:00", 5)
	tb.Restart()
	got = slices.Concat(got, tb.CatchUp(), tb.CatchUp())
	expect.Equal(t, traversaltest.IDs(got), "1", "2", "3", "5", "4")
}

func (db Database) lookBackOnNumbers(t *testing.T) {
	tb := db.plain(t, "orderBy = id\nlookBack = 10")
	tb.insert("03:00:00", 1, 100)
	tb.Want("1", "100")
	tb.insert("03:00:00", 89, 90)
	tb.Want("90")
}
