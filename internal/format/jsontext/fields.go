package jsontext

import (
	"cmp"
	"errors"
	"fmt"
)

var (
	errNotObject = errors.New("the body is not a JSON object")
	errTooDeep   = fmt.Errorf("the body nests more than %d deep", MaxDepth)
)

// Fields is the fields that are wanted of an object. Its zero value has none.
// It is keyed by a name's length, which costs less than a hash.
type Fields [32][]*field

type field struct {
	name string
	// slots is the places in found that take this field's value.
	slots []int
	// inner is the fields that are wanted inside it, or nil.
	inner *Fields
}

func (f *Fields) find(name string) *field {
	for _, known := range f[len(name)%len(f)] {
		// Most names of one length differ in their first byte, and that test needs no call.
		if name != "" && known.name[0] == name[0] && known.name == name {
			return known
		}
	}
	return nil
}

// Add has the value at a path of names, none of them empty, go into a slot.
func (f *Fields) Add(path []string, slot int) {
	first := f.find(path[0])
	if first == nil {
		first = &field{name: path[0]}
		same := &f[len(first.name)%len(f)]
		*same = append(*same, first)
	}
	if len(path) == 1 {
		first.slots = append(first.slots, slot)
		return
	}
	first.inner = cmp.Or(first.inner, new(Fields))
	first.inner.Add(path[1:], slot)
}

// Scan checks that body is a JSON object, and in the same pass fills each slot of found with its value as it is written, or "".
// Of two members with one name the first counts, as it does for gjson, and repeats says that there were such.
func (f *Fields) Scan(body string, found []string) (repeats bool, _ error) {
	s := scanner{text: body, found: found}
	err := s.scan(f)
	return s.repeats && err == nil, err
}

// Span is where a member lies in a text. Its name, with the quotes, goes from Start to NameEnd.
type Span struct{ Start, NameEnd, Value, End int }

// Outline is Scan for a caller that would otherwise walk over the object again. It returns the places of the members
// in room's memory. If they do not all fit there, or a name has an escape, it returns none.
func (f *Fields) Outline(body string, found []string, room []Span) ([]Span, error) {
	s := scanner{text: body, found: found, outline: room[:0]}
	if err := s.scan(f); err != nil {
		return nil, err
	}
	return s.outline, nil
}

func (s *scanner) scan(f *Fields) error {
	clear(s.found)
	switch start := s.space(0); {
	case s.at(start) == '{' && s.space(s.object(start, 1, f)) == len(s.text):
		return nil
	case s.tooDeep:
		return errTooDeep
	}
	return errNotObject
}
