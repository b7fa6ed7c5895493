package otlp

import (
	"encoding/base64"
	"errors"
	"math"
	"strconv"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/format/nocopy"
)

// maxDepth is how many arrays and maps may be inside each other.
const maxDepth = 64

var errTooDeep = errors.New("a value has more than 64 levels of arrays and maps")

// value is an AnyValue.
type value struct {
	// kind is the number of the field that is set, or 0.
	kind    protowire.Number
	content []byte
	bits    uint64
}

func (d *decoder) value(message []byte) (v value) {
	for f := d.walk(message); f.next(); {
		switch f.number {
		case valueString, valueBytes, valueArray, valuePairs:
			v = value{kind: f.number, content: f.bytes()}
		case valueBool, valueInt:
			v = value{kind: f.number, bits: f.integer(protowire.VarintType)}
		case valueDouble:
			v = value{kind: f.number, bits: f.integer(protowire.Fixed64Type)}
		}
	}
	return v
}

func (d *decoder) keyValue(message []byte) (key []byte, v value) {
	for f := d.walk(message); f.next(); {
		switch f.number {
		case pairKey:
			key = f.bytes()
		case pairValue:
			v = d.value(f.bytes())
		}
	}
	return key, v
}

func (d *decoder) body(v value) []byte {
	if v.kind == 0 || v.kind == valueString || v.kind == valueBytes {
		return v.content
	}
	return d.batch.Copy(d.keep(d.appendJSON(d.scratch, v, 0)))
}

// headerValue is v as JSON, but without the quotes around a string.
func (d *decoder) headerValue(v value) []byte {
	if v.kind == 0 || v.kind == valueString {
		return v.content
	}
	text := d.keep(d.appendJSON(d.scratch, v, 0))
	if d.err == nil && text[0] == '"' {
		return text[1 : len(text)-1]
	}
	return text
}

func (d *decoder) appendJSON(dst []byte, v value, depth int) []byte {
	const longestScalar = len("-2.2250738585072014e-308,")
	if !d.spend(longestScalar) {
		return dst
	}
	switch v.kind {
	case valueString:
		return d.appendString(dst, v.content)
	case valueBytes:
		if !d.spend(base64.StdEncoding.EncodedLen(len(v.content))) {
			return dst
		}
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.content), '"')
	case valueBool:
		return strconv.AppendBool(dst, v.bits != 0)
	case valueInt:
		return strconv.AppendInt(dst, int64(v.bits), 10)
	case valueDouble:
		return appendDouble(dst, math.Float64frombits(v.bits))
	case valueArray:
		return append(d.appendMembers(append(dst, '['), v, depth+1), ']')
	case valuePairs:
		return append(d.appendMembers(append(dst, '{'), v, depth+1), '}')
	default:
		return append(dst, "null"...)
	}
}

func (d *decoder) appendMembers(dst []byte, list value, depth int) []byte {
	if depth > maxDepth {
		d.fail(errTooDeep)
	}
	start := len(dst)
	for f := d.walk(list.content); f.next(); {
		if f.number != listValues {
			continue
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if list.kind == valueArray {
			dst = d.appendJSON(dst, d.value(f.bytes()), depth)
		} else {
			key, member := d.keyValue(f.bytes())
			dst = d.appendJSON(append(d.appendString(dst, key), ':'), member, depth)
		}
	}
	return dst
}

// appendString pays for the escapes beforehand, since they can make a text six times as long.
func (d *decoder) appendString(dst, text []byte) []byte {
	most := len(text)
	for _, r := range nocopy.String(text[jsontext.PlainPrefix(text):]) {
		if r < ' ' || r == '"' || r == '\\' || r == utf8.RuneError {
			most += len(`\u0000`) - 1
		}
	}
	if !d.spend(most) {
		return dst
	}
	return jsontext.AppendString(dst, text)
}

// appendDouble writes the numbers that JSON lacks as protobuf's JSON does.
func appendDouble(dst []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	default:
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
}
