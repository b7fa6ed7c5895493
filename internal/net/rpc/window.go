package rpc

import "time"

const (
	// A connection has at most maxInFlight calls unanswered, and adds none past maxBytesInFlight.
	maxInFlight      = 128
	maxBytesInFlight = 4 << 20
	// allowedDelay is how long calls may queue up on their way, beyond what the link itself needs.
	allowedDelay = 250 * time.Millisecond
)

// window is a connection's unanswered calls. It widens while their answers come quickly and narrows
// when they do not, so that a slow peer is not sent more than it can answer before a stop.
type window struct {
	// extra is how many calls may follow the first.
	extra    int
	fastest  time.Duration
	inFlight []sentCall
	bytes    int
}

type sentCall struct {
	at    time.Time
	bytes int
}

func (w *window) hasRoom() bool { return len(w.inFlight) <= w.extra && w.bytes < maxBytesInFlight }

func (w *window) sent(call sentCall) {
	w.inFlight, w.bytes = append(w.inFlight, call), w.bytes+call.bytes
}

// answered ends the oldest call.
func (w *window) answered(accepted bool) {
	oldest := w.inFlight[0]
	w.inFlight, w.bytes = w.inFlight[:copy(w.inFlight, w.inFlight[1:])], w.bytes-oldest.bytes
	if !accepted {
		w.extra = 0
		return
	}
	took := time.Since(oldest.at)
	if w.fastest == 0 || took < w.fastest {
		w.fastest = took
	}
	if took <= 2*w.fastest+allowedDelay {
		w.extra = min(w.extra+1, maxInFlight-1)
	} else {
		w.extra /= 2
	}
}
