package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
)

type sinkOptions struct {
	Parquet Options `key:"parquet"`
	Codec   string  `key:"hdfs.codeC" default:"snappy"`
}

var spec = flume.Define(flume.Info{Name: "parquet"}, func(o sinkOptions, env *flume.Env) (flume.Serializer, error) {
	return NewSerializer(o.Parquet, o.Codec, time.FixedZone("", 3600), env.Config), nil
})

func newEncoder(t testing.TB, keys string, w io.Writer) flume.Encoder {
	t.Helper()
	encoder, err := flumetest.Build(t, flumetest.NewRig(t, keys), spec).NewEncoder(w)
	if err != nil {
		t.Fatal(err)
	}
	return encoder
}

// stage returns the staged rows of events, and the verdicts on those that were rejected.
func stage(t testing.TB, keys string, events ...flume.Event) ([]byte, flume.EventErrors) {
	t.Helper()
	var staged bytes.Buffer
	verdicts, err := flume.SplitError(newEncoder(t, keys, &staged).Encode(events), len(events))
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range verdicts {
		if !v.Rejected {
			t.Fatalf("event %d is to be tried again: %v", v.Index, v.Err)
		}
	}
	return staged.Bytes(), verdicts
}

func convertSkipping(t testing.TB, staged []byte) (*pq.File, int64) {
	t.Helper()
	var out bytes.Buffer
	skipped, err := Convert(&out, bytes.NewReader(staged))
	if err != nil {
		t.Fatal(err)
	}
	file, err := pq.OpenFile(bytes.NewReader(out.Bytes()), int64(out.Len()))
	if err != nil {
		t.Fatal(err)
	}
	return file, skipped
}

func convert(t testing.TB, staged []byte) *pq.File {
	t.Helper()
	file, skipped := convertSkipping(t, staged)
	if skipped != 0 {
		t.Fatalf("%d bytes were skipped", skipped)
	}
	return file
}

// write returns the Parquet file of events that must all fit.
func write(t testing.TB, keys string, events ...flume.Event) *pq.File {
	t.Helper()
	staged, verdicts := stage(t, keys, events...)
	if len(verdicts) > 0 {
		t.Fatal(verdicts)
	}
	return convert(t, staged)
}

func readRows(t testing.TB, file *pq.File) (rows []pq.Row) {
	t.Helper()
	for _, group := range file.RowGroups() {
		reader, batch := group.Rows(), make([]pq.Row, 100)
		for err := error(nil); !errors.Is(err, io.EOF); {
			var n int
			if n, err = reader.ReadRows(batch); err != nil && !errors.Is(err, io.EOF) {
				t.Fatal(err)
			}
			for _, row := range batch[:n] {
				rows = append(rows, row.Clone())
			}
		}
		_ = reader.Close()
	}
	return rows
}

// lines returns each row as its values with a bar between them.
func lines(t testing.TB, file *pq.File) (lines []string) {
	t.Helper()
	for _, row := range readRows(t, file) {
		var texts []string
		for _, v := range row {
			switch {
			case v.IsNull():
				texts = append(texts, "NULL")
			case v.Kind() == pq.Double:
				texts = append(texts, fmt.Sprint(v.Double()))
			default:
				texts = append(texts, v.String())
			}
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	return lines
}

func events(count int, body func(i int) string) []flume.Event {
	all := make([]flume.Event, count)
	for i := range all {
		all[i].Body = []byte(body(i))
	}
	return all
}

// manyColumns returns the key of the string columns c0, c1 and so on.
func manyColumns(count int) string {
	key := []byte("parquet.columns =")
	for i := range count {
		key = fmt.Appendf(key, " c%d:string", i)
	}
	return string(key)
}
