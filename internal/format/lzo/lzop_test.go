package lzo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func roundTrip(t testing.TB, plain []byte) (size int) {
	t.Helper()
	var file bytes.Buffer
	if err := Convert(&file, iotest.HalfReader(bytes.NewReader(plain))); err != nil {
		t.Fatal(err)
	}
	if got := extract(t, file.Bytes()); !bytes.Equal(got, plain) {
		t.Fatalf("%d bytes came back as %d others", len(plain), len(got))
	}
	// A file holds a stream only when it is shorter, but the others must be right too.
	if len(plain) > 0 && !bytes.Equal(decompress(t, new(compressor).compress(nil, plain)), plain) {
		t.Fatalf("the stream of %d bytes is wrong", len(plain))
	}
	return file.Len()
}

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n), byte(n >> 8)}).Read(data)
	return data
}

func logLines(size int) []byte {
	var text []byte
	for i := 0; len(text) < size; i++ {
		text = fmt.Appendf(text, "192.0.2.%d - - [25/Dec/2026:10:%02d:%02d +0000] \"GET /item/%d HTTP/1.1\" 200 %d\n", i%251, i/6000%60, i/100%60, i*7919%10007, i*31%5003)
	}
	return text[:size]
}

func TestSizesAroundABlock(t *testing.T) {
	for _, size := range []int{0, 1, 3, 4, 5, 18, 19, 238, 239, 273, 274, blockSize - 1, blockSize, blockSize + 1, 2 * blockSize} {
		for _, plain := range [][]byte{make([]byte, size), noise(size), logLines(size)} {
			roundTrip(t, plain)
		}
	}
}

func TestEachKindOfCopyAtItsLimits(t *testing.T) {
	for _, distance := range []int{1, 8, 9, 2048, 2049, 16384, 16385, 32767, 32768, 32769, farDistance} {
		for _, length := range []int{4, 8, 9, 10, 33, 34, 264, 265, 288, 289, 1000} {
			for _, literals := range []int{0, 1, 3, 4, 18, 19, 273, 274} {
				want := noise(distance)
				stream := appendCopy(appendLiterals(nil, want, true), distance, length)
				for range length {
					want = append(want, want[len(want)-distance])
				}
				stream = append(appendLiterals(stream, noise(literals), false), endOfStream...)
				if !bytes.Equal(decompress(t, stream), append(want, noise(literals)...)) {
					t.Fatalf("a copy of %d from %d back, and then %d literals", length, distance, literals)
				}
			}
		}
	}
}

func TestAnyMixOfNoiseAndRepeats(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		plain := []byte{0}
		for range rapid.IntRange(0, 30).Draw(r, "parts") {
			plain = append(plain, noise(rapid.IntRange(0, 9000).Draw(r, "noise"))...)
			distance := rapid.IntRange(1, len(plain)).Draw(r, "distance")
			for range rapid.IntRange(0, 3000).Draw(r, "length") {
				plain = append(plain, plain[len(plain)-distance])
			}
		}
		roundTrip(t, plain)
	})
}

func TestLogsShrinkAndNoiseHardlyGrows(t *testing.T) {
	const size = 1 << 20
	if got := roundTrip(t, logLines(size)); got > size/3 {
		t.Errorf("1 MiB of log lines takes %d bytes", got)
	}
	if got := roundTrip(t, noise(size)); got > size+100 {
		t.Errorf("1 MiB of noise takes %d bytes", got)
	}
}

func TestErrorsAreReturned(t *testing.T) {
	cutShort := io.MultiReader(bytes.NewReader(logLines(1000)), iotest.ErrReader(io.ErrUnexpectedEOF))
	if err := Convert(io.Discard, cutShort); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a failed read gives %v", err)
	}
	for room := range 3 {
		if err := Convert(&fullDisk{room}, bytes.NewReader(logLines(blockSize+1))); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("a failure after %d writes gives %v", room, err)
		}
	}
}

type fullDisk struct{ writes int }

func (d *fullDisk) Write(p []byte) (int, error) {
	if d.writes--; d.writes < 0 {
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}

func FuzzConvert(f *testing.F) {
	f.Add(logLines(500))
	f.Add([]byte("aaaaaaaaaaaabaaaaaaaaaabcaaaaaaaaabcdaaaaa"))
	f.Fuzz(func(t *testing.T, plain []byte) { roundTrip(t, plain) })
}

func BenchmarkConvert(b *testing.B) {
	plain := logLines(8 << 20)
	b.SetBytes(int64(len(plain)))
	for b.Loop() {
		if err := Convert(io.Discard, bytes.NewReader(plain)); err != nil {
			b.Fatal(err)
		}
	}
}
