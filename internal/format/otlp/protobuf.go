package otlp

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// The numbers of the fields in opentelemetry-proto, each named by its message and its own name.
const (
	requestResourceLogs = 1

	resourceLogsResource, resourceLogsScopeLogs = 1, 2
	resourceAttributes                          = 1

	scopeLogsScope, scopeLogsRecords         = 1, 2
	scopeName, scopeVersion, scopeAttributes = 1, 2, 3

	recordTime, recordObservedTime           = 1, 11
	recordSeverityNumber, recordSeverityText = 2, 3
	recordBody, recordAttributes             = 5, 6
	recordFlags, recordTraceID, recordSpanID = 8, 9, 10
	recordEventName                          = 12

	pairKey, pairValue = 1, 2

	valueString, valueBool, valueInt, valueDouble = 1, 2, 3, 4
	valueArray, valuePairs, valueBytes            = 5, 6, 7
	// listValues is the one field of both ArrayValue and KeyValueList.
	listValues = 1

	responsePartialSuccess         = 1
	partialRejected, partialReason = 1, 2
	statusReason                   = 2
)

var errMalformed = errors.New("invalid protobuf: a field is malformed or cut short")

// failure is the first error of a reading, which ends every walk over its messages.
type failure struct{ err error }

func (f *failure) fail(err error) {
	if f.err == nil {
		f.err = err
	}
}

func (f *failure) walk(message []byte) fields { return fields{failure: f, rest: message} }

// fields walks over the fields of a message.
type fields struct {
	*failure
	rest []byte

	number  protowire.Number
	kind    protowire.Type
	content []byte
	bits    uint64
}

func (f *fields) next() bool {
	if len(f.rest) == 0 || f.err != nil {
		return false
	}
	var n int
	if f.number, f.kind, n = protowire.ConsumeTag(f.rest); n > 0 {
		f.rest = f.rest[n:]
		n = f.readValue()
	}
	if n < 0 {
		f.fail(errMalformed)
		return false
	}
	f.rest = f.rest[n:]
	return true
}

func (f *fields) readValue() (n int) {
	switch f.kind {
	case protowire.BytesType:
		f.content, n = protowire.ConsumeBytes(f.rest)
	case protowire.VarintType:
		f.bits, n = protowire.ConsumeVarint(f.rest)
	case protowire.Fixed64Type:
		f.bits, n = protowire.ConsumeFixed64(f.rest)
	case protowire.Fixed32Type:
		var bits uint32
		bits, n = protowire.ConsumeFixed32(f.rest)
		f.bits = uint64(bits)
	default:
		return -1 // OTLP has no groups.
	}
	return n
}

func (f *fields) expect(kind protowire.Type) {
	if f.kind != kind {
		f.fail(fmt.Errorf("invalid protobuf: a field with the number %d has wire type %d, where OTLP's logs have %d", f.number, f.kind, kind))
	}
}

// bytes returns a string, bytes or a message, without copying.
func (f *fields) bytes() []byte {
	f.expect(protowire.BytesType)
	return f.content[:len(f.content):len(f.content)]
}

func (f *fields) integer(kind protowire.Type) uint64 {
	f.expect(kind)
	return f.bits
}

// writer appends fields to a message.
type writer struct{ out []byte }

func (w *writer) tag(number protowire.Number, kind protowire.Type) {
	w.out = append(w.out, byte(protowire.EncodeTag(number, kind))) // Every number is below 16.
}

func (w *writer) integer(number protowire.Number, kind protowire.Type, bits uint64) {
	w.tag(number, kind)
	switch kind {
	case protowire.Fixed64Type:
		w.out = protowire.AppendFixed64(w.out, bits)
	case protowire.Fixed32Type:
		w.out = protowire.AppendFixed32(w.out, uint32(bits))
	default:
		w.out = protowire.AppendVarint(w.out, bits)
	}
}

func (w *writer) text(number protowire.Number, text string) {
	w.tag(number, protowire.BytesType)
	w.out = protowire.AppendString(w.out, text)
}

// begin starts a field whose length is not known yet, and returns what end needs.
func (w *writer) begin(number protowire.Number) (start int) {
	w.tag(number, protowire.BytesType)
	w.out = append(w.out, 0)
	return len(w.out)
}

// end fills in the length, and moves the content if one byte is too little for that.
func (w *writer) end(start int) {
	length := len(w.out) - start
	if more := protowire.SizeVarint(uint64(length)) - 1; more > 0 {
		w.out = append(w.out, make([]byte, more)...)
		copy(w.out[start+more:], w.out[start:])
	}
	protowire.AppendVarint(w.out[:start-1], uint64(length))
}
