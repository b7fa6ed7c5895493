package parquet

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"pgregory.net/rapid"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
)

const sixColumns = "parquet.columns = at:timestamp status:long path:string client:string took:double cached:boolean"

func request(i int) string {
	return fmt.Sprintf(`{"at":%d,"level":"info","client":"192.0.2.%d","method":"GET","path":"/item/%d","status":%d,"took":%d.25,"cached":%t,"agent":"Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101"}`,
		1700000000000+i, i%200, i, 200+i%3, i%1000, i%2 == 0)
}

func TestEachCodecKeepsEveryRowAndTheOrderOfTheColumns(t *testing.T) {
	const count = 6000
	for codec, want := range map[string]format.CompressionCodec{"snappy": format.Snappy, "gzip": format.Gzip, "zstd": format.Zstd, "none": format.Uncompressed} {
		file := write(t, sixColumns+"\nhdfs.codeC = "+codec, events(count, request)...)
		rows := lines(t, file)
		for i, got := range rows {
			if want := fmt.Sprintf("%d000|%d|/item/%d|192.0.2.%d|%d.25|%t", 1700000000000+i, 200+i%3, i, i%200, i%1000, i%2 == 0); got != want {
				t.Fatalf("%s: row %d is %s, want %s", codec, i, got, want)
			}
		}
		var described []string
		for _, c := range file.Metadata().RowGroups[0].Columns {
			described = append(described, fmt.Sprint(c.MetaData.PathInSchema[0], " ", c.MetaData.DictionaryPageOffset > 0))
			if c.MetaData.Codec != want {
				t.Errorf("%s: a column has the codec %v", codec, c.MetaData.Codec)
			}
		}
		if got := strings.Join(described, ","); len(rows) != count || got != "at false,status true,path false,client true,took true,cached false" {
			t.Errorf("%s: there are %d rows, and the columns and their dictionaries are %s", codec, len(rows), got)
		}
	}
}

func TestNoRowsMakeAFileWithColumns(t *testing.T) {
	if file := write(t, sixColumns); file.NumRows() != 0 || len(file.Schema().Fields()) != 6 {
		t.Errorf("the file has %d rows of %v", file.NumRows(), file.Schema())
	}
}

func TestStatistics(t *testing.T) {
	bodies := []string{`{"n":5,"s":"m"}`, `{"n":-7,"s":""}`, `{"s":"z"}`}
	columns := write(t, "parquet.columns = n:long s:string none:string", events(3, func(i int) string { return bodies[i] })...).Metadata().RowGroups[0].Columns
	n, s, none := columns[0].MetaData.Statistics, columns[1].MetaData.Statistics, columns[2].MetaData.Statistics
	if pq.Int64.Value(n.MinValue).Int64() != -7 || pq.Int64.Value(n.MaxValue).Int64() != 5 || n.NullCount != 1 {
		t.Errorf("of the numbers: %+v", n)
	}
	if s.MinValue == nil || len(s.MinValue) > 0 || string(s.MaxValue) != "z" || !s.IsMaxValueExact.V || s.NullCount != 0 {
		t.Errorf("of the strings: %+v", s)
	}
	if none.MinValue != nil || none.MaxValue != nil || none.NullCount != 3 {
		t.Errorf("of the nulls: %+v", none)
	}
}

func TestBoundsOfStringsAreShortAndHold(t *testing.T) {
	letter := rapid.SampledFrom([]string{"a", "b", "\x7f", "é", "\ud7ff", "\uffff", "\U0010ffff"})
	rapid.Check(t, func(r *rapid.T) {
		prefix := strings.Repeat(letter.Draw(r, "prefix"), rapid.IntRange(0, 70).Draw(r, "length"))
		var texts []string
		var b bounds
		for _, letters := range rapid.SliceOfN(rapid.SliceOfN(letter, 0, 9), 1, 5).Draw(r, "ends") {
			texts = append(texts, prefix+strings.Join(letters, ""))
			b.widen([]pq.Value{pq.ValueOf(texts[len(texts)-1])})
		}
		var s format.Statistics
		b.describe(&s)
		least, greatest := string(s.MinValue), string(s.MaxValue)
		if s.MaxValue == nil && strings.HasPrefix(slices.Max(texts), strings.Repeat("\U0010ffff", boundSize/4)) {
			return
		}
		if least > slices.Min(texts) || greatest < slices.Max(texts) || !utf8.ValidString(least+" "+greatest) || max(len(least), len(greatest)) > boundSize+1 ||
			s.IsMinValueExact.V && least != slices.Min(texts) || s.IsMaxValueExact.V != (greatest == slices.Max(texts)) {
			r.Fatalf("the bounds of %q are %+v", texts, s)
		}
	})
}

// numbered stages a block for each of the rows 0 to count-1, and returns where each block starts, and the last one's end.
func numbered(t *testing.T, count int) (staged []byte, starts []int) {
	var file bytes.Buffer
	encoder := newEncoder(t, "parquet.columns = n:long pad:string", &file)
	for i := range count {
		starts = append(starts, file.Len())
		if err := encoder.Encode([]flume.Event{flumetest.Event(fmt.Sprintf(`{"n":%d,"pad":"x"}`, i))}); err != nil {
			t.Fatal(err)
		}
	}
	return file.Bytes(), append(starts, file.Len())
}

func expectRows(t *testing.T, damage string, staged []byte, skipped int, want ...string) {
	t.Helper()
	file, gotSkipped := convertSkipping(t, staged)
	if got := lines(t, file); !slices.Equal(got, want) || gotSkipped != int64(skipped) {
		t.Errorf("%s: %d bytes are skipped and the rows are %q, want %d and %q", damage, gotSkipped, got, skipped, want)
	}
}

func TestDamageCostsOnlyItsBlock(t *testing.T) {
	staged, starts := numbered(t, 3)
	for at := starts[1]; at < starts[2]; at++ {
		flipped := bytes.Clone(staged)
		flipped[at] ^= 0x40
		expectRows(t, fmt.Sprint("a flip at ", at), flipped, starts[2]-starts[1], "0|x", "2|x")
		expectRows(t, fmt.Sprint("an end at ", at), staged[:at], at-starts[1], "0|x")
		expectRows(t, fmt.Sprint("a tear at ", at), slices.Concat(staged[:at], staged[starts[2]:]), at-starts[1], "0|x", "2|x")
	}
	for size := 2*blockTarget - starts[2] - markerSize; size < 2*blockTarget-starts[1]+markerSize; size++ {
		expectRows(t, "zeroes", slices.Concat(staged[:starts[1]], make([]byte, size), staged[starts[1]:]), size, "0|x", "1|x", "2|x")
	}
	other, _ := numbered(t, 2)
	expectRows(t, "another file's blocks", slices.Concat(staged, other), len(other), "0|x", "1|x", "2|x")
}

func TestADamagedPreambleIsAnError(t *testing.T) {
	staged, starts := numbered(t, 1)
	for at := range starts[0] {
		flipped := bytes.Clone(staged)
		flipped[at] ^= 0x40
		for _, damaged := range [][]byte{flipped, staged[:at]} {
			var out bytes.Buffer
			if _, err := Convert(&out, bytes.NewReader(damaged)); !errors.Is(err, ErrDamaged) || out.Len() > 0 {
				t.Errorf("damage at %d gives %d bytes and %v", at, out.Len(), err)
			}
		}
	}
}

func TestErrorsOfBothFilesAreReturned(t *testing.T) {
	staged, _ := numbered(t, 3)
	for at := range len(staged) + 1 {
		var out bytes.Buffer
		_, err := Convert(&out, io.MultiReader(bytes.NewReader(staged[:at]), iotest.ErrReader(io.ErrUnexpectedEOF)))
		if !errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, ErrDamaged) || out.Len() > 0 {
			t.Errorf("a read that fails at %d gives %d bytes and %v", at, out.Len(), err)
		}
	}
	large, _ := stage(t, sixColumns, events(20_000, request)...)
	for _, staged := range [][]byte{staged, large} {
		from, to := io.Pipe()
		_ = from.Close()
		if _, err := Convert(to, bytes.NewReader(staged)); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("a write that fails gives %v", err)
		}
	}
}

func TestTheSameRowsGiveTheSameFile(t *testing.T) {
	staged, _ := stage(t, sixColumns, events(20_000, request)...)
	var first, second bytes.Buffer
	_, err1 := Convert(&first, bytes.NewReader(staged))
	_, err2 := Convert(&second, iotest.DataErrReader(iotest.HalfReader(bytes.NewReader(staged))))
	if err1 != nil || err2 != nil || !bytes.Equal(first.Bytes(), second.Bytes()) {
		t.Errorf("the files have %d and %d bytes, with the errors %v and %v", first.Len(), second.Len(), err1, err2)
	}
}

// generated is staged rows that are made as they are read. It notes the most memory that was in use.
type generated struct {
	bytes.Buffer
	encoder flume.Encoder
	body    func(i int) string
	size    int
	rows    int
	peak    uint64
}

func (g *generated) Read(p []byte) (int, error) {
	if g.Len() == 0 && g.size > 0 {
		for g.Len() < 2<<20 {
			if err := g.encoder.Encode(events(1, func(int) string { return g.body(g.rows) })); err != nil {
				return 0, err
			}
			g.rows++
		}
		g.size -= g.Len()
		g.peak = max(g.peak, heapInUse())
	}
	return g.Buffer.Read(p)
}

func heapInUse() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func TestMemoryIsBoundedWhateverTheFile(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	data := make([]byte, 1<<20)
	_, _ = random.Read(data)
	text := hex.EncodeToString(data)
	noise := func(n int) string { return text[random.Uint64()%uint64(len(text)-n):][:n] }
	for name, c := range map[string]struct {
		keys string
		body func(i int) string
	}{
		"noise":                       {"hdfs.codeC = none", func(int) string { return noise(2000) }},
		"long values that shrink":     {"", func(i int) string { return strconv.Itoa(i) + strings.Repeat(" ", 300_000) }},
		"values that cease to repeat": {"", func(i int) string { return strconv.Itoa(max(i, 200)) + strings.Repeat(" ", 5000) }},
		"many columns": {manyColumns(300), func(i int) string {
			body := []byte("{")
			for column := range 300 {
				body = fmt.Appendf(body, `"c%d":"%s",`, column, noise(min(i/200, 1)*1000))
			}
			return string(body) + `"":0}`
		}},
	} {
		t.Run(name, func(t *testing.T) {
			heapInUse()
			g := &generated{body: c.body, size: 50 << 20}
			g.encoder = newEncoder(t, c.keys, &g.Buffer)
			before := heapInUse()
			if skipped, err := Convert(io.Discard, g); skipped > 0 || err != nil {
				t.Fatal(skipped, err)
			}
			used := (int64(g.peak) - int64(before)) >> 20
			if t.Logf("%d rows took %d MiB", g.rows, used); used > 40 {
				t.Error("that is too much")
			}
		})
	}
}

func TestEachRowGroupHasItsOwnBounds(t *testing.T) {
	var staged bytes.Buffer
	encoder := newEncoder(t, "parquet.columns = s:string\nparquet.columns.s = @body", &staged)
	for _, body := range []string{"b", "a"} {
		batch := events(1024, func(int) string { return body })
		for range map[string]int{"b": groupRows / 1024, "a": 1}[body] {
			if err := encoder.Encode(batch); err != nil {
				t.Fatal(err)
			}
		}
	}
	var got []string
	for _, group := range convert(t, staged.Bytes()).Metadata().RowGroups {
		s := group.Columns[0].MetaData.Statistics
		got = append(got, fmt.Sprintf("%d %s %s", group.NumRows, s.MinValue, s.MaxValue))
	}
	if !slices.Equal(got, []string{"1048576 b b", "1024 a a"}) {
		t.Errorf("the row groups are %q", got)
	}
}

// FuzzConvert gets past the checksums, as a fault in the encoder would.
func FuzzConvert(f *testing.F) {
	f.Add("none a:long b:map c:double d:boolean e:json", []byte("\x02\x02\x05\x02k\x02v\x0912345678\x02\x01\x00"))
	f.Fuzz(func(t *testing.T, description string, payload []byte) {
		var m marker
		block := append(m.open(nil), payload...)
		seal(block)
		staged := append(layout{codec: description}.preamble(&m), block...)
		if _, ok := parseLayout(description); !ok {
			return
		}
		file, skipped := convertSkipping(t, staged)
		if rows := len(readRows(t, file)); (rows > 0) != (skipped == 0 && len(payload) > 0) {
			t.Fatalf("there are %d rows, and %d bytes were skipped", rows, skipped)
		}
	})
}

func BenchmarkEncode(b *testing.B) {
	encoder, batch := newEncoder(b, sixColumns, io.Discard), events(1000, request)
	for b.Loop() {
		if err := encoder.Encode(batch); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(batch)), "ns/event")
}

func BenchmarkConvert(b *testing.B) {
	for _, count := range []int{10, 200_000} {
		staged, _ := stage(b, sixColumns, events(count, request)...)
		b.Run(fmt.Sprint(count, "rows"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Convert(io.Discard, bytes.NewReader(staged)); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*count), "ns/event")
		})
	}
}
