package lzo

import (
	"bytes"
	"encoding/binary"
	"hash/adler32"
	"testing"
)

// stream decodes LZO1X. It panics on a stream that reaches outside its input or output.
type stream struct {
	in, out []byte
	// literals is how many the last instruction copied, with 4 for any more.
	literals int
}

func (s *stream) next() int {
	b := s.in[0]
	s.in = s.in[1:]
	return int(b)
}

func (s *stream) length(opcode, mask int) int {
	n := opcode & mask
	if n != 0 {
		return n
	}
	for ; s.in[0] == 0; s.next() {
		n += 255
	}
	return n + mask + s.next()
}

func (s *stream) copyLiterals(n int) {
	s.out, s.in, s.literals = append(s.out, s.in[:n]...), s.in[n:], min(n, 4)
}

func decompress(t testing.TB, in []byte) []byte {
	s := stream{in: in}
	if in[0] > 17 {
		s.copyLiterals(s.next() - 17)
	}
	for {
		var length, distance, operand int
		switch opcode := s.next(); {
		case opcode < 16 && s.literals == 0:
			s.copyLiterals(3 + s.length(opcode, 15))
			continue
		case opcode < 16:
			t.Fatalf("opcode %d after literals is a copy that the compressor does not write", opcode)
		case opcode < 32:
			length, operand = 2+s.length(opcode, 7), s.next()|s.next()<<8
			distance = 16384 + opcode&8<<11 + operand>>2
			if distance == 16384 {
				if len(s.in) > 0 {
					t.Fatalf("%d bytes follow the end of the stream", len(s.in))
				}
				return s.out
			}
		case opcode < 64:
			length, operand = 2+s.length(opcode, 31), s.next()|s.next()<<8
			distance = operand>>2 + 1
		default:
			length, operand, distance = opcode>>5+1, opcode, s.next()<<3+opcode>>2&7+1
		}
		for range length {
			s.out = append(s.out, s.out[len(s.out)-distance])
		}
		s.copyLiterals(operand & 3)
	}
}

// extract checks everything in an lzop file, and returns its content.
func extract(t testing.TB, file []byte) (plain []byte) {
	t.Helper()
	const fieldsSize = 25
	rest, ok := bytes.CutPrefix(file, []byte(magic))
	number := func() int {
		rest = rest[4:]
		return int(binary.BigEndian.Uint32(file[len(file)-len(rest)-4:]))
	}
	fields := rest[:fieldsSize]
	rest = rest[fieldsSize:]
	if !ok || uint32(number()) != adler32.Checksum(fields) {
		t.Fatalf("the header is wrong: %x", file[:len(file)-len(rest)])
	}
	for size := number(); size > 0; size = number() {
		stored, sum := number(), number()
		block := rest[:stored]
		rest = rest[stored:]
		if stored < size {
			block = decompress(t, block)
		}
		if size > 256<<10 || len(block) != size || adler32.Checksum(block) != uint32(sum) {
			t.Fatalf("a block of %d bytes, stored in %d, gives %d bytes or the wrong checksum", size, stored, len(block))
		}
		plain = append(plain, block...)
	}
	if len(rest) > 0 {
		t.Fatalf("%d bytes follow the trailer", len(rest))
	}
	return plain
}
