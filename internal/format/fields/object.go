package fields

import "flume-agent/internal/format/jsontext"

// Object writes records as JSON objects.
type Object struct{ keys []key }

// A key is the text before a value, up to the quote that a string starts with.
type key struct {
	text string
	// short is text again, if that fits. An array is copied without a call, which matters for a dozen keys to a line.
	short [16]byte
}

// NewObject returns an Object for records that all have the fields of these names, in this order, or for any record if names is nil.
func NewObject(names []string) (o Object) {
	for i, name := range names {
		k := key{text: string(appendKey(nil, i, name)) + `"`}
		copy(k.short[:], k.text)
		o.keys = append(o.keys, k)
	}
	return o
}

// Append appends an object of at least one field.
func (o Object) Append(dst []byte, all []Field) []byte {
	for i := range all {
		f := &all[i]
		if o.keys == nil {
			dst = f.appendValue(appendKey(dst, i, f.Name))
			continue
		}
		if k, n := &o.keys[i], len(dst); len(k.text) <= len(k.short) && n+len(k.short) <= cap(dst) {
			*(*[16]byte)(dst[n : n+16]) = k.short
			dst = dst[:n+len(k.text)]
		} else {
			dst = append(dst, k.text...)
		}
		if f.Kind == Plain {
			dst = append(append(dst, f.Value...), '"')
		} else {
			dst = f.appendValue(dst[:len(dst)-1])
		}
	}
	return append(dst, '}')
}

// appendKey appends what goes before the value of an object's member number i.
func appendKey(dst []byte, i int, name string) []byte {
	return append(jsontext.AppendString(append(dst, "{,"[min(i, 1)]), name), ':')
}

func (f *Field) appendValue(dst []byte) []byte {
	switch f.Kind {
	case Literal:
		return append(dst, f.Value...)
	case Null:
		return append(dst, "null"...)
	default:
		return jsontext.AppendString(dst, f.Value)
	}
}
