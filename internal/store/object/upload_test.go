package object

import (
	"bytes"
	"fmt"
	"testing"
)

func TestObjectsArriveWhole(t *testing.T) {
	onEachCloud(t, func(t *testing.T, b *Bucket, f *fake, base string) {
		for _, c := range []struct{ size, estimate, parts int }{
			{0, 0, 0}, {1, 1, 0}, {blockSize, 0, 0}, {usualPart, usualPart, 0}, {10, 1 << 30, 0},
			{usualPart + 1, usualPart, 2}, {2 * usualPart, 100, 2},
		} {
			path, data := fmt.Sprintf("/day=1/a b+%%2F?#é&-%d", c.size), noise(c.size)
			if stored, err := b.Recover(t.Context(), path); stored || err != nil {
				t.Errorf("%+v: before the Put, got %v, %v", c, stored, err)
			}
			f.seen()
			if err := b.Put(t.Context(), "/"+path, int64(c.estimate), writing(data)); err != nil {
				t.Fatal(c, err)
			}
			parts := 0
			for _, r := range f.seen() {
				if query := r.URL.Query(); query.Has("partNumber") || query.Has("blockid") {
					parts++
				}
			}
			if got := f.object(base + path); !bytes.Equal(got, data) || parts != c.parts {
				t.Errorf("%+v: got %d bytes in %d parts", c, len(got), parts)
			}
			if stored, err := b.Recover(t.Context(), path); !stored || err != nil {
				t.Errorf("%+v: after the Put, got %v, %v", c, stored, err)
			}
		}
		if !b.memory.TryAcquire(partMemory) {
			t.Error("memory is still reserved")
		}
	})
}
