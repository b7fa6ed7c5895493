package sqldb

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite" // Registers its driver.
)

const connectTimeout = 30 * time.Second

// dialect is what differs among databases.
type dialect interface {
	// parseDSN does no I/O, and its error does not quote the DSN.
	parseDSN(dsn string) (database, error)
	// column says how to read a column of the wrapped query, given the name of its type.
	column(name, databaseType string) column
	placeholder(n int) string
	// comparesRows says that (a, b) > (?, ?) can use an index.
	comparesRows() bool
}

// column is one column of the user's query.
type column struct {
	name string
	kind kind
	// ref names it in conditions, and value selects it for the body.
	ref, value string
	// key selects it in a form that compares equal when bound again. It is empty if there is none.
	key string
	// cast goes around a placeholder that the column is compared with, if set.
	cast string
}

func dialectOf(driver string) dialect {
	switch driver {
	case "postgres":
		return postgres{}
	case "mysql":
		return mariadb{}
	case "sqlite":
		return sqlite{}
	default:
		return nil
	}
}

func reference(name, quote string) string {
	return "q." + quote + strings.ReplaceAll(name, quote, quote+quote) + quote
}

type postgres struct{}

func (postgres) parseDSN(dsn string) (database, error) {
	settings, err := pgx.ParseConfig(dsn)
	if err != nil {
		return database{}, errors.New("is not of the form postgres://user:password@host:5432/db or host=… user=… dbname=…, " +
			"or names a file that cannot be read; percent-encode special characters of a password in a URL")
	}
	if settings.ConnectTimeout == 0 {
		settings.ConnectTimeout = connectTimeout
	}
	d := database{name: settings.Database, recode: recodeByPostgres, open: func() (*sql.DB, error) {
		return stdlib.OpenDB(*settings, stdlib.OptionAfterConnect(askForUTF8)), nil
	}}
	if own := settings.RuntimeParams["client_encoding"]; !isUTF8(own) && !strings.EqualFold(own, "SQL_ASCII") {
		d.ignoredEncoding = own
	}
	return d, nil
}

// column leaves JSON to the server, which knows arrays, composites and every extension's types.
func (postgres) column(name, databaseType string) column {
	ref := reference(name, `"`)
	c := column{name: name, kind: kindJSON, ref: ref, value: "to_json(" + ref + ")", key: ref + "::text"}
	switch databaseType {
	case "BYTEA":
		c.kind, c.value = kindBytes, ref
	case "TIMESTAMP", "TIMESTAMPTZ", "DATE":
		// Unlike a cast to text, this is ISO 8601 whatever the session's DateStyle.
		c.key = "(" + c.value + " #>> '{}')"
	}
	return c
}

func (postgres) placeholder(n int) string { return "$" + strconv.Itoa(n) }
func (postgres) comparesRows() bool       { return true }

// mariadb serves MySQL too.
type mariadb struct{}

func (mariadb) parseDSN(dsn string) (database, error) {
	settings, err := mysql.ParseDSN(dsn)
	if err != nil || strings.Contains(settings.Net, "/") || strings.HasPrefix(dsn, "mysql://") || strings.HasPrefix(dsn, "jdbc:") {
		return database{}, errors.New("is not of the form user:password@tcp(host:3306)/db")
	}
	if settings.Timeout == 0 {
		settings.Timeout = connectTimeout
	}
	if settings.Params == nil {
		settings.Params = map[string]string{}
	}
	// In a zone with summer time, one hour a year of TIMESTAMP keys would be ambiguous.
	settings.Params["time_zone"] = "'+00:00'"
	// Times stay text, since zero dates do not parse. Errors reach the log through Fetch.
	settings.ParseTime, settings.InterpolateParams, settings.Logger = false, false, &mysql.NopLogger{}
	d := database{name: settings.DBName, recode: recodeByMariaDB(settings.Clone())}
	d.open = func() (*sql.DB, error) { return openMariaDB(settings) }
	// The driver keeps its list of character sets to itself.
	_, query, _ := strings.Cut(dsn[strings.LastIndexByte(dsn, '/')+1:], "?")
	written, _ := url.ParseQuery(query)
	switch own := cmp.Or(written.Get("charset"), settings.Collation); {
	case !isUTF8(own):
		d.ignoredEncoding = own
	case own != "":
		return d, nil
	}
	// The driver asks for the same in its handshake, but a server may be set to ignore that.
	return d, settings.Apply(mysql.Charset("utf8mb4", "utf8mb4_general_ci"))
}

func openMariaDB(settings *mysql.Config) (*sql.DB, error) {
	connector, err := mysql.NewConnector(settings)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

func (mariadb) column(name, databaseType string) column {
	ref := reference(name, "`")
	c := column{name: name, kind: kindText, ref: ref, value: ref, key: ref}
	switch databaseType {
	case "JSON":
		c.kind = kindJSON
	case "DECIMAL", "UNSIGNED BIGINT":
		// These may come as text, which the server would compare as an inexact float.
		c.kind, c.cast = kindJSON, "CAST(%s AS DECIMAL(65,30))"
	case "DATETIME":
		c.kind = kindLocalTime
	case "TIMESTAMP":
		c.kind = kindUTCTime
	case "BIT":
		c.kind, c.value, c.key = kindJSON, ref+" + 0", ""
	case "ENUM", "SET":
		// These sort by position and compare as text.
		c.key = ""
	case "BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB", "GEOMETRY", "VECTOR":
		c.kind = kindBytes
	}
	return c
}

func (mariadb) placeholder(int) string { return "?" }
func (mariadb) comparesRows() bool     { return false }

type sqlite struct{}

// parseDSN opens read-only, so that a missing file is an error and not a new, empty database.
func (sqlite) parseDSN(dsn string) (database, error) {
	location, query, _ := strings.Cut(dsn, "?")
	settings, err := url.ParseQuery(query)
	if err != nil {
		return database{}, errors.New("is not a path, or a URI such as file:/var/lib/app.db?immutable=1")
	}
	if !strings.HasPrefix(location, "file:") {
		path, err := filepath.Abs(location)
		if err != nil {
			return database{}, err
		}
		location = "file:" + (&url.URL{Path: path}).EscapedPath()
	}
	settings.Set("mode", "ro")
	if !strings.Contains(query, "timeout") {
		settings.Add("_pragma", fmt.Sprintf("busy_timeout(%d)", connectTimeout.Milliseconds()))
	}
	open := func() (*sql.DB, error) { return sql.Open("sqlite", location+"?"+settings.Encode()) }
	return database{name: filepath.Base(location), open: open}, nil
}

// column selects with a unary plus, which hides the declared type from the
// driver. It would otherwise parse times, and bind them again as other text.
func (sqlite) column(name, databaseType string) column {
	ref := reference(name, `"`)
	c := column{name: name, kind: kindBytes, ref: ref, value: "+" + ref, key: "+" + ref}
	switch databaseType {
	case "BOOLEAN", "BOOL":
		c.kind = kindBoolean
	case "JSON":
		c.kind = kindJSON
	}
	return c
}

func (sqlite) placeholder(int) string { return "?" }
func (sqlite) comparesRows() bool     { return true }
