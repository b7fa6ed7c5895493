package sqldb

import "testing"

func TestEncodingsOfADSNThatAreIgnored(t *testing.T) {
	t.Setenv("PGCLIENTENCODING", "")
	for _, c := range []struct{ driver, dsn, want string }{
		{"postgres", "postgres://db/a", ""},
		{"postgres", "postgres://db/a?client_encoding=utf-8", ""},
		{"postgres", "postgres://db/a?client_encoding=sql_ascii", ""},
		{"postgres", "host=db client_encoding=LATIN1", "LATIN1"},
		{"mysql", "me:what?charset=x@tcp(db)/a", ""},
		{"mysql", "tcp(db)/a?charset=utf8mb4,utf8", ""},
		{"mysql", "tcp(db)/a?tls=true&charset=gbk", "gbk"},
		{"mysql", "tcp(db)/a?collation=latin1_bin", "latin1_bin"},
	} {
		if d, err := dialectOf(c.driver).parseDSN(c.dsn); err != nil || d.ignoredEncoding != c.want {
			t.Errorf("%s: got %q, %v", c.dsn, d.ignoredEncoding, err)
		}
	}
}
