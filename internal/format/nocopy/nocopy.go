// Package nocopy lets functions on strings read an event's bytes without a copy.
package nocopy

import "unsafe"

// String shares data's memory. Whatever outlives data, or a change to it, must be copied out.
func String(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
