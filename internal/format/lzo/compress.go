package lzo

import (
	"encoding/binary"
	"math/bits"
)

const (
	hashBits = 14
	minMatch = 4

	// The three kinds of copy reach this far back. The format allows the last
	// one byte more, but Linux's dialect reads that distance as a run of zeroes.
	nearDistance   = 2 << 10
	middleDistance = 16 << 10
	farDistance    = 48<<10 - 2
	// nearLength is the most that the first kind copies.
	nearLength = 8

	endOfStream = "\x11\x00\x00"
)

// compressor finds matches greedily. It remembers where each hash of four bytes was last seen.
type compressor struct{ seen [1 << hashBits]int32 }

// compress appends src as one LZO1X stream.
func (c *compressor) compress(dst, src []byte) []byte {
	clear(c.seen[:])
	written := 0
	for at := 1; at+minMatch <= len(src); {
		word := binary.LittleEndian.Uint32(src[at:])
		slot := &c.seen[word*2654435761>>(32-hashBits)]
		from := int(*slot)
		*slot = int32(at)
		if at-from > farDistance || binary.LittleEndian.Uint32(src[from:]) != word {
			// The longer nothing matches, the less likely it is that anything will.
			at += 1 + (at-written)>>6
			continue
		}
		for from > 0 && at > written && src[from-1] == src[at-1] {
			from, at = from-1, at-1
		}
		length := minMatch + commonPrefix(src[from+minMatch:], src[at+minMatch:])
		dst = appendLiterals(dst, src[written:at], written == 0)
		dst = appendCopy(dst, at-from, length)
		at += length
		written = at
	}
	return append(appendLiterals(dst, src[written:], written == 0), endOfStream...)
}

// commonPrefix counts the bytes that a and the shorter b start with.
func commonPrefix(a, b []byte) int {
	n := 0
	for ; n+8 <= len(b); n += 8 {
		if diff := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); diff != 0 {
			return n + bits.TrailingZeros64(diff)/8
		}
	}
	for n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// appendLiterals starts the stream, or follows a copy.
func appendLiterals(dst, literals []byte, first bool) []byte {
	switch n := len(literals); {
	case n == 0:
	case first && n <= 0xff-17:
		dst = append(dst, byte(17+n))
	case n <= 3:
		// Each kind of copy keeps two bits of its last byte but one for this count.
		dst[len(dst)-2] |= byte(n)
	default:
		dst = appendLength(dst, 0, n-3, 15)
	}
	return append(dst, literals...)
}

func appendCopy(dst []byte, distance, length int) []byte {
	switch {
	case distance <= nearDistance && length <= nearLength:
		distance--
		return append(dst, byte((length-1)<<5|distance&7<<2), byte(distance>>3))
	case distance <= middleDistance:
		distance--
		dst = appendLength(dst, 0x20, length-2, 31)
	default:
		distance -= middleDistance
		dst = appendLength(dst, byte(0x10|distance>>14<<3), length-2, 7)
	}
	return binary.LittleEndian.AppendUint16(dst, uint16(distance<<2))
}

// appendLength puts n in the opcode if it fits. Otherwise each zero that follows the opcode stands for 255 more.
func appendLength(dst []byte, opcode byte, n, fits int) []byte {
	if n <= fits {
		return append(dst, opcode|byte(n))
	}
	dst = append(dst, opcode)
	for n -= fits; n > 0xff; n -= 0xff {
		dst = append(dst, 0)
	}
	return append(dst, byte(n))
}
