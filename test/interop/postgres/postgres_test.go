//go:build interop

// Package postgres runs the SQL connector against a real PostgreSQL server.
package postgres

import (
	"database/sql"
	"fmt"
	"strconv"
	"syscall"
	"testing"

	"flume-agent/internal/traversal/sqldb/sqltest"
	"flume-agent/test/rig"
)

func start(t *testing.T) sqltest.Database {
	const programs = "/usr/lib/postgresql/*/bin/"
	dir, port := rig.ServerDir(t), rig.FreePort(t)
	rig.Succeed(t, rig.Unprivileged(dir, rig.Program(t, programs+"initdb"), "-D", "data", "-U", "flume", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"))
	// Keys must survive a date style that is not ISO.
	server := rig.Spawn(t, rig.Unprivileged(dir, rig.Program(t, programs+"postgres"), "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(port),
		"-k", "", "-F", "-c", "timezone=Europe/Berlin", "-c", "datestyle=SQL,DMY"))
	t.Cleanup(func() {
		server.Signal(syscall.SIGINT)
		server.Wait()
	})
	dsn := fmt.Sprintf("postgres://flume@%s/postgres?sslmode=disable", rig.Address(port))
	db, err := sql.Open("pgx", dsn)
	rig.Must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	server.Await("a connection", func() bool { return db.Ping() == nil })
	return sqltest.Database{DB: db, Driver: "postgres", DSN: dsn, TimeType: "TIMESTAMP"}
}

func TestPostgreSQL(t *testing.T) {
	db := start(t)
	sqltest.Run(t, db)
	sqltest.RunServer(t, db)
	db.PagesBy(t, "TIMESTAMPTZ", "'-infinity'", "'2026-10-25 02:45:00+02'", "'2026-10-25 02:15:00+01'", "'infinity'")
	db.PagesBy(t, "UUID", "'00000000-0000-0000-0000-000000000001'", "'ffffffff-0000-0000-0000-000000000000'")
	db.PagesBy(t, "BYTEA", `'\x00'`, `'\x00ff'`, `'\xff'`)
	db.PagesBy(t, "REAL", "0.1", "0.2")
	db.PagesBy(t, "CHAR(5)", "'a'", "'ab'")

	t.Run("types", func(t *testing.T) {
		tb := db.Create(t, `id BIGINT, updated_at TIMESTAMPTZ, "Price" NUMERIC(30,2), ok BOOLEAN, tags TEXT[], doc JSON, raw BYTEA, odd FLOAT8, none TEXT`, "lookBack = 1000")
		tb.Exec(`INSERT INTO docs VALUES (9007199254740993, '2026-01-02 03:04:05.5+00', 12345678901234567890.10, true, '{a,北}', '{"a":
			[1]}', '\x00ff', 'NaN', NULL)`)
		tb.WantBodies(`{"id":9007199254740993,"updated_at":"2026-01-02T04:04:05.5+01:00","Price":12345678901234567890.10,` +
			`"ok":true,"tags":["a","北"],"doc":{"a":[1]},"raw":"AP8=","odd":"NaN","none":null}`)
		tb.Want()
	})

	t.Run("lost connection", func(t *testing.T) {
		tb := db.Create(t, "id INTEGER", "orderBy = id\ndsn = "+db.DSN+"&application_name=reader")
		tb.Exec("INSERT INTO docs VALUES (1), (2), (3)")
		tb.Next()
		tb.Exec("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name = 'reader'")
		// The pool may notice in time; if not, one batch fails.
		if batch, err := tb.Fetch(); err != nil {
			tb.Want("3")
		} else if len(batch.Documents) != 1 || batch.Documents[0].ID != "3" {
			t.Fatalf("got %v", batch.Documents)
		}
	})
}
