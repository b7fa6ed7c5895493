//go:build race

package flume

// poison overwrites recycled bodies under the race detector, so that a test
// that reads one after its release fails loudly.
func poison(p []byte) {
	for filled := copy(p, "released"); filled < len(p); {
		filled += copy(p[filled:], p[:filled])
	}
}
