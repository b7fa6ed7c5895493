package sqltest

import "testing"

// RunServer runs the cases that SQLite cannot: exact decimals, and two writers at once.
func RunServer(t *testing.T, db Database) {
	db.PagesBy(t, "DECIMAL(30,5)", "12345678901234567890.00001", "12345678901234567890.00002")
	t.Run("transaction that commits late", func(t *testing.T) {
		tb := db.plain(t, "lookBack = 60000")
		slow, err := db.DB.Begin()
		if err != nil {
			t.Fatal(err)
		}
		defer slow.Rollback() //nolint:errcheck // It fails after the commit.
		if _, err := slow.Exec("INSERT INTO docs (id, updated_at) VALUES (1, '2026-01-02 03:00:00')"); err != nil {
			t.Fatal(err)
		}
		tb.insert("03:00:30", 2)
		tb.Want("2")
		if err := slow.Commit(); err != nil {
			t.Fatal(err)
		}
		tb.Want("1")
	})
}

// ReadsAsUTF8 checks the text of a session that would be in Latin-1 if it were left alone.
func (db Database) ReadsAsUTF8(t *testing.T, textType, dsn string) {
	t.Helper()
	tb := db.Create(t, "id "+textType, "orderBy = id\nquery = SELECT id, 'é' AS mark FROM docs\ndsn = "+dsn)
	tb.Exec("INSERT INTO docs VALUES ('cafe'), ('café'), ('cafö')")
	tb.WantBodies(`{"id":"cafe","mark":"é"}`, `{"id":"café","mark":"é"}`, `{"id":"cafö","mark":"é"}`)

	// An earlier release saved a key as the session gave it.
	tb.Checkpoint.Cursor = `after "caf\xe9"`
	tb.Restart()
	tb.Want("cafö")
}
