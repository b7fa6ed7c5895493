package sqldb

import (
	"context"
	"database/sql"
	"encoding/hex"
	"strings"
	"unicode/utf8"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
)

// askForUTF8 has PostgreSQL convert text, whatever the DSN, the role or the database would have.
// Where it cannot, it would only check the text, and one bad byte would fail every query.
func askForUTF8(ctx context.Context, conn *pgx.Conn) error {
	server, client := conn.PgConn().ParameterStatus("server_encoding"), conn.PgConn().ParameterStatus("client_encoding")
	wanted := "UTF8"
	switch {
	case server == "SQL_ASCII", strings.EqualFold(conn.Config().RuntimeParams["client_encoding"], "SQL_ASCII"):
		wanted = "SQL_ASCII"
	case server == "MULE_INTERNAL":
		wanted = client
	}
	if client == wanted {
		return nil
	}
	return conn.PgConn().Exec(ctx, "SET client_encoding = '"+wanted+"'").Close()
}

// isUTF8 reports whether the name of an encoding, a character set or a collation is unset or one of UTF-8.
func isUTF8(name string) bool {
	name = strings.ToLower(strings.ReplaceAll(name, "-", ""))
	return name == "" || name == "unicode" || strings.HasPrefix(name, "utf8")
}

// recoder turns text from the encoding that a session has by itself into UTF-8.
type recoder func(ctx context.Context, db *sql.DB, text []byte) ([]byte, error)

// recodeKeys converts a cursor of an earlier release, whose sessions did not ask for UTF-8.
func (c *connector) recodeKeys(ctx context.Context, at *cursor) (err error) {
	for i := range at.after {
		key := &at.after[i]
		if c.database.recode == nil || key.storage != text || utf8.Valid(key.bytes) {
			continue
		}
		key.bytes, err = c.database.recode(ctx, c.db, key.bytes)
		if err != nil {
			return err
		}
	}
	return nil
}

func recodeByPostgres(ctx context.Context, db *sql.DB, text []byte) (recoded []byte, err error) {
	const query = `SELECT CASE setting WHEN 'UTF8' THEN convert($1::bytea, reset_val, 'UTF8') ELSE $1 END
		FROM pg_settings WHERE name = 'client_encoding'`
	err = db.QueryRowContext(ctx, query, text).Scan(&recoded)
	return recoded, err
}

// recodeByMariaDB needs a session of its own, since SET NAMES leaves no trace of what it replaced.
func recodeByMariaDB(asWritten *mysql.Config) recoder {
	return func(ctx context.Context, _ *sql.DB, text []byte) ([]byte, error) {
		db, err := openMariaDB(asWritten)
		if err != nil {
			return nil, err
		}
		defer db.Close()
		var digits string
		if err := db.QueryRowContext(ctx, "SELECT HEX(CONVERT(? USING utf8mb4))", string(text)).Scan(&digits); err != nil {
			return nil, err
		}
		return hex.DecodeString(digits)
	}
}
