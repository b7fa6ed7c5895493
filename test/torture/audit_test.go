//go:build torture

package torture

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// body is the body of event n. Most are short, and a few span many pages.
func body(n int) []byte {
	repeats := n % 13
	if n%997 == 0 {
		repeats = 2000
	}
	return fmt.Appendf(nil, "%d %s.", n, strings.Repeat(strconv.FormatUint(uint64(n)*0x9e3779b97f4a7c15, 36), repeats))
}

// destination is where one sink delivers.
type destination interface {
	keys() string
	// endRun says that a run of the agent has ended, in which the sink had committed at least that many events.
	endRun(committed int)
	// news returns the bodies that have arrived since the last call, and perhaps earlier ones.
	news() [][]byte
	// deliveries reads everything anew, and returns it by run.
	deliveries() []delivery
}

// delivery is what is left of one sink's work in one run of its agent.
type delivery struct {
	sink           string
	run, committed int
	parts          []part
}

// part is a file, or the like.
type part struct {
	name   string
	bodies [][]byte
	// damage is why the rest cannot be read.
	damage error
}

// arrivals is the destinations that between them must get each event once. What it has seen only paces a trial.
type arrivals struct {
	destinations    []destination
	seen            []bool
	newest, settled int
}

// audit numbers events, and holds the destinations to what was acknowledged.
type audit struct {
	// text returns event n as it must arrive, and times how many identical events have that number.
	text   func(n int) []byte
	times  func(n int) int
	copies []*arrivals

	mu           sync.Mutex
	acknowledged []bool
}

func newAudit() *audit { return &audit{text: body, times: func(int) int { return 1 }} }

// issue returns the first of count new numbers.
func (a *audit) issue(count int) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.acknowledged = append(a.acknowledged, make([]bool, count)...)
	return len(a.acknowledged) - count
}

func (a *audit) issued() int { return a.issue(0) }

func (a *audit) acknowledge(first, count int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for i := range count {
		a.acknowledged[first+i] = true
	}
}

func (a *audit) lastAcknowledged() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	n := len(a.acknowledged) - 1
	for n >= 0 && !a.acknowledged[n] {
		n--
	}
	return n
}

// parse returns the number of an event, which is the first in its text.
func (a *audit) parse(text []byte) (n int, intact bool) {
	rest := bytes.TrimLeft(text, "{n=")
	n, err := strconv.Atoi(string(rest[:len(rest)-len(bytes.TrimLeft(rest, "0123456789"))]))
	return n, err == nil && n < len(a.acknowledged) && bytes.Equal(text, a.text(n))
}

func (a *audit) follow(c *arrivals) {
	c.seen = append(c.seen, make([]bool, len(a.acknowledged)-len(c.seen))...)
	for _, d := range c.destinations {
		for _, text := range d.news() {
			if n, intact := a.parse(text); intact {
				c.seen[n], c.newest = true, max(c.newest, n)
			}
		}
	}
}

// hasSeen reports whether every copy has an event from number first on.
func (a *audit) hasSeen(first int) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return !slices.ContainsFunc(a.copies, func(c *arrivals) bool {
		if c.newest < first {
			a.follow(c)
		}
		return c.newest < first
	})
}

// caughtUp reports whether all acknowledged events below end were seen. None of them may still await its answer.
func (a *audit) caughtUp(end int) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return !slices.ContainsFunc(a.copies, func(c *arrivals) bool {
		a.follow(c)
		for c.settled < end && (c.seen[c.settled] || !a.acknowledged[c.settled]) {
			c.settled++
		}
		return c.settled < end
	})
}
