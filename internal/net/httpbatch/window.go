package httpbatch

// sizePatience is how many times the events of a request that was too large are delivered before such a size is tried again.
const sizePatience = 16

// window is how many events the next request may hold. One bad event among n costs about 2 log n
// requests, and a server that refuses everything gets about one request an event.
//
// It outlives a Write, so that a search which a rate limit keeps breaking off still comes to an end.
type window struct {
	size, most int
	// hold is how many more events are to be delivered before size grows.
	hold int
	// gap is how many have been delivered since the last that was at fault, up to most.
	gap int
}

func newWindow(most int) window { return window{size: most, most: most, gap: most} }

func (w *window) delivered(events int) {
	w.gap += min(events, w.most-w.gap)
	w.hold = max(w.hold-events, 0)
	if w.hold == 0 {
		w.size += min(w.size, w.most-w.size)
	}
}

func (w *window) refused(events int, tooLarge bool) {
	w.size, w.hold = (events+1)/2, events
	if tooLarge {
		w.hold *= sizePatience
	}
}

// found notes an event at fault, and expects the next as far off as this one was.
func (w *window) found() { w.size, w.hold, w.gap = max(w.gap, 1), 0, 0 }
