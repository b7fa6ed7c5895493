package flumelog

import "google.golang.org/protobuf/encoding/protowire"

// message is an encoded protocol buffer. Flume's have only fixed-width integers, bytes and further messages.
type message []byte

type field struct {
	number  protowire.Number
	integer uint64
	bytes   message
}

// delimited splits off a message that follows its length. Both results are nil if there is none.
func delimited(data []byte) (m message, rest []byte) {
	m, n := protowire.ConsumeBytes(data)
	if n < 0 {
		return nil, nil
	}
	return m, data[n:]
}

// fields yields the message's fields, as far as they are well formed.
func (m message) fields(yield func(field) bool) {
	for len(m) > 0 {
		number, kind, n := protowire.ConsumeTag(m)
		if n < 0 {
			return
		}
		f, value := field{number: number}, m[n:]
		switch kind {
		case protowire.Fixed32Type:
			var narrow uint32
			narrow, n = protowire.ConsumeFixed32(value)
			f.integer = uint64(narrow)
		case protowire.Fixed64Type:
			f.integer, n = protowire.ConsumeFixed64(value)
		case protowire.BytesType:
			f.bytes, n = protowire.ConsumeBytes(value)
		default:
			return
		}
		if n < 0 || !yield(f) {
			return
		}
		m = value[n:]
	}
}

// get returns the field of that number, which is zero if the message lacks it.
func (m message) get(number protowire.Number) field {
	for f := range m.fields {
		if f.number == number {
			return f
		}
	}
	return field{}
}
