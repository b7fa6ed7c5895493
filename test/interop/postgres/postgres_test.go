//go:build interop

// Package postgres runs the SQL connector against a real PostgreSQL server.
package postgres

import (
	"database/sql"
	"fmt"
	"strconv"
	"strings"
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

	t.Run("encodings", func(t *testing.T) { testEncodings(t, db) })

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

func testEncodings(t *testing.T, server sqltest.Database) {
	// in returns a new database, which the test itself fills in UTF-8, or with raw bytes.
	in := func(encoding, client string) sqltest.Database {
		name := strings.ToLower(encoding)
		_, err := server.DB.Exec("CREATE DATABASE " + name + " TEMPLATE template0 ENCODING " + encoding)
		rig.Must(t, err)
		db := server
		db.DSN = strings.Replace(server.DSN, "/postgres?", "/"+name+"?", 1)
		db.DB, err = sql.Open("pgx", db.DSN+"&client_encoding="+client)
		rig.Must(t, err)
		t.Cleanup(func() { _ = db.DB.Close() })
		return db
	}
	latin1 := in("LATIN1", "UTF8")
	latin1.ReadsAsUTF8(t, "TEXT", latin1.DSN)
	latin1.ReadsAsUTF8(t, "TEXT", latin1.DSN+"&client_encoding=LATIN1")
	server.ReadsAsUTF8(t, "TEXT", server.DSN+"&client_encoding=WIN1252")
	server.ReadsAsUTF8(t, "TEXT", server.DSN+"&options=-c%20client_encoding%3DLATIN9")

	// This one holds UTF-8 that was never converted.
	tb := latin1.Create(t, "id TEXT", "orderBy = id\ndsn = "+latin1.DSN+"&client_encoding=SQL_ASCII")
	tb.Exec("INSERT INTO docs VALUES ('cafÃ©')")
	tb.Want("café")

	raw := in("SQL_ASCII", "SQL_ASCII")
	for _, dsn := range []string{raw.DSN, raw.DSN + "&client_encoding=UTF8"} {
		tb = raw.Create(t, "id TEXT", "orderBy = id\ndsn = "+dsn)
		tb.Exec(`INSERT INTO docs VALUES ('café'), (E'caf\xe9'), ('d')`)
		tb.WantBodies(`{"id":"café"}`, "{\"id\":\"caf\uFFFD\"}", `{"id":"d"}`)
	}
}
