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
