//go:build torture

package torture

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// hazard is a set of the faults that may destroy data.
type hazard int

const (
	// blockedStop is a stop while a memory channel cannot be drained.
	blockedStop hazard = 1 << iota
	// closedConnection is a stream source that stops while its sender goes on. It can take only lines that were not accepted.
	closedConnection
	deletedInput
	deletedSegment
	deletedOutput
)

type amount struct{ events, bytes int }

func (a amount) plus(b amount) amount { return amount{a.events + b.events, a.bytes + b.bytes} }

// claim is a kind of component, as /metrics names it, and a reason for which it counted a loss.
type claim struct{ kind, reason string }

// fitting says which hazard entitles a component to a claim.
var fitting = map[claim]hazard{
	{"CHANNEL", "stopped"}: blockedStop,
	{"CHANNEL", "deleted"}: deletedSegment,
	{"SOURCE", "deleted"}:  deletedInput,
	{"SOURCE", "stopped"}:  deletedInput | closedConnection,
	{"SINK", "deleted"}:    deletedOutput,
}

// losses is what the agent counted, over all its runs in a round.
type losses struct {
	byReason map[string]amount
	claims   map[claim]bool
}

// balance is the outcome of one round or the sum of several.
type balance struct {
	accepted, missing, repeated int
	problems                    []string
}

func (b *balance) problem(format string, args ...any) {
	b.problems = append(b.problems, fmt.Sprintf(format, args...))
}

// sample shows the ends of a list of numbers.
func sample(numbers []int) string {
	if len(numbers) <= 12 {
		return fmt.Sprint(numbers)
	}
	return fmt.Sprint(numbers[:8], "…", numbers[len(numbers)-4:])
}

// balance holds the agent to the law of conservation. A round has at most one
// kind of deletion, so that what is counted for one cannot cover for another.
func (l *ledger) balance(counted losses) (b balance) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var (
		missing    = map[hazard][]int{}
		repeated   []int
		inputBytes int
		happened   hazard
		// inMemory is the most copies that stops can have dropped, with those whose sender got no answer.
		inMemory int
	)
	for n, e := range l.entries {
		if e.accepted {
			b.accepted++
		}
		unread := false
		for _, f := range e.copies {
			happened |= f.exposed
			b.repeated += max(0, f.deliveries-1)
			if f.deliveries > 1+f.excused {
				repeated = append(repeated, n)
			}
			if f.exposed&blockedStop != 0 {
				inMemory += max(0, 1+f.excused-f.deliveries)
			}
			if e.accepted && f.deliveries == 0 {
				b.missing++
				missing[f.exposed] = append(missing[f.exposed], n)
				unread = unread || f.exposed == deletedInput
			}
		}
		if unread {
			inputBytes += len(body(n)) + 1
		}
	}
	for h := range l.taken {
		happened |= h
	}
	unsent := 0
	for _, n := range slices.Concat(l.unconfirmed...) {
		if l.entries[n].copies[primary].deliveries == 0 {
			happened |= closedConnection
			unsent += len(lines(syslogPrefix, []int{n}))
		}
	}

	if lost := missing[0]; len(lost) > 0 {
		b.problem("%d events are missing that no fault can have taken: %s", len(lost), sample(lost))
	}
	if len(repeated) > 0 {
		b.problem("%d events were repeated more often than the faults explain: %s", len(repeated), sample(repeated))
	}
	if strays := l.invented(); len(strays) > 0 {
		b.problem("%d events were invented, altered or misrouted: %.100q", len(strays), strays[:min(len(strays), 3)])
	}
	for c := range counted.claims {
		if fitting[c]&happened == 0 {
			b.problem("a %s counted a loss as %q, which no fault explains", c.kind, c.reason)
		}
	}

	stopped, deleted := counted.byReason["stopped"], counted.byReason["deleted"]
	cover := func(what string, lost []int, need, count int) {
		if count < need {
			b.problem("%d %s, and only %d are counted: %s", need, what, count, sample(lost))
		}
	}
	atStop, inSegment := missing[blockedStop], missing[deletedSegment]
	either := slices.Concat(atStop, inSegment, missing[blockedStop|deletedSegment])
	cover("events were lost at a stop", atStop, len(atStop), stopped.events)
	cover("events were lost with a segment", inSegment, len(inSegment), deleted.events)
	if len(either) > len(atStop)+len(inSegment) {
		cover("events were lost at a stop or with a segment", either, len(either), stopped.events+deleted.events)
	}
	cover("bytes were lost with an input file", missing[deletedInput], inputBytes, stopped.bytes+deleted.bytes)

	most := map[string]amount{
		"stopped": {inMemory, l.taken[deletedInput].bytes + unsent},
		"deleted": l.taken[deletedInput].plus(l.taken[deletedSegment]).plus(l.taken[deletedOutput]),
	}
	for _, reason := range slices.Sorted(maps.Keys(counted.byReason)) {
		if count, limit := counted.byReason[reason], most[reason]; count.events > limit.events || count.bytes > limit.bytes {
			b.problem("%+v are counted as %q, and the faults can have taken only %+v", count, reason, limit)
		}
	}
	return b
}

// invented returns the strays, less the start of one line for each connection that was closed while it was under way.
func (l *ledger) invented() []string {
	strays := slices.Clone(l.strays)
	for _, numbers := range l.unconfirmed {
		for range l.routes {
			cut := slices.IndexFunc(strays, func(text string) bool {
				return slices.ContainsFunc(numbers, func(n int) bool {
					return strings.HasPrefix(string(body(n)), text) || strings.HasPrefix(syslogPrefix, text)
				})
			})
			if cut >= 0 {
				strays = slices.Delete(strays, cut, cut+1)
			}
		}
	}
	return strays
}

func TestBalanceNoticesEveryFault(t *testing.T) {
	size := len(body(1)) + 1
	for name, c := range map[string]struct {
		// Event 1 arrives this often, after it was exposed to the hazard.
		arrivals int
		exposed  hazard
		stray    string
		claim    claim
		count    amount
		want     string
	}{
		"delivered":             {arrivals: 1},
		"counted at a stop":     {exposed: blockedStop, claim: claim{"CHANNEL", "stopped"}, count: amount{events: 1}},
		"counted as input":      {exposed: deletedInput, claim: claim{"SOURCE", "deleted"}, count: amount{bytes: size}},
		"lost":                  {want: "no fault can have taken"},
		"repeated":              {arrivals: 2, want: "repeated more often"},
		"altered":               {arrivals: 1, stray: "1 x.", want: "invented"},
		"not counted":           {exposed: deletedSegment, want: "only 0 are counted"},
		"counted in part":       {exposed: deletedInput, claim: claim{"SOURCE", "deleted"}, count: amount{bytes: 1}, want: "only 1 are counted"},
		"counted twice":         {exposed: blockedStop, claim: claim{"CHANNEL", "stopped"}, count: amount{events: 2}, want: "can have taken only"},
		"counted and delivered": {arrivals: 1, exposed: blockedStop, claim: claim{"CHANNEL", "stopped"}, count: amount{events: 1}, want: "can have taken only"},
		"counted with no fault": {arrivals: 1, claim: claim{"SOURCE", "truncated"}, count: amount{bytes: 1}, want: "no fault explains"},
		"counted by another":    {exposed: deletedSegment, claim: claim{"SINK", "deleted"}, count: amount{events: 1}, want: "no fault explains"},
		"counted as another":    {exposed: deletedSegment, claim: claim{"CHANNEL", "stopped"}, count: amount{events: 1}, want: "only 0 are counted"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLedger(1)
			l.update(l.issue(avroSender, 2)[1:], func(e *entry) { e.accepted, e.copies[primary].exposed = true, c.exposed })
			l.take(c.exposed, amount{1, size})
			for range c.arrivals {
				l.deliver(primary, body(1), false, 0)
			}
			if c.stray != "" {
				l.deliver(primary, []byte(c.stray), false, 0)
			}
			var counted losses
			if c.claim != (claim{}) {
				counted = losses{map[string]amount{c.claim.reason: c.count}, map[claim]bool{c.claim: true}}
			}
			if got := strings.Join(l.balance(counted).problems, "; "); !strings.Contains(got, c.want) || c.want == "" && got != "" {
				t.Errorf("the problems are %q, want %q", got, c.want)
			}
		})
	}
}
