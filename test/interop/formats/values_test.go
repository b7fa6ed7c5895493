//go:build interop

package formats

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/format/lzo"
	"flume-agent/internal/format/parquet"
	"flume-agent/test/interop/duckdb"
	"flume-agent/test/rig"
)

// writeParquet returns the path of a file of these events, in quotes.
func writeParquet(t *testing.T, columns string, events ...flume.Event) string {
	keys := flumetest.NewRig(t, "")
	var staged, file bytes.Buffer
	encoder, err := parquet.NewSerializer(parquet.Options{Columns: strings.Fields(columns)}, "snappy", nil, keys.Config).NewEncoder(&staged)
	rig.Must(t, err)
	rig.Must(t, encoder.Encode(events))
	_, err = parquet.Convert(&file, &staged)
	rig.Must(t, err)
	path := filepath.Join(t.TempDir(), "file.parquet")
	rig.Must(t, os.WriteFile(path, file.Bytes(), 0o600))
	return "'" + path + "'"
}

func TestDuckDBReadsAwkwardValues(t *testing.T) {
	t.Parallel()
	deep := strings.Repeat("[", 9000) + strings.Repeat("]", 9000)
	file := writeParquet(t, "s:string j:json n:long d:double t:timestamp never:string",
		flumetest.Event("{\"s\":\"caf\xe9\",\"j\":[\"\xff\"],\"n\":-9223372036854775808,\"d\":-0.0,\"t\":-62135596800000}"),
		flumetest.Event(`{"s":"\ud800\u0000","j":["\udc00\u0000"],"n":9223372036854775807,"d":1.7976931348623157e308,"t":253402300799999}`),
		flumetest.Event(`{"s":"","j":[1e999,123456789012345678901234567890],"n":1e3,"d":"2","t":"2026-12-25T10:00:00.123456+01:00"}`),
		flumetest.Event(`{"j":`+deep+`}`))
	duckdb.Expect(t, "SELECT hex(s), j[:40], json_valid(j), n, d, t, never FROM "+file,
		"636166EFBFBD|[\"\ufffd\"]|true|-9223372036854775808|-0.0|0001-01-01 00:00:00+00|NULL",
		`EFBFBD00|["\ufffd\u0000"]|true|9223372036854775807|1.7976931348623157e+308|9999-12-31 23:59:59.999+00|NULL`,
		"|[1e999,123456789012345678901234567890]|true|1000|2.0|2026-12-25 09:00:00.123456+00|NULL",
		"NULL|"+deep[:40]+"|true|NULL|NULL|NULL|NULL")
	duckdb.Expect(t, "SELECT count(*) FROM "+writeParquet(t, "n:long"), "0")
}

func TestNoByteOfABodyIsLost(t *testing.T) {
	t.Parallel()
	events := append(flumetest.Samples(), flumetest.Samples("k\xff", "v\xc3", "timestamp", "never")...)
	var want []string
	for _, e := range events {
		want = append(want, fmt.Sprintf("%X", e.Body))
	}
	duckdb.Expect(t, "SELECT hex(coalesce(from_base64(headers['flume.body.base64']), encode(body))) FROM "+writeParquet(t, "", events...), want...)
}

// A reader skips a row group by its bounds, so one that is cut wrongly would hide rows.
func TestLongStringsAreFoundPastTheirBounds(t *testing.T) {
	t.Parallel()
	for _, letter := range []string{"z", "\x7f", "é", "北", "\ud7ff", "\U0010ffff"} {
		text := "a" + strings.Repeat(letter, 100)
		file := writeParquet(t, "s:string", flumetest.Event(`{"s":"`+text+`"}`), flumetest.Event(`{"s":"`+text+`b"}`))
		duckdb.Expect(t, fmt.Sprintf(`SELECT count(*) FROM %s WHERE s = '%s'; SELECT count(*) FROM %[1]s WHERE s > '%[2]s';
			SELECT min(s) = '%[2]s' AND max(s) = '%[2]sb' FROM %[1]s`, file, text), "1", "1", "true")
	}
}

func TestRowGroupsAndADictionaryThatOverflows(t *testing.T) {
	t.Parallel()
	const rows = 1_100_000
	events := make([]flume.Event, rows)
	for n := range events {
		// The values repeat at first, and then never again.
		events[n].Body = fmt.Appendf(nil, `{"n":%d,"s":"%07d","m":%[2]d}`, n, max(n, 100_000))
	}
	duckdb.Expect(t, fmt.Sprintf(`SELECT count(DISTINCT n), count(*) FILTER (s::BIGINT = greatest(n, 100000) AND m = s::BIGINT) FROM %s;
		SELECT n FROM %[1]s WHERE s = '1099999';
		SELECT count(DISTINCT row_group_id), count(*) FILTER (encodings LIKE '%%DICTIONARY%%') FROM parquet_metadata(%[1]s)`,
		writeParquet(t, "n:long s:string m:long", events...)), "1100000|1100000", "1099999", "2|4")
}

func TestLzopReadsAnyMixOfNoiseAndRepeats(t *testing.T) {
	t.Parallel()
	source := rand.NewChaCha8([32]byte{})
	random, dir := rand.New(source), t.TempDir()
	// short favours small numbers, where the format has most of its cases.
	short := func(bits int) int { return random.IntN(1 << random.IntN(bits)) }
	var want []byte
	for i := range 200 {
		var plain []byte
		for size := short(22); len(plain) < size; {
			noise := make([]byte, short(12))
			_, _ = source.Read(noise)
			plain = append(plain, noise...)
			for n, distance := short(12), 1+short(18); n > 0 && distance <= len(plain); n-- {
				plain = append(plain, plain[len(plain)-distance])
			}
		}
		var file bytes.Buffer
		rig.Must(t, lzo.Convert(&file, bytes.NewReader(plain)))
		rig.Append(t, filepath.Join(dir, fmt.Sprintf("%03d.lzo", i)), file.String())
		want = append(want, plain...)
	}
	if got := Unlzop(t, rig.Files(dir)...); got != string(want) {
		t.Errorf("%d bytes came back as %d others", len(want), len(got))
	}
}
