package avro

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/linkedin/goavro/v2"
)

const everyType = `{"type":"record","name":"a.Node","doc":"x","fields":[
	{"name":"n","type":"null"},{"name":"b","type":"boolean"},{"name":"i","type":"int"},{"name":"l","type":"long"},
	{"name":"f","type":"float"},{"name":"d","type":"double"},{"name":"y","type":"bytes"},
	{"name":"e","type":{"type":"enum","name":"E","symbols":["X","Y"]}},
	{"name":"x","type":{"type":"fixed","name":"F","namespace":"b","size":2}},
	{"name":"m","type":{"type":"map","values":{"type":"array","items":"string"}}},
	{"name":"next","type":["null","Node"]}]}`

func sampleRecords(t testing.TB) (records []string) {
	codec, err := goavro.NewCodec(everyType)
	if err != nil {
		t.Fatal(err)
	}
	for next := "null"; len(records) < 3; {
		text := `{"n":null,"b":true,"i":-70000,"l":1234567890123,"f":1.5,"d":2.5,"y":"abc","e":"Y","x":"zz","m":{"k":["v","北京"]},"next":` + next + "}"
		value, _, err := codec.NativeFromTextual([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		record, _ := codec.BinaryFromNative(nil, value)
		records, next = append(records, string(record)), `{"a.Node":`+text+"}"
	}
	return records
}

// byGoavro returns a file that another implementation wrote, with records in each of two blocks.
func byGoavro(t testing.TB, codec string, records []string) []byte {
	var file bytes.Buffer
	writer, err := goavro.NewOCFWriter(goavro.OCFConfig{W: &file, Schema: everyType, CompressionName: codec})
	if err != nil {
		t.Fatal(err)
	}
	var values []any
	for _, record := range records {
		value, _, _ := writer.Codec().NativeFromBinary([]byte(record))
		values = append(values, value)
	}
	if err := errors.Join(writer.Append(values), writer.Append(values)); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// byHand returns a file of one block.
func byHand(schema, codec string, count int64, block string) []byte {
	file := binary.AppendVarint([]byte(magic), 2)
	add := func(text string) { file = append(binary.AppendVarint(file, int64(len(text))), text...) }
	for _, text := range []string{"avro.schema", schema, "avro.codec", codec, ""} {
		add(text)
	}
	const sync = "0123456789abcdef"
	file = binary.AppendVarint(append(file, sync...), count)
	add(block)
	return append(file, sync...)
}

func read(file []byte, from Position) (records []string, after []Position, err error) {
	r, err := NewReader(bytes.NewReader(file))
	if err == nil {
		err = r.Resume(from)
	}
	for err == nil {
		var record []byte
		record, err = r.Next()
		if err == nil {
			records, after = append(records, string(record)), append(after, r.Position())
		}
	}
	return records, after, err
}

func TestRecordsKeepTheirBytesFromAnyPosition(t *testing.T) {
	records := sampleRecords(t)
	for _, codec := range []string{"null", "deflate", "snappy"} {
		file, want := byGoavro(t, codec, records), slices.Repeat(records, 2)
		_, positions, _ := read(file, Position{})
		for i, from := range append([]Position{{}}, positions...) {
			if got, _, err := read(file, from); !slices.Equal(got, want[i:]) || !errors.Is(err, io.EOF) {
				t.Fatalf("%s from %v: %q, %v", codec, from, got, err)
			}
		}
	}
}

func TestOtherEncodings(t *testing.T) {
	const record = "\x03\x04\x02\x04\x00" // An array whose run gives its size.
	bzipped, _ := hex.DecodeString("425a68393141592653595998d85600000140005c002000219a68334d18678bb9229c28482ccc6c2b00")
	for codec, block := range map[string][]byte{"null": []byte(record), "bzip2": bzipped, "zstandard": zstd.EncodeTo(nil, []byte(record))} {
		got, _, err := read(byHand(`{"type":"array","items":"int"}`, codec, 1, string(block)), Position{})
		if !slices.Equal(got, []string{record}) || !errors.Is(err, io.EOF) {
			t.Errorf("%s: %q, %v", codec, got, err)
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	good, huge := byHand(`"int"`, "null", 1, "\x02"), string(binary.AppendVarint(nil, math.MaxInt64))
	for _, test := range []struct {
		file []byte
		want string
	}{
		{nil, "not an Avro container file"},
		{good[:10], "the Avro header: unexpected EOF"},
		{good[:len(good)-SyncSize], "unexpected EOF"},
		{append(good[:len(good)-1:len(good)-1], '!'), "the sync marker is wrong"},
		{[]byte(magic + "\x02" + huge), "the Avro header: unexpected EOF"},
		{[]byte(magic + "\xfe\xff\xff\xff\x0f"), "the Avro header: unexpected EOF"},
		{[]byte(magic + "\x02" + huge + strings.Repeat("x", 5<<20)), "bytes long"},
		{[]byte(magic + strings.Repeat("\x02\x00\x00", 1<<20)), "too many values"},
		{slices.Concat(good[:len(good)-SyncSize-2], []byte(huge)), "beyond the limit"},
		{byHand(`"integer"`, "null", 1, "\x02"), `unknown type "integer"`},
		{byHand(`"int"`, "xz", 1, "\x02"), `the codec "xz"`},
		{byHand(`"int"`, "snappy", 1, "\x01\x00\x02crc!"), "the checksum is wrong"},
		{byHand(`"int"`, "null", 1, "\x02\x02"), "does not fit"},
		{byHand(`"null"`, "null", math.MaxInt64, ""), "records cannot take 0 bytes"},
		{byHand(`{"type":"array","items":"null"}`, "null", 1, huge), "does not fit"},
		{byHand(`{"type":"record","name":"R","fields":[{"name":"r","type":"R"}]}`, "null", 1, ""), "does not fit"},
	} {
		if _, _, err := read(test.file, Position{}); !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.200q gave %v, want %q", test.file, err, test.want)
		}
	}
}

func TestHeaders(t *testing.T) {
	var sync [SyncSize]byte
	copy(sync[:], "0123456789abcdef")
	want := byHand(`"int"`, "xz", 0, "")
	if got := AppendHeader(nil, `"int"`, "xz", sync); !bytes.Equal(got, want[:len(want)-SyncSize-2]) {
		t.Errorf("wrote %q", got)
	}
	good := byHand(`"int"`, "null", 1, "\x02")
	for name, file := range map[string][]byte{
		"a key twice":   slices.Concat([]byte(magic+"\x02\x14avro.codec\x04xz"), good[len(magic):]),
		"a long schema": byHand(`"int"`+strings.Repeat(" ", 4<<20), "null", 1, "\x02"),
	} {
		if got, _, err := read(file, Position{}); !slices.Equal(got, []string{"\x02"}) || !errors.Is(err, io.EOF) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

// FuzzReader checks that any file ends, and resumes where it left off.
func FuzzReader(f *testing.F) {
	f.Add(byGoavro(f, "null", sampleRecords(f)))
	f.Add(byGoavro(f, "snappy", sampleRecords(f)))
	f.Add(byHand(`["null",{"type":"map","values":"int"}]`, "", 2, "\x00\x02\x00"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if all, after, _ := read(file, Position{}); len(all) > 0 {
			if rest, _, _ := read(file, after[0]); !slices.Equal(rest, all[1:]) {
				t.Fatalf("resumed with %q, want %q", rest, all[1:])
			}
		}
	})
}

// BenchmarkReadRecords gets the bytes of each record, which goavro must decode and encode again.
func BenchmarkReadRecords(b *testing.B) {
	file := byGoavro(b, "null", slices.Repeat(sampleRecords(b)[:1], 500))
	b.Run("ours", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			r, err := NewReader(bytes.NewReader(file))
			for err == nil {
				_, err = r.Next()
			}
			if !errors.Is(err, io.EOF) {
				b.Fatal(err)
			}
		}
	})
	b.Run("goavro", func(b *testing.B) {
		b.ReportAllocs()
		var record []byte
		for b.Loop() {
			r, err := goavro.NewOCFReader(bytes.NewReader(file))
			for err == nil && r.Scan() {
				value, _ := r.Read()
				record, err = r.Codec().BinaryFromNative(record[:0], value)
			}
			if err != nil {
				b.Fatal(err)
			}
		}
	})
}
