package rolling

import (
	"math"
	"sync"
	"syscall"

	"flume-agent/internal/routine"
)

// processBudget is shared by all sinks. It is a third of the process's limit,
// since TAILDIR may take half, and channels and connections need the rest.
var processBudget = sync.OnceValue(func() *budget {
	allowed := syscall.Rlimit{Cur: math.MaxInt32}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &allowed) // It fails only on a bad argument.
	return newBudget(int(min(allowed.Cur, math.MaxInt32) / 3))
})

// budget divides file descriptors among sinks. Each has a right to an equal
// part, and may use more while the others do not want theirs.
type budget struct {
	limit int

	mu     sync.Mutex
	shares map[*share]struct{}
}

// share is one sink's use of a budget.
type share struct {
	budget *budget
	// overShare asks the sink to reserve again, since it holds what another has a right to.
	overShare    routine.Signal
	held, wanted int
}

func newBudget(limit int) *budget { return &budget{limit: limit, shares: map[*share]struct{}{}} }

func (b *budget) join() *share {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := &share{budget: b, overShare: routine.NewSignal()}
	b.shares[s] = struct{}{}
	return s
}

func (s *share) leave() {
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	delete(s.budget.shares, s)
}

// reserve returns how many descriptors the sink may have in all, up to wanted.
// It never waits, so that a sink that is stuck holds up no other.
func (s *share) reserve(wanted int) (granted int) {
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
				other.overShare.Send()
			}
		}
	}
	return granted
}

// hold ends a reservation, and keeps that many descriptors.
func (s *share) hold(open int) {
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	s.held = open
}
