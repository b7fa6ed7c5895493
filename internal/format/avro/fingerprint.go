package avro

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc64"
	"strings"

	"github.com/linkedin/goavro/v2"

	"flume-agent/internal/routine"
)

// maxCheckCost bounds a schema's length times its depth, which is what goavro copies.
const maxCheckCost = 1 << 28

var errNotChecked = errors.New("the schema is too large to check")

// Check returns what goavro has against the schema, such as a field or a
// union's branch that comes twice. Other readers may refuse its files too.
func (s *Schema) Check() error {
	_, err := s.compile()
	return err
}

// Fingerprint returns the CRC-64-AVRO of the schema's Parsing Canonical Form, in little-endian hex.
func (s *Schema) Fingerprint() string {
	codec, err := s.compile()
	// goavro writes the size 1000000 as 1e+06.
	if err != nil || strings.Contains(codec.CanonicalSchema(), "e+") {
		return littleEndianHex(s.uncheckedFingerprint())
	}
	return littleEndianHex(codec.Rabin)
}

func littleEndianHex(sum uint64) string {
	return hex.EncodeToString(binary.LittleEndian.AppendUint64(nil, sum))
}

// uncheckedFingerprint is for what Java takes and goavro does not: names
// outside ASCII or with hyphens, an enum without symbols, a fixed of no bytes.
func (s *Schema) uncheckedFingerprint() uint64 {
	const polynomial = 0xc15d213aa4d7a795
	text, _ := s.print(func(name string) string { return `"` + name + `"` }) // Java does not escape them.
	// Avro starts from the polynomial, and omits the inversions that Update makes on both sides.
	return ^crc64.Update(^uint64(polynomial), crc64.MakeTable(polynomial), []byte(text))
}

// compile gives goavro the schema with full names and without properties. Given
// the original, its canonical form differs from Java's for logical types and
// nested namespaces, it refuses defaults that Java takes, and some logical types
// make it panic or write to a global map.
func (s *Schema) compile() (codec *goavro.Codec, err error) {
	text, depth := s.print(func(name string) string {
		quoted, _ := json.Marshal(name) // It cannot fail on a string.
		return string(quoted)
	})
	if int64(len(text))*int64(depth) > maxCheckCost {
		return nil, errNotChecked
	}
	// It panics on a type named bytes.decimal, which it takes for the logical type.
	err = routine.Guard(func() (err error) {
		codec, err = goavro.NewCodec(text)
		return err
	})
	if p, ok := errors.AsType[*routine.Panic](err); ok {
		return nil, fmt.Errorf("goavro failed on the schema: %s", p.Value)
	}
	return codec, err
}

func (s *Schema) print(quote func(string) string) (text string, depth int) {
	p := printer{quote: quote, defined: map[*Schema]bool{}}
	p.schema(s, 1)
	return p.String(), p.maxDepth
}

// printer writes a schema's JSON: a named type in full once, and by name after that.
type printer struct {
	strings.Builder
	quote    func(string) string
	defined  map[*Schema]bool
	maxDepth int
}

func (p *printer) schema(s *Schema, depth int) {
	p.maxDepth = max(p.maxDepth, depth)
	if p.defined[s] {
		p.WriteString(p.quote(s.name))
		return
	}
	p.defined[s] = s.name != ""
	part := func(i int) { p.schema(s.Parts[i], depth+1) }
	switch s.Kind {
	case Record:
		p.list(`{"name":`+p.quote(s.name)+`,"type":"record","fields":[`, "]}", len(s.Parts), func(i int) {
			p.WriteString(`{"name":` + p.quote(s.Labels[i]) + `,"type":`)
			part(i)
			p.WriteString("}")
		})
	case Enum:
		p.list(`{"name":`+p.quote(s.name)+`,"type":"enum","symbols":[`, "]}", len(s.Labels), func(i int) {
			p.WriteString(p.quote(s.Labels[i]))
		})
	case Fixed:
		fmt.Fprintf(p, `{"name":%s,"type":"fixed","size":%d}`, p.quote(s.name), s.size)
	case Array:
		p.list(`{"type":"array","items":`, "}", 1, part)
	case Map:
		p.list(`{"type":"map","values":`, "}", 1, part)
	case Union:
		p.list("[", "]", len(s.Parts), part)
	default:
		p.WriteString(`"` + kindNames[s.Kind] + `"`)
	}
}

func (p *printer) list(before, after string, n int, item func(i int)) {
	p.WriteString(before)
	for i := range n {
		if i > 0 {
			p.WriteString(",")
		}
		item(i)
	}
	p.WriteString(after)
}
