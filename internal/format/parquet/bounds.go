package parquet

import (
	"bytes"
	"unicode/utf8"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// boundSize is about the longest string in a file's statistics.
const boundSize = 64

// bounds is the least and the greatest of some strings, or nil if there were
// none. Each is cut one byte past boundSize, which shows that it was longer.
type bounds struct{ least, greatest []byte }

// widen takes in more values, and returns their total length.
func (b *bounds) widen(values []pq.Value) (size int) {
	for i := range values {
		if values[i].IsNull() {
			continue
		}
		text := values[i].ByteArray()
		size += len(text)
		switch text = text[:min(len(text), boundSize+1)]; {
		case b.least == nil:
			b.least, b.greatest = append([]byte{}, text...), append([]byte{}, text...)
		case bytes.Compare(text, b.least) < 0:
			b.least = append(b.least[:0], text...)
		case bytes.Compare(text, b.greatest) > 0:
			b.greatest = append(b.greatest[:0], text...)
		}
	}
	return size
}

// describe sets the statistics to bounds that are UTF-8, since readers check that.
func (b *bounds) describe(s *format.Statistics) {
	if b.least == nil {
		return
	}
	greatest := b.greatest
	if len(greatest) > boundSize {
		if greatest = successor(shorten(greatest)); greatest == nil {
			return
		}
	}
	s.MinValue, s.IsMinValueExact = shorten(b.least), thrift.New(len(b.least) <= boundSize)
	s.MaxValue, s.IsMaxValueExact = greatest, thrift.New(len(b.greatest) <= boundSize)
}

func shorten(text []byte) []byte {
	end := min(len(text), boundSize)
	for end > 0 && end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end:end]
}

// successor returns a string above all that start with prefix, or nil if there is none.
func successor(prefix []byte) []byte {
	for len(prefix) > 0 {
		last, size := utf8.DecodeLastRune(prefix)
		prefix = prefix[:len(prefix)-size]
		if last == 0xd7ff {
			// Surrogates are not UTF-8.
			last = 0xdfff
		}
		if last < utf8.MaxRune {
			return utf8.AppendRune(bytes.Clone(prefix), last+1)
		}
	}
	return nil
}
