package javaregex

// Renew starts a series of texts that share one budget, so that many short texts cost no more than one long one.
func (m *Matcher) Renew() { m.fill(0) }

// Load makes text the next of the series.
func (m *Matcher) Load(text []byte) {
	m.text = text
	m.reserve += stepsPerByte * int64(len(text))
}

// Next returns the first match that is not empty, from an offset in the loaded text on.
// If there is none, end is 0. The only error is [ErrTooExpensive].
func (m *Matcher) Next(from int) (start, end int, err error) {
	for m.previousEnd = from; m.err == nil && from < len(m.text) && m.search(from); from = after(m.text, end) {
		if start, end = m.registers[0], m.registers[1]; end > start {
			return start, end, m.err
		}
		m.previousEnd = end
	}
	return 0, 0, m.err
}
