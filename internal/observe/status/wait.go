package status

import (
	"sync"
	"time"
)

// Wait tracks the calls that a component is held up in. It is safe for concurrent use.
type Wait struct {
	mu sync.Mutex
	waits
}

type waits struct {
	// open counts the calls that wait now, begun those that ever did, and gaveUp those that did in vain.
	open, begun, gaveUp int
	// since is from when on no call was served. refused is when the last one gave up.
	since, refused time.Time
	// total is for how long any call has waited, up to the time counted.
	total   time.Duration
	counted time.Time
}

func (w *waits) countUpTo(now time.Time) {
	if w.open > 0 {
		w.total += now.Sub(w.counted)
	}
	w.counted = now
}

// refusalHold is how long a refused caller counts as waiting, since it is likely to come back.
const refusalHold = 10 * time.Second

// Begin notes that a call starts to wait.
func (w *Wait) Begin() {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	w.countUpTo(now)
	if w.open == 0 && now.Sub(w.refused) > refusalHold {
		w.since = now
	}
	w.open, w.begun = w.open+1, w.begun+1
}

// End notes that a call got what it waited for, or gave up.
func (w *Wait) End(served bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	w.countUpTo(now)
	w.open--
	switch {
	case !served:
		w.refused, w.gaveUp = now, w.gaveUp+1
	case w.open > 0:
		w.since, w.refused = now, time.Time{}
	default:
		w.refused = time.Time{}
	}
}

func (w *Wait) read() waits {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.countUpTo(time.Now())
	return w.waits
}
