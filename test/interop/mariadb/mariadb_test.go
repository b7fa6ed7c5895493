//go:build interop

// Package mariadb runs the SQL connector against a real MariaDB server.
package mariadb

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"testing"

	"flume-agent/internal/traversal/sqldb/sqltest"
	"flume-agent/test/rig"
)

func start(t *testing.T) sqltest.Database {
	dir, port := rig.ServerDir(t), rig.FreePort(t)
	common := []string{"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"}
	rig.Succeed(t, rig.Unprivileged(dir, rig.Program(t, "/usr/bin/mariadb-install-db"), append(common, "--skip-name-resolve", "--force")...))
	server := rig.Spawn(t, rig.Unprivileged(dir, rig.Program(t, "/usr/sbin/mariadbd"), append(common,
		"--bind-address=127.0.0.1", fmt.Sprint("--port=", port), "--socket="+filepath.Join(dir, "socket"),
		"--skip-grant-tables", "--character-set-server=latin1", "--skip-character-set-client-handshake",
		"--default-time-zone=+08:00", "--sql-mode=")...))
	server.AwaitLog("ready for connections")
	dsn := fmt.Sprintf("root@tcp(%s)/test?parseTime=true", rig.Address(port))
	db, err := sql.Open("mysql", dsn+"&charset=utf8mb4")
	rig.Must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	_, err = db.Exec("ALTER DATABASE test CHARACTER SET utf8mb4")
	rig.Must(t, err)
	return sqltest.Database{DB: db, Driver: "mysql", DSN: dsn, TimeType: "DATETIME(6)"}
}

func TestMariaDB(t *testing.T) {
	db := start(t)
	sqltest.Run(t, db)
	sqltest.RunServer(t, db)
	db.PagesBy(t, "TIMESTAMP(3) NULL", "'0000-00-00 00:00:00'", "'2026-01-02 03:04:05'", "'2026-01-02 03:04:05.001'")
	db.PagesBy(t, "BIGINT UNSIGNED", "1", "18446744073709551614", "18446744073709551615")
	db.PagesBy(t, "BINARY(2)", "x'0000'", "x'00ff'", "x'ff00'")
	db.PagesBy(t, "FLOAT", "0.1", "0.123456789", "0.2")
	db.PagesBy(t, "VARCHAR(5) COLLATE utf8mb4_general_ci", "'a'", "'B'", "'c'")

	t.Run("types", func(t *testing.T) {
		tb := db.Create(t, "id BIGINT UNSIGNED, updated_at TIMESTAMP, made DATETIME, never DATETIME, `the ``price``` DECIMAL(30,2), "+
			"ratio FLOAT, flag BIT(1), name TEXT, raw BLOB, size ENUM('s','m'), none TEXT", "lookBack = 1000")
		tb.Exec("INSERT INTO docs VALUES (18446744073709551615, '2026-01-02 08:00:00', '2026-01-02 08:00:00', 0, 12345678901234567890.10, " +
			"0.1, 1, '007 北', x'00ff', 'm', NULL)")
		tb.WantBodies(`{"id":18446744073709551615,"updated_at":"2026-01-02T00:00:00Z","made":"2026-01-02T08:00:00","never":null,` +
			"\"the `price`\":" + `12345678901234567890.10,"ratio":0.1,"flag":1,"name":"007 北","raw":"AP8=","size":"m","none":null}`)
		tb.Want()
	})

	t.Run("encodings", func(t *testing.T) {
		const latin1 = "VARCHAR(9) CHARACTER SET latin1 COLLATE latin1_bin"
		db.ReadsAsUTF8(t, latin1, db.DSN)
		db.ReadsAsUTF8(t, latin1, db.DSN+"&charset=latin1")
		db.ReadsAsUTF8(t, latin1, db.DSN+"&collation=latin1_swedish_ci")

		// This one holds UTF-8 that was never converted.
		tb := db.Create(t, "id "+latin1, "orderBy = id\nquery = SELECT CONVERT(BINARY id USING utf8mb4) AS id FROM docs")
		tb.Exec("INSERT INTO docs VALUES ('cafÃ©')")
		tb.Want("café")
	})

	t.Run("an enum is refused as a key", func(t *testing.T) {
		db.Create(t, "id INTEGER, updated_at ENUM('z','a')", "").WantError("cannot be paged by")
	})
}
