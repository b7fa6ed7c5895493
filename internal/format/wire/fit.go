package wire

import "flume-agent/flume"

// Fit returns how many of the first events go into a request of maxBytes, and their bytes. The first goes in whatever its size.
func Fit(events []flume.Event, maxBytes int) (count, bytes int) {
	for ; count < len(events); count++ {
		next := bytes + events[count].Bytes()
		if next > maxBytes && count > 0 {
			break
		}
		bytes = next
	}
	return count, bytes
}
