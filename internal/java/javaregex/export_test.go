package javaregex

// AlwaysRecording returns a copy of p that records states from its first step.
func (p Pattern) AlwaysRecording() *Pattern {
	p.alwaysRecords = true
	return &p
}

// Plain returns a copy of p that tries every position and records no states.
func (p Pattern) Plain() *Pattern {
	p.shortcuts, p.rows = shortcuts{shapeLength: 1}, 0
	for b := range p.shape {
		p.shape[b] = 1
	}
	return &p
}
