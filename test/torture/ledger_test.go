//go:build torture

package torture

import (
	"bytes"
	"slices"
	"strconv"
	"sync"
)

// route is a way that a copy of an event must go.
type route int

const (
	// primary ends at the main sink's destination or, for an event that it rejects, among the dead letters.
	primary route = iota
	// archive is the copy that a source puts straight into the dead-letter channel.
	archive
)

// fate is what became of one copy of an event.
type fate struct {
	// seen paces a round. The check goes by deliveries, for which files are read anew.
	seen       bool
	deliveries int
	// excused is how many repeats a fault explains.
	excused int
	// unanswered says that the agent was not told of the last delivery, and so still holds the copy.
	unanswered bool
	// exposed holds the hazards that may have taken the copy.
	exposed hazard
}

type entry struct {
	sender   sender
	accepted bool
	copies   []fate
}

func (e *entry) complete() bool {
	return !slices.ContainsFunc(e.copies, func(f fate) bool { return !f.seen })
}

// ledger numbers a round's events, and follows each copy of them.
type ledger struct {
	routes int

	mu      sync.Mutex
	entries []entry
	// strays holds what arrived and is no event, or is one in the wrong place.
	strays []string
	// unconfirmed holds the lines under way on each connection that the agent closed. One of each may arrive in part.
	unconfirmed [][]int
	// taken is the most that each kind of deletion can have cost.
	taken map[hazard]amount
}

func newLedger(routes int) *ledger { return &ledger{routes: routes, taken: map[hazard]amount{}} }

// undatedPattern finds a time in every body but those of undated events.
const undatedPattern = `^([0-9]{5,}|[0-9]+(?<!07))[ ]`

// undated reports whether an hdfs sink that needs a time rejects event n. There are too few such to fill a channel.
func undated(n int) bool { return n < 10_000 && n%100 == 7 && n != 7 }

// issue returns the numbers of count new events.
func (l *ledger) issue(from sender, count int) (numbers []int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for range count {
		numbers = append(numbers, len(l.entries))
		l.entries = append(l.entries, entry{sender: from, copies: make([]fate, l.routes)})
	}
	return numbers
}

func (l *ledger) issued() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.entries)
}

func (l *ledger) update(numbers []int, change func(*entry)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, n := range numbers {
		change(&l.entries[n])
	}
}

// find returns the numbers of the events that match, from first on.
func (l *ledger) find(first int, match func(int, *entry) bool) (numbers []int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for n := first; n < len(l.entries); n++ {
		if match(n, &l.entries[n]) {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

func accept(e *entry) { e.accepted = true }

func excuse(e *entry) {
	for i := range e.copies {
		e.copies[i].excused++
	}
}

// number returns the number of the event that has this body.
func (l *ledger) number(text []byte) (n int, intact bool) {
	digits, _, _ := bytes.Cut(text, []byte(" "))
	n, err := strconv.Atoi(string(digits))
	return n, err == nil && n >= 0 && n < l.issued() && bytes.Equal(text, body(n))
}

// numbers returns the events among the lines of a file.
func (l *ledger) numbers(text []byte) (numbers []int) {
	for line := range bytes.Lines(text) {
		if n, intact := l.number(bytes.TrimSuffix(line, []byte("\n"))); intact {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// deliver records an arrival, and how many repeats of it the destination has caused.
func (l *ledger) deliver(to route, text []byte, deadLetter bool, excused int) {
	n, intact := l.number(text)
	l.mu.Lock()
	defer l.mu.Unlock()
	if !intact || int(to) >= l.routes || deadLetter && !undated(n) {
		l.strays = append(l.strays, string(text))
		return
	}
	f := &l.entries[n].copies[to]
	f.seen, f.deliveries, f.excused = true, f.deliveries+1, f.excused+excused
	f.unanswered = excused > 0
}

func (l *ledger) disconnect(unconfirmed []int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unconfirmed = append(l.unconfirmed, unconfirmed)
}

// take notes a deletion that can have cost up to most.
func (l *ledger) take(h hazard, most amount) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.taken[h] = l.taken[h].plus(most)
}

// excuseUnsettled allows one more repeat of the events that match, from lookBack before the oldest that is not settled.
// Call it before the fault, and what it returns afterwards.
func (l *ledger) excuseUnsettled(match func(int, *entry) bool, lookBack int) (done func()) {
	all := l.find(0, match)
	oldest, first := len(all), 0
	unsettled := func(n int, e *entry) bool {
		return match(n, e) && (!e.complete() || slices.ContainsFunc(e.copies, func(f fate) bool { return f.unanswered }))
	}
	if open := l.find(0, unsettled); len(open) > 0 {
		oldest, _ = slices.BinarySearch(all, open[0])
	}
	if oldest > lookBack {
		first = all[oldest-lookBack]
	}
	return func() { l.update(l.find(first, match), excuse) }
}
