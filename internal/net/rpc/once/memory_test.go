package once

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
)

// gapped returns the nth call that one of two collectors gets from a sender that balances its load.
func gapped(n, lowMark uint64) Stamp { return stamp(1, lowMark, 4*n, 4*n+2) }

func TestGapsCostAPutFewBytesAndGoWithTheLowMark(t *testing.T) {
	const calls = 5000
	c := newCollector(t)
	for n := range uint64(calls) {
		c.send(gapped(n, 0))
	}
	for _, cursor := range c.out.Cursors.Stored() {
		if size := len(cursor.Key) + len(cursor.Value); size > 64 {
			t.Fatalf("a cursor has %d bytes", size)
		}
	}
	c.open(nil)
	if n := c.takes(stamp(1, 0, 0, 4*calls)); n != 2*calls {
		t.Fatalf("%d events went in, want those of the gaps", n)
	}
	c.send(gapped(calls+1, 4*(calls+1)))
	s := c.memory.touch(1)
	if stored := len(c.out.Cursors.Stored()); stored != 1 || cap(s.had)+cap(s.full) > 10 {
		t.Errorf("%d cursors are left, and room for %d spans and %d slots", stored, cap(s.had), cap(s.full))
	}
}

func TestInterleavedCallsNeedNoMoreCursorsThanCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCollector(t)
		for n := uint64(0); n < 200; n += 2 {
			first := c.start(stamp(1, 0, n, n+1))
			synctest.Wait()
			c.send(stamp(1, 0, n+1, n+2))
			mustBe(t, first.end(nil), nil)
		}
		if n := len(c.out.Cursors.Stored()); n != 2 {
			t.Errorf("%d cursors", n)
		}
	})
}

func TestTheSendersThatCalledLongestAgoAreForgotten(t *testing.T) {
	for name, limits := range map[string]limits{"by series": {100, 1000, 1000}, "by spans": {1000, 100, 1000}} {
		t.Run(name, func(t *testing.T) {
			c, steady := newCollector(t), stamp(0, 0, 0, 1)
			c.memory.limits = limits
			for series := range uint64(1000) {
				c.send(steady, stamp(series+1, 0, 0, 1))
			}
			if series, cursors := len(c.memory.series), len(c.out.Cursors.Stored()); series != 100 || cursors > 150 {
				t.Errorf("it keeps %d series and %d cursors", series, cursors)
			}
			c.open(nil)
			if len(c.out.Events()) != 1001 || c.takes(steady) != 0 || c.takes(stamp(1000, 0, 0, 1)) != 0 || c.takes(stamp(1, 0, 0, 1)) != 1 {
				t.Error("it has forgotten the wrong series")
			}
		})
	}
}

func TestASeriesWithTooManyGapsKeepsItsFirstAndLast(t *testing.T) {
	c := newCollector(t)
	c.memory.limits.spansOfSeries = 200
	for n := range uint64(2000) {
		c.send(gapped(n, 0))
	}
	if spans, cursors := len(c.memory.touch(1).had), len(c.out.Cursors.Stored()); spans > 200 || cursors > 50 {
		t.Errorf("it keeps %d spans and %d cursors", spans, cursors)
	}
	if c.takes(gapped(0, 0)) != 0 || c.takes(gapped(1990, 0)) != 0 || c.takes(gapped(1000, 0)) != 2 {
		t.Error("it has forgotten the wrong spans")
	}
}

// simulation drives a collector with random calls, outcomes, reloads and crashes.
type simulation struct {
	*collector
	dice *rand.Rand
	// acknowledged has the events of each series for which the sender has seen OK.
	acknowledged [3]spans
	calls        []simulatedCall
	undecided    []func(stored bool)
}

type simulatedCall struct {
	*slowCall
	stamp Stamp
}

func (s *simulation) call() {
	series := s.dice.Uint64N(uint64(len(s.acknowledged)))
	next := Stamp{series: series}
	if done := s.acknowledged[series]; len(done) > 0 && done[0].from == 0 {
		next.lowMark = done[0].to
	}
	for range 1 + s.dice.IntN(3) {
		from := next.lowMark + s.dice.Uint64N(200)*s.dice.Uint64N(2)
		next.spans = next.spans.add(spans{{from, from + 1 + s.dice.Uint64N(3)}})
	}
	// Events with numbers that end in 9 go to another collector.
	for n := next.lowMark/10*10 + 9; n < next.spans.end(); n += 10 {
		s.acknowledged[series] = s.acknowledged[series].add(spans{{n, n + 1}})
	}
	if next.spans = next.spans.without(s.acknowledged[series]); len(next.spans) > 0 {
		s.calls = append(s.calls, simulatedCall{s.start(next), next})
	}
}

// advance moves a call on if it can, and has the sender hear the answer or not.
func (s *simulation) advance(i int) {
	call, err := s.calls[i], flume.ErrFull
	switch roll := s.dice.IntN(8); {
	case len(call.result) > 0:
		err = <-call.result
	case call.batch == nil:
		return
	case roll == 0:
		s.undecided = append(s.undecided, undecide(call.slowCall))
	case roll == 1:
		_ = call.end(err)
	default:
		err = call.end(nil)
	}
	s.calls = slices.Delete(s.calls, i, i+1)
	if err == nil && s.dice.IntN(3) > 0 {
		s.acknowledged[call.stamp.series] = s.acknowledged[call.stamp.series].add(call.stamp.spans)
	}
}

// crash stores some of the offers under way, and answers none.
func (s *simulation) crash() {
	for _, call := range s.calls {
		if call.batch != nil && s.dice.IntN(2) == 0 {
			call.store()
		}
	}
	for _, decide := range s.undecided {
		decide(s.dice.IntN(2) == 0)
	}
	synctest.Wait()
	for len(s.calls) > 0 {
		s.calls = slices.DeleteFunc(s.calls, func(call simulatedCall) bool {
			if call.batch != nil {
				_ = call.end(errors.New("crashed"))
				synctest.Wait()
			}
			return call.batch != nil || len(call.result) > 0
		})
	}
	s.undecided = nil
	s.open(nil)
}

func (s *simulation) step() {
	switch roll := s.dice.IntN(200); {
	case roll == 0:
		s.crash()
	case roll == 1:
		s.open(s.Receiver)
	case roll < 20 && len(s.undecided) > 0:
		s.undecided[0](s.dice.IntN(2) == 0)
		s.undecided = s.undecided[1:]
	case roll < 80 || len(s.calls) == 0:
		s.call()
	default:
		s.advance(s.dice.IntN(len(s.calls)))
	}
	synctest.Wait()
}

func TestRandomCallsAreNeverLostAndRepeatOnlyPastTheLimits(t *testing.T) {
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) {
			s, cramped := &simulation{collector: newCollector(t), dice: rand.New(rand.NewPCG(seed, 0))}, seed%4 == 0
			for range 2000 {
				if cramped {
					s.memory.limits = limits{2, 40, 30}
				}
				s.step()
			}
			s.crash()
			copies := map[string]int{}
			for _, body := range flumetest.Bodies(s.out.Events()) {
				if copies[body]++; copies[body] > 1 && !cramped {
					t.Fatalf("seed %d: %s is repeated", seed, body)
				}
			}
			for series, done := range s.acknowledged {
				for _, x := range done {
					for n := x.from; n < x.to; n++ {
						if n%10 != 9 && copies[name(uint64(series), n)] == 0 {
							t.Fatalf("seed %d: %d:%d is lost", seed, series, n)
						}
					}
				}
			}
			if len(copies) < 100 {
				t.Fatalf("seed %d: only %d events got through", seed, len(copies))
			}
		})
	}
}
