package once

import (
	"math"
	"reflect"
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/internal/testing/expect"
)

// marks is a channel whose low mark in each series is the series' own number.
type marks struct{ flume.Queue }

func (marks) LowMark(series uint64) uint64 { return series }

func TestAStampCoversWhatOneCallCanCarry(t *testing.T) {
	ranges := func(stamps ...Stamp) (all flume.Ranges) {
		for _, s := range stamps {
			for _, x := range s.spans {
				all = append(all, flume.Range{Series: s.series, From: x.from, To: x.to})
			}
		}
		return all
	}
	want := stamp(1, 1, 5, 7, 9, 10)
	for _, rest := range []Stamp{{}, stamp(2, 0, 20, 21), stamp(1, 0, 7, 8, 20, 21)} {
		if got := NewStamp(ranges(want, rest), marks{}); !reflect.DeepEqual(got, want) {
			t.Errorf("before %v: got %v", rest, got)
		}
	}
	var many []Stamp
	for n := range uint64(1000) {
		many = append(many, gapped(n+1, 0))
	}
	_, err := ParseStamp(NewStamp(ranges(many...), marks{}).Append(nil), 2*maxCallSpans)
	expect.NoError(t, err)
}

// example is the one in docs/formats/hop.md.
const example = "\x01\x00\x01\x23\x45\x67\x89\xab\xcd\xef\x64\xac\x02\x02\x08\x01"

func TestTheEncodingOfAStamp(t *testing.T) {
	want := stamp(0x0123456789abcdef, 100, 300, 302, 310, 311)
	got, err := ParseStamp([]byte(example), 3)
	if err != nil || !reflect.DeepEqual(got, want) || string(want.Append(nil)) != example {
		t.Fatalf("got %v and %v, and the encoding %x", got, err, want.Append(nil))
	}
}

var badStamps = map[string]string{
	"":                   "ends in the middle",
	example[:11]:         "ends in the middle",
	example + "\x01":     "ends in the middle",
	"\x02" + example[1:]: "version 2",
	example + "\x01\x00": "empty",
	example + "\x01\x01": "identifies 4 events, and the call has 3",
	example + strings.Repeat("\x01\x01", 999): "more than 256 ranges",

	string(stamp(1, 0, 5, 6, 1, 3).Append(nil)):              "past the largest",
	string(stamp(1, 0, math.MaxUint64-1, 1).Append(nil)):     "past the largest",
	string(stamp(1, 0, 0, math.MaxUint64).Append(nil)):       "identifies 18446744073709551615 events",
	string(stamp(1, math.MaxUint64, 0, 1, 5, 7).Append(nil)): "below its own low mark",
}

func TestABadStampIsNamed(t *testing.T) {
	for data, want := range badStamps {
		if _, err := ParseStamp([]byte(data), 3); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40x gave %v, want %q", data, err, want)
		}
	}
}

// FuzzStamp checks that any stamp that is taken encodes again, and gets its events in once.
func FuzzStamp(f *testing.F) {
	f.Add([]byte(example), uint8(3))
	for data := range badStamps {
		f.Add([]byte(data), uint8(3))
	}
	f.Fuzz(func(t *testing.T, data []byte, events uint8) {
		s, err := ParseStamp(data, int(events))
		if err != nil {
			return
		}
		if again, err := ParseStamp(s.Append(nil), int(events)); err != nil || !reflect.DeepEqual(again, s) {
			t.Fatalf("%v came back as %v and %v", s, again, err)
		}
		c := newCollector(t)
		c.send(s)
		c.open(nil)
		c.send(s)
		if n := len(c.out.Events()); n != int(events) {
			t.Fatalf("%d of %d events went in", n, events)
		}
	})
}
