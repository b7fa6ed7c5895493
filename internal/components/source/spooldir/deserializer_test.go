package spooldir

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/linkedin/goavro/v2"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

const blobClass = "org.apache.flume.sink.solr.morphline.BlobDeserializer$Builder"

// container returns an Avro file with those blocks of values.
func container[T any](t testing.TB, schema string, meta map[string][]byte, blocks ...[]T) string {
	var file bytes.Buffer
	writer, err := goavro.NewOCFWriter(goavro.OCFConfig{W: &file, Schema: schema, MetaData: meta})
	for _, block := range blocks {
		if err == nil {
			err = writer.Append(block)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return file.String()
}

// decode returns the bodies of a file from a position, the position after each, and the error that ends them.
func decode(t testing.TB, keys, text string, from position) (bodies []string, after []position, err error) {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	content, err := openSnapshot(path)
	if err != nil {
		t.Fatal(err)
	}
	defer content.close()
	built, _ := flumetest.Build(t, flumetest.NewRig(t, "spoolDir = /s\n"+keys), Spec(nil)).(*source)
	events, err := built.spool.deserializer.open(t.Context(), content, from)
	for batch := flume.NewBatch(1); err == nil; {
		var e flume.Event
		e, err = events.next(batch)
		if err == nil {
			bodies, after = append(bodies, string(e.Body)), append(after, events.position())
		}
	}
	return bodies, after, err
}

// TestDeserializers also resumes after every event.
func TestDeserializers(t *testing.T) {
	for name, test := range map[string]struct {
		keys, text string
		want       []string
	}{
		"line ends":   {"", "\ufeffa\r\n\n\r\nb\rc\nlast", []string{"a", "", "", "b\rc", "last"}},
		"empty":       {"", "", []string{""}},
		"long lines":  {"deserializer.maxLineLength = 2", "ab\r\n北京市🌊x\nabc", []string{"ab", "北京", "市🌊", "x", "ab", "c"}},
		"latin-1":     {"inputCharset = ISO-8859-1", "\xfcn\n\xef\n", []string{"ün", "ï"}},
		"UTF-16":      {"inputCharset = UTF-16", "\xff\xfea\x00\r\x00\n\x00\x0a\x4e\n\x00", []string{"a", "上"}},
		"GBK out":     {"deserializer.outputCharset = GBK", "北🌊\n", []string{"\xb1\xb1?"}},
		"replace":     {"decodeErrorPolicy = REPLACE", "a\xff\xfeb\xe5\x8c\n", []string{"a\ufffd\ufffdb\ufffd"}},
		"ignore":      {"decodeErrorPolicy = IGNORE", "a\xffb\ufffd\n", []string{"ab\ufffd"}},
		"ignore GBK":  {"decodeErrorPolicy = IGNORE\ninputCharset = GBK", "\xb1\xb1\xff\n", []string{"北"}},
		"blob":        {"deserializer = " + blobClass, "a\n\xff", []string{"a\n\xff"}},
		"blob pieces": {"deserializer = blob\ndeserializer.maxBlobLength = 2", "abcde", []string{"ab", "cd", "e"}},
		"empty blob":  {"deserializer = blob", "", []string{""}},
		"avro": {
			"deserializer = avro", container(t, `"string"`, nil, []string{"a", "bc"}, []string{""}), []string{"\x02a", "\x04bc", "\x00"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			for from, want := (position{}), test.want; ; want = want[1:] {
				bodies, after, err := decode(t, test.keys, test.text, from)
				expect.Equal(t, bodies, want...)
				if !errors.Is(err, io.EOF) {
					t.Fatal(err)
				}
				if len(want) == 0 {
					return
				}
				from = after[0]
			}
		})
	}
}

func TestUndecodableInput(t *testing.T) {
	for keys, want := range map[string]string{
		"":                    "the line at offset 2 is not UTF-8",
		"inputCharset = GBK":  "the line at offset 2 is not GBK",
		"deserializer = AVRO": "not an Avro container file",
	} {
		if _, _, err := decode(t, keys, "a\n\xff\n", position{}); !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", keys, err, want)
		}
	}
}

func TestSchemaHeaders(t *testing.T) {
	spooling(t, func(f *fixture) {
		file := container(t, `{"type": "int"}`, nil, []int{33})
		f.drop("a", file)
		f.start("deserializer = AVRO")
		f.expect("B")
		f.drop("b", file)
		f.start("deserializer = AVRO", "deserializer.schemaType = literal")
		f.expect("B")
		expect.Equal(t, flumetest.Texts(f.out.Events()),
			"{flume.avro.schema.hash=8f5c393f1ad57572} B", `{flume.avro.schema.literal={"type":"int"}} B`)
	})
}

func TestFlumesPositionIsAdoptedOnce(t *testing.T) {
	spooling(t, func(f *fixture) {
		const keys = "inputCharset = ISO-8859-1"
		f.drop("a", "\xe4\n\xf6\n\xfc\n")
		f.pass(quietTime)
		tracker := container(t, `"long"`, map[string][]byte{"file": []byte(f.path("a"))}, []int64{2}, []int64{4}, []int64{6})
		f.append(".flumespool/"+flumesTracker, tracker[:len(tracker)-1])
		f.start(keys)
		f.expect("ü")
		f.stop()
		f.must(os.Rename(f.path("a.COMPLETED"), f.path("a")))
		f.start(keys)
		f.expect("ä", "ö", "ü")
	})
}

// FuzzLines checks that lines keep their limit, and that nothing but line ends and bad bytes is dropped.
func FuzzLines(f *testing.F) {
	f.Add("a\r\n北京北京北京\n\xff\r")
	f.Fuzz(func(t *testing.T, text string) {
		bodies, _, err := decode(t, "deserializer.maxLineLength = 3\ndecodeErrorPolicy = IGNORE", text, position{})
		if !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
		for _, body := range bodies {
			if utf8.RuneCountInString(body) > 3 {
				t.Fatalf("%q is too long", body)
			}
		}
		var want strings.Builder
		for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
			want.WriteString(strings.ToValidUTF8(strings.TrimSuffix(strings.TrimSuffix(line, "\r\n"), "\n"), ""))
		}
		if strings.Join(bodies, "") != want.String() {
			t.Fatalf("%q gave %q", text, bodies)
		}
	})
}
