package taildir

import (
	"bytes"
	"slices"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/java/javaregex"
)

// cutAll cuts data as it arrives step bytes at a time.
func cutAll(c cutter, data []byte, step int) (pieces []string) {
	for at, size := 0, 0; ; {
		end := growing
		size = min(size+step, len(data))
		if size == len(data) {
			end = finished
		}
		batch := flume.NewBatch(c.maxEvents)
		used, _ := c.cut(batch, nil, data[at:size], end)
		pieces = append(pieces, flumetest.Bodies(batch.Events)...)
		batch.Release()
		at += used
		if used == 0 && end == finished {
			return pieces
		}
	}
}

// FuzzCut checks that the events are the whole input, keep their limit, and do not depend on how the bytes arrive.
func FuzzCut(f *testing.F) {
	f.Add([]byte("1 a\r\n b\n c\n d\n2 北京北京北京\n\nlast"), uint8(8), uint8(1), true)
	f.Add([]byte("12345\r\n\xbf\xbf\xbf\xbf\xbf\xbf\r"), uint8(1), uint8(3), false)
	start, err := javaregex.Compile(`^\d`)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, data []byte, limit, step uint8, joined bool) {
		if bytes.Contains(data, []byte(shortestHole)) {
			t.Skip("holes are the reader's job")
		}
		c := cutter{maxEvents: 3, maxBytes: 4 + int(limit)}
		if joined {
			c.multiline = multiline{Start: start, MaxLines: 3}
		}
		pieces := cutAll(c, data, len(data))
		var whole []byte
		for _, piece := range pieces {
			whole = append(whole, piece...)
			if len(trimLineEnd([]byte(piece))) > c.maxBytes {
				t.Fatalf("%q is longer than %d", piece, c.maxBytes)
			}
		}
		if !bytes.Equal(whole, data) {
			t.Fatalf("%q is not all of %q", pieces, data)
		}
		if trickled := cutAll(c, data, 1+int(step)); !slices.Equal(trickled, pieces) {
			t.Fatalf("in steps %q, at once %q", trickled, pieces)
		}
	})
}
