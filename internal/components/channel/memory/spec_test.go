package memory

import (
	"runtime/debug"
	"testing"
)

func TestDefaultByteCapacityFollowsGOMEMLIMIT(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(100 << 20))
	if got := (Settings{}).byteLimit(); got != 25<<20 {
		t.Errorf("got %d bytes, want a quarter of the limit", got)
	}
}
