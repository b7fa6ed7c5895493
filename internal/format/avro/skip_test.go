package avro

import (
	"strings"
	"testing"

	"github.com/linkedin/goavro/v2"
)

const order = `{"type":"record","name":"Order","namespace":"shop","fields":[
	{"name":"id","type":"long"},
	{"name":"day","type":{"type":"int","doc":"wrapped"}},
	{"name":"paid","type":"boolean"},
	{"name":"state","type":{"type":"enum","name":"State","symbols":["NEW","SENT"]}},
	{"name":"hash","type":{"type":"fixed","name":"other.Hash","size":2}},
	{"name":"again","type":"other.Hash"},
	{"name":"prices","type":{"type":"map","values":{"type":"array","items":"double"}}},
	{"name":"note","type":["null","string","float"]},
	{"name":"parent","type":["null","Order"]}]}`

func sample(t testing.TB) (*Schema, *goavro.Codec, []byte) {
	codec, err := goavro.NewCodec(order)
	if err != nil {
		t.Fatal(err)
	}
	const fields = `"id":-5,"day":3,"paid":true,"state":"SENT","hash":"ab","again":"cd","prices":{"a":[1.5,2]},`
	native, _, err := codec.NativeFromTextual([]byte(`{` + fields + `"note":{"string":"hi"},"parent":{"shop.Order":{` + fields + `"note":null,"parent":null}}}`))
	if err != nil {
		t.Fatal(err)
	}
	datum, _ := codec.BinaryFromNative(nil, native)
	schema, err := ParseSchema([]byte(order))
	if err != nil {
		t.Fatal(err)
	}
	return schema, codec, datum
}

func TestMatchesOnlyAWholeDatum(t *testing.T) {
	schema, _, datum := sample(t)
	if !schema.Matches(datum) || schema.Matches(append(datum, 0)) {
		t.Error("wrong about a whole datum, or one with more after it")
	}
	for size := range datum {
		if schema.Matches(datum[:size]) {
			t.Errorf("%d of %d bytes matched", size, len(datum))
		}
	}
}

func TestMatches(t *testing.T) {
	for _, c := range []struct {
		schema, data string
		want         bool
	}{
		{`"boolean"`, "\x02", false},
		{`"int"`, "\x80\x80\x80\x80\x10", false},
		{`"long"`, "\x80\x80\x80\x80\x10", true},
		{`"string"`, "\x01", false},
		{`["null"]`, "\x02", false},
		{`{"type":"enum","name":"E","symbols":["A"]}`, "\x02", false},
		{`{"type":"array","items":"int"}`, "\x03\x04\x02\x02\x00", true},
		{`{"type":"array","items":"null"}`, "\xfe\xff\xff\xff\xff\xff\xff\xff\x7f\x00", false},
		{`{"type":"record","name":"R","fields":[{"name":"r","type":"R"}]}`, "", false},
	} {
		if schema, err := ParseSchema([]byte(c.schema)); err != nil || schema.Matches([]byte(c.data)) != c.want {
			t.Errorf("%s on %q: want %v; error %v", c.schema, c.data, c.want, err)
		}
	}
}

func BenchmarkMatches(b *testing.B) {
	schema, codec, datum := sample(b)
	for name, matches := range map[string]func([]byte) bool{
		"ours": schema.Matches,
		"goavro": func(data []byte) bool {
			_, rest, err := codec.NativeFromBinary(data)
			return err == nil && len(rest) == 0
		},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if !matches(datum) {
					b.Fatal("no match")
				}
			}
		})
	}
}

func FuzzWhatMatchesDecodes(f *testing.F) {
	schema, codec, datum := sample(f)
	f.Add([]byte(order), datum)
	f.Fuzz(func(t *testing.T, text, data []byte) {
		if other, err := ParseSchema(text); err == nil {
			other.Matches(data)
		}
		if !schema.Matches(data) {
			return
		}
		// A map with a key twice is legal in Java, and an error in goavro.
		if _, rest, err := codec.NativeFromBinary(data); len(rest) > 0 || err != nil && !strings.Contains(err.Error(), "duplicate key") {
			t.Errorf("%d bytes left, %v", len(rest), err)
		}
	})
}
