//go:build torture

package torture

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
)

// tally is the figures of one trial, or the sum of several.
type tally struct{ kills, cuts, events, lost, repeated, dropped, torn int }

func (s *tally) add(t tally) {
	*s = tally{s.kills + t.kills, s.cuts + t.cuts, s.events + t.events, s.lost + t.lost, s.repeated + t.repeated, s.dropped + t.dropped, s.torn + t.torn}
}

func (s *tally) print(table io.Writer, name string) {
	fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t\n", name, s.kills, s.cuts, s.events, s.lost, s.repeated, s.dropped, s.torn)
}

type verdict struct {
	tally
	problems []string
}

func (v *verdict) problem(format string, args ...any) {
	v.problems = append(v.problems, fmt.Sprintf(format, args...))
}

func (a *audit) verdict(r rules) (v verdict) {
	for n, acknowledged := range a.acknowledged {
		v.events += when(acknowledged, a.times(n))
	}
	for _, c := range a.copies {
		var all []delivery
		for _, d := range c.destinations {
			all = append(all, d.deliveries()...)
		}
		// The latest run comes first, so that a repeat is charged to the run that delivered it before.
		slices.SortStableFunc(all, func(x, y delivery) int { return cmp.Compare(y.run, x.run) })
		arrived := make([]int, len(a.acknowledged))
		for _, d := range all {
			a.judge(&v, r, d, arrived)
		}
		lost := map[int]bool{}
		for n, acknowledged := range a.acknowledged {
			if missing := a.times(n) - arrived[n]; acknowledged && missing > 0 {
				v.lost, lost[n] = v.lost+missing, true
			}
		}
		if len(lost) > 0 {
			v.problem("%d events are lost: %s", len(lost), sample(slices.Sorted(maps.Keys(lost))))
		}
	}
	return v
}

// judge adds a delivery to the counts in arrived.
func (a *audit) judge(v *verdict, r rules, d delivery, arrived []int) {
	var events int
	var repeated []int
	for _, p := range d.parts {
		for _, text := range p.bodies {
			n, intact := a.parse(text)
			if !intact {
				p.damage = fmt.Errorf("an invented or altered event: %.100q", text)
				break
			}
			events++
			if arrived[n]++; arrived[n] > a.times(n) {
				repeated = append(repeated, n)
			}
		}
		// A power cut may leave the write in progress torn. Were it any other, fewer events would be left than committed.
		if p.damage != nil && r.powerCuts {
			v.torn++
		} else if p.damage != nil {
			v.problem("%s has %v", p.name, p.damage)
		}
	}
	v.repeated += len(repeated)
	// A sink has one write at a time, which is what it has delivered and not committed.
	inProgress := events - d.committed
	if inProgress < 0 {
		v.problem("%s committed %d events in run %d, and only %d are left", d.sink, d.committed, d.run, events)
	}
	if allowed := when(r.powerCuts, max(inProgress, 0)); len(repeated) > allowed && !r.mayRepeat {
		slices.Sort(repeated)
		v.problem("%d events that %s delivered in run %d were repeated, and %d may be: %s", len(repeated), d.sink, d.run, allowed, sample(repeated))
	}
}

// recorded is a destination with given deliveries.
type recorded struct {
	destination
	runs []delivery
}

func (r recorded) deliveries() []delivery { return r.runs }

func TestAuditNoticesEveryFault(t *testing.T) {
	run := func(run, committed int, damage error, numbers ...int) delivery {
		p := part{damage: damage}
		for _, n := range numbers {
			p.bodies = append(p.bodies, body(n))
		}
		return delivery{"k1", run, committed, []part{p}}
	}
	kills, cuts, torn := rules{}, rules{powerCuts: true}, errors.New("a torn end")
	for name, c := range map[string]struct {
		rules rules
		// Events 0 and 1 were sent once, and event 2 twice.
		runs []delivery
		want string
	}{
		"each once":                     {kills, []delivery{run(1, 1, nil, 0, 1), run(2, 2, nil, 2, 2)}, ""},
		"lost":                          {kills, []delivery{run(1, 0, nil, 0, 2, 2)}, "1 events are lost: [1]"},
		"one of two identical lost":     {kills, []delivery{run(1, 0, nil, 0, 1, 2)}, "1 events are lost: [2]"},
		"repeated":                      {kills, []delivery{run(1, 1, nil, 0, 1), run(2, 3, nil, 1, 2, 2)}, "in run 1 were repeated"},
		"repeated where it may be":      {rules{mayRepeat: true}, []delivery{run(1, 0, nil, 0, 1, 1, 2, 2)}, ""},
		"invented":                      {kills, []delivery{run(1, 0, nil, 0, 1, 2, 2, 3)}, "invented"},
		"torn by a kill":                {kills, []delivery{run(1, 4, torn, 0, 1, 2, 2)}, "a torn end"},
		"committed, cut and redone":     {kills, []delivery{run(1, 2, nil, 0), run(2, 3, nil, 1, 2, 2)}, "only 1 are left"},
		"the write in progress":         {cuts, []delivery{run(1, 1, torn, 0, 1), run(2, 3, nil, 1, 2, 2)}, ""},
		"more than that write repeated": {cuts, []delivery{run(1, 1, nil, 0, 1), run(2, 4, nil, 0, 1, 2, 2)}, "and 1 may be"},
	} {
		a := newAudit()
		a.times, a.copies = func(n int) int { return max(n, 1) }, []*arrivals{{destinations: []destination{recorded{runs: c.runs}}}}
		a.acknowledge(a.issue(3), 3)
		if got := strings.Join(a.verdict(c.rules).problems, "; "); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: the problems are %q, want %q", name, got, c.want)
		}
	}
}
