package jvm

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"flume-agent/flume"
)

// received returns m as the other side reads it.
func received(t rapid.TB, m *Message) *Frame {
	sealed, err := m.seal(work, 7, 9)
	if err != nil {
		t.Fatal(err)
	}
	f, err := readFrame(bytes.NewReader(sealed), new([headerSize]byte))
	if err != nil || f.Op != work || f.session != 7 || f.call != 9 {
		t.Fatalf("got %+v and %v", f, err)
	}
	return f
}

func TestEventsCrossUnchanged(t *testing.T) {
	header := rapid.Custom(func(t *rapid.T) flume.Header {
		return flume.Header{Key: rapid.StringN(0, 2, -1).Draw(t, "key"), Value: rapid.String().Draw(t, "value")}
	})
	headers := rapid.SliceOfNDistinct(header, 0, 4, func(h flume.Header) string { return h.Key })
	rapid.Check(t, func(t *rapid.T) {
		var events []flume.Event
		var shared flume.Headers
		for _, body := range rapid.SliceOf(rapid.SliceOf(rapid.Byte())).Draw(t, "bodies") {
			if rapid.Bool().Draw(t, "other headers") {
				shared = headers.Draw(t, "headers")
			}
			events = append(events, flume.Event{Headers: shared, Body: body})
		}
		f := received(t, NewMessage().Events(events).Long(math.MinInt64+1))
		f.Events(f.Memory)
		if got, want := fmt.Sprintf("%q", f.Memory.Events), fmt.Sprintf("%q", events); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		if f.Long() != math.MinInt64+1 || f.Len() > 0 || f.Err() != nil {
			t.Fatalf("the frame does not end after the events: %v", f.Err())
		}
	})
}

func TestAFrameOfAnImpossibleSizeIsRefused(t *testing.T) {
	for _, size := range []string{"\xff\xff\xff\xff", "\x10\x00\x00\x01"} {
		_, err := readFrame(strings.NewReader(size+strings.Repeat("\x00", 12)), new([headerSize]byte))
		if err == nil || !strings.Contains(err.Error(), "a frame claims") {
			t.Errorf("%q gives %v", size, err)
		}
	}
}

func FuzzPayload(f *testing.F) {
	f.Add(NewMessage().Events([]flume.Event{{Headers: flume.Headers{{Key: "k", Value: "v"}}, Body: []byte("body")}, {}}).Payload())
	f.Add(NewMessage().Int(math.MaxInt32).Int(math.MaxInt32).Payload())
	f.Add(NewMessage().Int(1).Int(-2).Int(-1).Payload())
	f.Add(NewMessage().Text("sink").Text("k1").Text("Count").Long(1).Payload())
	f.Fuzz(func(t *testing.T, payload []byte) {
		m := NewMessage()
		m.frame = append(m.frame, payload...)
		frame := received(t, m)
		frame.Events(frame.Memory)
		if events := len(frame.Memory.Events); events > len(payload) {
			t.Errorf("%d bytes gave %d events", len(payload), events)
		}
		var table counterTable
		table.started()
		table.update(received(t, m))
	})
}
