package flume

import "testing"

func TestAClassIsTheSmallestThatFits(t *testing.T) {
	for class := range &bytePool {
		size, next := sizeOf(class), sizeOf(class+1)
		if classOf(size) != class || classOf(size+1) != class+1 || next > max(size+1, size+size/4) {
			t.Errorf("class %d holds %d, which is of class %d, and the next holds %d", class, size, classOf(size), next)
		}
	}
	if largest := sizeOf(len(bytePool) - 1); largest != 1<<24 {
		t.Errorf("the largest class holds %d", largest)
	}
}
