package agent_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"pgregory.net/rapid"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/agent"
	"flume-agent/internal/config"
	"flume-agent/internal/testing/expect"
)

// obedient is an interceptor that does what the second letter of each body says.
type obedient struct {
	flume.Stateless
	// seen is the bodies that have made it fail or be unavailable, which each does once.
	seen map[string]bool
}

func (o obedient) first(e flume.Event, letter byte) bool {
	if e.Body[1] != letter || o.seen[string(e.Body)] {
		return false
	}
	o.seen[string(e.Body)] = true
	return true
}

func (o obedient) Intercept(_ context.Context, batch *flume.Batch) error {
	if slices.ContainsFunc(batch.Events, func(e flume.Event) bool { return o.first(e, 'u') }) {
		return errors.New("unavailable")
	}
	var failed flume.EventErrors
	given := slices.Clone(batch.Events)
	batch.Events = batch.Events[:0]
	for _, e := range given {
		switch edited := slices.Concat(e.Body, []byte("!")); {
		case o.first(e, 'f'):
			failed = append(failed, flume.EventError{Index: len(batch.Events), Err: errors.New("failed")})
			batch.Add(e.Headers, e.Body)
		case e.Body[1] == 'a':
			batch.Add(e.Headers, edited)
			batch.Add(e.Headers, edited)
		case e.Body[1] != 'd':
			batch.Add(e.Headers, edited)
		}
	}
	return failed.OrNil()
}

var obedientType = flume.Define(flume.Info{Name: "obedient"}, func(struct{}, *flume.Env) (flume.Interceptor, error) {
	return obedient{seen: map[string]bool{}}, nil
})

// expected is what obedient makes of a body whose first letter has the condition be true (1), false (0) or fail (x).
func expected(body, onError string) []string {
	switch fails := body[0] == 'x' || body[1] == 'f' && onError != "retry"; {
	case body[0] == '0', fails && onError == "pass":
		return []string{body}
	case fails && onError == "tag":
		return []string{body + " tagged"}
	case fails, body[1] == 'd':
		return nil
	case body[1] == 'a':
		return []string{body + "!", body + "!"}
	default:
		return []string{body + "!"}
	}
}

func TestWhenKeepsTheOrderWhateverTheInterceptorDoes(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		onError := rapid.SampledFrom([]string{"pass", "tag", "drop", "retry"}).Draw(r, "onError")
		pattern := "[011x][edafu]"
		if onError == "retry" {
			pattern = "[01][edafu]"
		}
		var events []flume.Event
		var want []string
		failures := 0
		for n, kind := range rapid.SliceOfN(rapid.StringMatching(pattern), 1, 26).Draw(r, "events") {
			body := kind + string(rune('A'+n))
			events, want = append(events, flumetest.Event(body)), append(want, expected(body, onError)...)
			if kind[0] == 'x' || kind == "1f" {
				failures++
			}
		}
		inWorld(t, func(w *world) {
			w.apply("r1>c1 c1>k1", chain("a", "a.type = obedient", "a.onError = "+onError, "a.when = int(body[:1]) == 1")...)
			defer w.putUntil("r1", events...)()
			pass(time.Hour)
			var got []string
			for _, e := range w.events("k1") {
				got = append(got, string(e.Body)+strings.Repeat(" tagged", len(e.Headers)))
			}
			expect.Equal(w, got, want...)
			w.wantMetric("r1", "InterceptorFailCount", failures)
		})
	})
}

func TestAReloadOfWhenFreesAnEventThatIsRetried(t *testing.T) {
	for _, when := range []string{"", "a.when = body != '0002'", "a.when = body == '0000' || body == '0001' && int('x') > 0"} {
		inWorld(t, func(w *world) {
			w.behave("ia", failing("0001", false))
			w.apply("r1>c1 c1>k1", chain("a", "a.onError = retry", when)...)
			defer w.putUntil("r1", numbered(0, 2)...)()
			w.apply("r1>c1 c1>k1", chain("a", "a.onError = retry", "a.when = body != '0001'")...)
			pass(time.Minute)
			expect.Equal(w, flumetest.Bodies(w.events("k1")), "0000a", "0001")
		})
	}
}

func TestAnInterceptorAddedBeforeAnUnavailableOneComesFirst(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("ib", down)
		w.apply("r1>c1 c1>k1", chain("b", "b.when = body startsWith '0001'")...)
		defer w.putUntil("r1", numbered(0, 2)...)()
		w.apply("r1>c1 c1>k1", chain("ab", "b.when = body startsWith '0001'")...)
		w.behave("ib", nil)
		pass(time.Minute)
		expect.Equal(w, flumetest.Bodies(w.events("k1")), "0000a", "0001ab")
	})
}

func TestWhenIsCheckedWithTheConfig(t *testing.T) {
	type ownKey struct {
		When string `key:"when"`
	}
	types := []flume.Type{
		flume.Define(flume.Info{Name: "plain"}, func(struct{}, *flume.Env) (flume.Interceptor, error) { return faulty{}, nil }),
		flume.Define(flume.Info{Name: "own"}, func(ownKey, *flume.Env) (flume.Interceptor, error) { return faulty{}, nil }),
		flume.Define(flume.Info{Name: "java"}, func(struct{}, *flume.Env) (flume.Interceptor, error) { return faulty{}, nil }),
	}
	for _, c := range []struct{ kind, when, want string }{
		{"plain", "daily", "unknown name daily"},
		{"plain", "body", "expected bool"},
		{"own", "daily", ""},
		{"com.acme.Own", "daily", ""},
		{"com.acme.Own", "header.a == 'b'", "unknown name header"},
	} {
		conf := topology("r1>c1", chain("a", "a.type = "+c.kind, "a.when = "+c.when)...)
		_, report := agent.New(agent.Options{Log: zap.NewNop(), Types: types}).Plan(t.Context(), []config.Document{{Name: "f", Text: []byte(conf)}})
		_, got, _ := strings.Cut(report.Err().Error(), "a.when: ")
		if !strings.HasPrefix(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%v: %v", c, report.Err())
		}
	}
}
