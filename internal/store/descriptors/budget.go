// Package descriptors divides the process's file descriptors among the components that keep many files open.
package descriptors

import (
	"math"
	"sync"
	"syscall"

	"flume-agent/internal/routine"
)

// The process's budgets. Channels and connections need the sixth that is left.
var (
	// ForSources is half of the limit, for all sources that follow files.
	ForSources = sync.OnceValue(func() *Budget { return NewBudget(processLimit() / 2) })
	// ForSinks is a third of the limit, for all sinks that write files.
	ForSinks = sync.OnceValue(func() *Budget { return NewBudget(processLimit() / 3) })
)

func processLimit() int {
	allowed := syscall.Rlimit{Cur: math.MaxInt32}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &allowed) // It fails only on a bad argument.
	return int(min(allowed.Cur, math.MaxInt32))
}

// Budget divides descriptors among components. Each has a right to an equal
// part, and may use more while the others do not want theirs.
type Budget struct {
	limit int

	mu     sync.Mutex
	shares map[*Share]struct{}
}

// Share is one component's use of a budget.
type Share struct {
	// OverShare asks the component to reserve again, since it holds what another has a right to.
	OverShare routine.Signal

	budget       *Budget
	held, wanted int
}

// NewBudget returns a budget of that many descriptors.
func NewBudget(limit int) *Budget { return &Budget{limit: limit, shares: map[*Share]struct{}{}} }

// Join adds a component, which must Leave when it closes.
func (b *Budget) Join() *Share {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := &Share{budget: b, OverShare: routine.NewSignal()}
	b.shares[s] = struct{}{}
	return s
}

// Leave gives back all that the component holds. It must not reserve after that.
func (s *Share) Leave() {
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	delete(s.budget.shares, s)
}

// Reserve returns how many descriptors the component may have in all, up to wanted.
// It never waits, so that a component that is stuck holds up no other.
func (s *Share) Reserve(wanted int) (granted int) {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	equalPart, free := b.limit/len(b.shares), b.limit
	for other := range b.shares {
		if other != s {
			free -= max(other.held, min(other.wanted, equalPart))
		}
	}
	granted = max(0, min(wanted, free))
	s.wanted, s.held = wanted, max(s.held, granted)
	if granted < min(wanted, equalPart) {
		for other := range b.shares {
			if other != s && other.held > equalPart {
				other.OverShare.Send()
			}
		}
	}
	return granted
}

// Hold ends a reservation, and keeps that many descriptors.
func (s *Share) Hold(open int) {
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	s.held = open
}
