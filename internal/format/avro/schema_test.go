package avro

import (
	"fmt"
	"strings"
	"testing"
)

// javaSchemas are taken by Java's Avro 1.11.0, whose SchemaNormalization gave the fingerprints.
var javaSchemas = []struct {
	fingerprint string
	passesCheck bool
	text        string
}{
	{"b2bd179486e847a6", true, everyType},
	{"b71df49344e154d0", true, `{"type":"long","logicalType":"timestamp-millis"}`},
	{"e43feb025c677b21", true, `{"type":"record","name":"R","namespace":"a","fields":[{"name":"s","type":{"type":"record","name":"S","namespace":"b","fields":[]}},{"name":"S","type":"b.S"}]}`},
	{"ad9c47c273b59b5f", true, `{"type":"record","name":"R","fields":[{"name":"a","type":{"type":"bytes","logicalType":"decimal","precision":4}},{"name":"b","type":{"type":"bytes","logicalType":"decimal","precision":4}}]}`},
	{"f5288d9309699c9c", true, `{"type":"record","name":"R","fields":[{"name":"a","type":["string","null"],"default":null},{"name":"b","type":"double","default":"NaN"},{"name":"c","type":{"type":"array","items":"R"},"default":[{}]}]}`},
	{"c70345637248018f", true, `{"type":"string","logicalType":"validated-string","pattern":"(","size":"large","Type":1e999}`},
	{"4f87089a75e5e2ed", true, `{"type":"error","name":"R","fields":[{"name":"a","type":{"type":"fixed","name":"F","size":1000000}}]}`},
	{"5a20b9b5fc50674e", false, `{"type":"record","name":"订单","namespace":"my-shop","fields":[{"name":"größe","type":"int"}]}`},
	{"512a0ef0d51078dd", false, `{"type":"fixed","name":"F","size":0}`},
	{"965fc5e93c413cdb", false, `{"type":"error","name":"R","namespace":"n","fields":[{"name":"a","type":{"type":"fixed","name":"F","namespace":"","size":1}},{"name":"b","type":{"type":"enum","name":"E","symbols":[]}},{"name":"c","type":"E"}]}`},
	{"9ed5fed40f504a6e", false, `{"type":"record","name":"bytes.decimal","fields":[{"name":"a","type":["null","bytes.decimal"]}]}`},
	{"aff7d27d0b31fda2", false, `{"type":"record","name":"R","fields":[{"name":"a\",\"default\":\"b","type":"string"}]}`},
}

func TestFingerprintsAreJavas(t *testing.T) {
	for _, c := range javaSchemas {
		s, err := ParseSchema([]byte(c.text))
		if err != nil {
			t.Errorf("%s: %v", c.text, err)
		} else if got, err := s.Fingerprint(), s.Check(); got != c.fingerprint || (err == nil) != c.passesCheck {
			t.Errorf("%s: the fingerprint is %s, want %s; Check gave %v", c.text, got, c.fingerprint, err)
		}
	}
}

// Some library writes each of these, and its values can be told apart.
func TestDoubtfulSchemasParse(t *testing.T) {
	for text, doubt := range map[string]string{
		`["long",{"type":"long","logicalType":"timestamp-millis"}]`:                                   "unique type",
		`[{"type":"fixed","name":"F","size":1},{"type":"fixed","name":"F","size":2}]`:                 "unique type",
		`{"type":"record","name":"R","fields":[{"name":"a","type":"int"},{"name":"a","type":"int"}]}`: "unique name",
		strings.Repeat(`{"type":"array","items":`, 9000) + `"int"` + strings.Repeat("}", 9000):        "too large to check",
	} {
		s, err := ParseSchema([]byte(text))
		if err != nil {
			t.Errorf("%.100s: %v", text, err)
		} else if err := s.Check(); err == nil || !strings.Contains(err.Error(), doubt) {
			t.Errorf("%.100s: Check gave %v, want %s", text, err, doubt)
		}
	}
}

func TestParseNamesTheFault(t *testing.T) {
	longNames := fmt.Sprintf(`{"type":"record","name":"%s.R","fields":[%s{"name":"a","type":"R"}]}`,
		strings.Repeat("n", 1<<20), strings.Repeat(`{"name":"a","type":"R"},`, 100))
	for text, want := range map[string]string{
		`{`: "malformed", `7`: "malformed", `"int" "int"`: "malformed", strings.Repeat("[", 1<<20): "malformed",
		`{}`: "lacks a type", `{"type":"map"}`: "lacks a type", `"Order"`: `unknown type "Order"`,
		`{"type":"fixed","size":1}`:                 "malformed fixed",
		`{"type":"fixed","name":"F","size":-1}`:     "malformed fixed",
		`{"type":"fixed","name":"F","size":true}`:   "malformed fixed",
		`{"type":"enum","name":"E","symbols":[1]}`:  "malformed enum",
		`{"type":"record","name":"R","fields":[1]}`: "malformed record",
		longNames: "full names take over",
	} {
		if _, err := ParseSchema([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100s: got %v, want %s", text, err, want)
		}
	}
}

// FuzzSchema checks that the two ways to a fingerprint agree.
func FuzzSchema(f *testing.F) {
	for _, c := range javaSchemas {
		f.Add([]byte(c.text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		s, err := ParseSchema(text)
		if err != nil {
			return
		}
		if got, want := s.Fingerprint(), littleEndianHex(s.uncheckedFingerprint()); got != want {
			t.Errorf("goavro's fingerprint is %s, want %s", got, want)
		}
	})
}
