package agent_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

// laborious is an interceptor that takes time for each event, and does what one letter of its body says.
type laborious struct {
	flume.Stateless
	letter int
}

// healed is an hour into fake time, when laborious stops failing on events.
var healed = time.Date(2000, 1, 1, 1, 0, 0, 0, time.UTC)

func (l laborious) Intercept(_ context.Context, batch *flume.Batch) error {
	var failed flume.EventErrors
	given := slices.Clone(batch.Events)
	batch.Events = batch.Events[:0]
	for _, e := range given {
		time.Sleep(time.Millisecond)
		letter := e.Body[l.letter]
		switch {
		case letter == 'p':
			panic("in a piece")
		case letter == 'u':
			return errors.New("unavailable")
		case letter == 'f' && time.Now().Before(healed):
			failed = append(failed, flume.EventError{Index: len(batch.Events), Err: fmt.Errorf("failed on %s", e.Body)})
			batch.Add(e.Headers, e.Body)
			continue
		case letter == 'd':
			continue
		case letter == 'a':
			batch.Add(e.Headers, batch.Copy(fmt.Appendf(nil, "%s+", e.Body)))
		}
		e.Body = batch.Copy(fmt.Appendf(nil, "%s/%d", e.Body, l.letter))
		batch.SetHeader(&e, strconv.Itoa(l.letter), batch.Text([]byte{letter}))
		batch.Events = append(batch.Events, e)
	}
	return failed.OrNil()
}

func laboriousType(info flume.Info) flume.Type {
	type options struct {
		Letter int `key:"letter"`
	}
	return flume.Define(info, func(o options, _ *flume.Env) (flume.Interceptor, error) {
		return laborious{letter: o.Letter}, nil
	})
}

var parallelType, serialType = laboriousType(flume.Info{Name: "parallel", Parallel: true}), laboriousType(flume.Info{Name: "serial"})

func withCores(t *testing.T, cores int) {
	before := runtime.GOMAXPROCS(cores)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

func repeated(body string, n int) []flume.Event {
	return slices.Repeat([]flume.Event{flumetest.Event(body)}, n)
}

// drawChain returns the keys of up to three interceptors, given the type of those that may be parallel.
func drawChain(r *rapid.T) func(fit string) []string {
	names := rapid.SampledFrom([]string{"a", "ab", "abc", "bc", "cab"}).Draw(r, "names")
	var keys, unfit []string
	for _, name := range names {
		key := func(format string, args ...any) string { return string(name) + "." + fmt.Sprintf(format, args...) }
		onError := rapid.SampledFrom([]string{"pass", "tag", "drop", "retry"}).Draw(r, "onError")
		conditions := []string{"", "body[3:4] != '0'", "int(body[3:4]) == 1"}
		if onError == "retry" {
			conditions = conditions[:2] // The last would fail for ever.
		}
		keys = append(keys, key("letter = %d", name-'a'), key("onError = %s", onError), key("when = %s", rapid.SampledFrom(conditions).Draw(r, "when")))
		if rapid.IntRange(0, 4).Draw(r, "fit") == 4 {
			unfit = append(unfit, key("type = serial"))
		}
	}
	return func(fit string) []string {
		all := slices.Clone(keys)
		for _, name := range names {
			all = append(all, string(name)+".type = "+fit)
		}
		return chain(names, append(all, unfit...)...)
	}
}

func TestParallelInterceptorsEqualSequentialOnes(t *testing.T) {
	withCores(t, 3)
	rapid.Check(t, func(r *rapid.T) {
		first, reloaded := drawChain(r), drawChain(r)
		reloads := rapid.Bool().Draw(r, "reloads")
		var events []flume.Event
		for n, kind := range rapid.SliceOfN(rapid.StringMatching("[edaf]{3}[01x]"), 4, 70).Draw(r, "events") {
			events = append(events, flumetest.Event(kind+strconv.Itoa(n)))
		}
		outcome := func(fit string) (got []string) {
			inWorld(t, func(w *world) {
				const roomy = "channels.c1.capacity = 1000"
				w.apply("r1>c1 c1>k1", append(first(fit), roomy)...)
				w.put("r1", repeated("eee1", 4)...) // It shows what an event costs.
				defer w.putUntil("r1", events...)()
				pass(time.Minute)
				if reloads {
					w.apply("r1>c1 c1>k1", append(reloaded(fit), roomy)...)
				}
				pass(2 * time.Hour)
				got = append(flumetest.Texts(w.events("k1")), fmt.Sprint("lost ", w.agent.Metrics().Value("EventLossCount")))
				for _, metric := range []string{"EventAcceptedCount", "EventFilteredCount", "InterceptorFailCount"} {
					got = append(got, fmt.Sprint(metric, " ", w.component("r1").Metrics.Value(metric)))
				}
			})
			return got
		}
		if got, want := outcome("parallel"), outcome("serial"); !slices.Equal(got, want) {
			r.Fatalf("got  %q\nwant %q", got, want)
		}
	})
}

func TestOnlyCostlyParallelInterceptorsShareABatch(t *testing.T) {
	withCores(t, 4)
	for _, c := range []struct {
		kind          string
		first, second time.Duration
	}{{"parallel", 96 * time.Millisecond, 24 * time.Millisecond}, {"serial", 96 * time.Millisecond, 96 * time.Millisecond}} {
		inWorld(t, func(w *world) {
			w.apply("r1>c1 c1>k1", chain("a", "a.type = "+c.kind)...)
			for _, want := range []time.Duration{c.first, c.second, c.second} {
				start := time.Now()
				w.put("r1", repeated("e", 96)...)
				expect.Equal(w, []time.Duration{time.Since(start)}, want)
			}
		})
	}
}

func TestAPanicInAPieceCostsOnlyItsBatch(t *testing.T) {
	withCores(t, 4)
	for body, want := range map[string]string{"p": "panic: in a piece", "u": "is declared parallel, but is unavailable"} {
		inWorld(t, func(w *world) {
			w.apply("r1>c1 c1>k1", chain("a", "a.type = parallel")...)
			w.put("r1", repeated("d", 8)...)
			_, err := w.output("r1").Put(w.Context(), flumetest.Batch(append(repeated("e", 7), flumetest.Event(body))...))
			if err == nil || !strings.Contains(err.Error(), want) {
				w.Fatal(err)
			}
			if stack := fmt.Sprint(w.wantLog("panicked").ContextMap()["stack"]); !strings.Contains(stack, "(*piece).pass") {
				w.Fatal(stack)
			}
			w.put("r1", repeated("e", 1)...)
			w.wantDelivered("k1", repeated("e/0", 1)...)
			w.wantLost(8)
		})
	}
}

func TestFailuresInPiecesAreLoggedOnceForTheBatch(t *testing.T) {
	withCores(t, 4)
	inWorld(t, func(w *world) {
		w.apply("r1>c1 c1>k1", chain("ab", "a.type = parallel", "a.onError = tag", "b.type = parallel", "b.letter = 1", "b.onError = drop")...)
		w.put("r1", repeated("de", 8)...)
		w.put("r1", slices.Concat(repeated("ee", 6), repeated("fe1", 20), repeated("ef2", 30), repeated("ff3", 40))...)
		var got []string
		for _, entry := range w.logs.FilterMessageSnippet("an interceptor failed on").All() {
			fields := entry.ContextMap()
			got = append(got, fmt.Sprintf("%v: %v passed, %v lost", fields["error"], fields["events"], fields["eventsLost"]))
		}
		expect.Equal(w, got, "failed on fe1: 60 passed, <nil> lost", "failed on ef2/0: <nil> passed, 70 lost")
		w.wantLost(70)
	})
}
