// Package balance decides which of several peers to try next, for sink groups and multi-host clients alike.
package balance

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"flume-agent/internal/routine"
)

// Policy is the order in which members are preferred. The values are those of Flume's selector keys.
type Policy string

// The policies. Priority always prefers the lowest index.
const (
	Priority   Policy = "priority"
	RoundRobin Policy = "round_robin"
	Random     Policy = "random"
)

// UnmarshalText reads a selector key, in any case or as a Java class name.
func (p *Policy) UnmarshalText(text []byte) error {
	switch name := strings.ToLower(string(text)); {
	case name == string(RoundRobin), strings.HasPrefix(name, "org.apache.flume.") && strings.Contains(name, "$roundrobin"):
		*p = RoundRobin
	case name == string(Random), strings.HasPrefix(name, "org.apache.flume.") && strings.Contains(name, "$randomorder"):
		*p = Random
	default:
		return fmt.Errorf("%q is not one of %s, %s", text, RoundRobin, Random)
	}
	return nil
}

// firstPenalty is how long Flume leaves a peer alone after one failure.
const firstPenalty = 2 * time.Second

// Picker orders members, numbered from 0, and rests those that fail. It is safe for concurrent use.
type Picker struct {
	policy  Policy
	backoff routine.Backoff

	mu      sync.Mutex
	members []member
	next    int
}

type member struct {
	failures     int
	backoffUntil time.Time
}

// New returns a picker of n members. A failed member rests for up to maxPenalty; 0 turns that off.
func New(policy Policy, n int, maxPenalty time.Duration) *Picker {
	return &Picker{policy: policy, backoff: routine.Backoff{First: firstPenalty, Max: maxPenalty}, members: make([]member, n)}
}

// Pick returns the member to try now, among those for which usable is true. It
// passes over resting members, unless all are resting: then nothing is gained
// by waiting, and the caller's own backoff sets the pace.
func (p *Picker) Pick(usable func(member int) bool) (int, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	resting := func(m member) bool { return now.Before(m.backoffUntil) }
	allResting := !slices.ContainsFunc(p.members, func(m member) bool { return !resting(m) })
	chosen, candidates := 0, 0
	for step := range p.members {
		i := (p.next + step) % len(p.members)
		if !usable(i) || resting(p.members[i]) && !allResting {
			continue
		}
		candidates++
		if candidates == 1 || p.policy == Random && rand.IntN(candidates) == 0 {
			chosen = i
		}
	}
	if candidates > 0 && p.policy == RoundRobin {
		p.next = chosen + 1
	}
	return chosen, candidates > 0
}

// Failed rests a member, for longer with each failure in a row.
func (p *Picker) Failed(i int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	m := &p.members[i]
	m.failures++
	m.backoffUntil = time.Now().Add(p.backoff.After(m.failures))
}

// Succeeded ends a member's rest and forgets its failures.
func (p *Picker) Succeeded(i int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.members[i] = member{}
}
