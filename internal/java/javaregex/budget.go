package javaregex

import "slices"

// Limits on the work for one text. A step is an instruction, or a byte scanned.
const (
	baseSteps    = 50_000_000
	stepsPerByte = 200
	maxFrames    = 1 << 20
	maxStates    = 32 << 20 * 8
)

// budget meters a search. It gets a few steps at first, which is enough for
// any ordinary text, and the rest together with the record of visited states.
type budget struct {
	steps, reserve int64
	reserveUsed    bool
	// visited has a bit for each row of the program at each position. It is empty until it is needed.
	visited []uint64
	err     error
}

func (b *budget) fill(length int) {
	b.steps, b.reserve, b.err = 0, baseSteps+stepsPerByte*int64(length), nil
}

// beginSearch forgets the visited states, since those on the way to a match did not fail.
func (m *Matcher) beginSearch() {
	total := m.steps + m.reserve
	m.steps = min(total, m.pattern.stepsBeforeRecording(len(m.text)))
	m.reserve, m.reserveUsed, m.visited = total-m.steps, false, m.visited[:0]
}

// stepsBeforeRecording is the steps that a search takes before it starts to record states.
func (p *Pattern) stepsBeforeRecording(length int) int64 {
	if p.alwaysRecords {
		return 0
	}
	return 4096 + 32*int64(length)
}

// useReserve reports whether the search may go on.
func (m *Matcher) useReserve() bool {
	if m.reserveUsed {
		m.giveUp()
		return false
	}
	m.steps, m.reserve, m.reserveUsed = m.steps+m.reserve, 0, true
	if states := int64(m.pattern.rows) * int64(len(m.text)+1); states <= maxStates {
		words := int(states+63) / 64
		m.visited = slices.Grow(m.visited, words)[:words]
		clear(m.visited)
		m.steps -= int64(words)
	}
	return true
}

func (b *budget) giveUp() { b.steps, b.reserveUsed, b.err = -1, true, ErrTooExpensive }

func (m *Matcher) remembers(in *instruction) bool { return len(m.visited) > 0 && in.row > 0 }

// visit marks a state and reports whether it was marked before, in which
// case it has failed. A loop's round that has matched nothing yet ends
// differently from one that has, so its states are left out.
func (m *Matcher) visit(in *instruction, pos int) bool {
	if in.loop > 0 && m.registers[in.loop] == pos {
		return false
	}
	state := pos*m.pattern.rows + in.row - 1
	word, bit := &m.visited[state/64], uint64(1)<<(state%64)
	seen := *word&bit != 0
	*word |= bit
	return seen
}
