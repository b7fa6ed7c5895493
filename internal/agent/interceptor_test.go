package agent_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/agent"
	"flume-agent/internal/observe/status"
	"flume-agent/internal/testing/expect"
)

// chain gives r1 an interceptor for each letter, which adds that letter to the bodies.
func chain(letters string, keys ...string) []string {
	const prefix = "sources.r1.interceptors"
	all := []string{prefix + " = " + strings.Join(strings.Split(letters, ""), " ")}
	for name := range strings.SplitSeq(letters, "") {
		all = append(all, prefix+"."+name+".type = fake", prefix+"."+name+".version = "+name)
	}
	for _, key := range keys {
		all = append(all, prefix+"."+key)
	}
	return all
}

func TestInterceptorsAreOpenedAndClosedWithTheirPipeline(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("r1>c1 c1>k1", chain("a")...)
		w.wantHistory("+k1 +ia +r1")
		if w.tryApply("r1>c1 c1>k1", chain("bc", "c.broken = true")...) == nil {
			w.Fatal("it started")
		}
		w.wantHistory("-ia +ib -ib +ia")
		w.agent.Stop()
		w.wantHistory("-ia -k1 -r1")
	})
}

func TestABatchWaitsForAnInterceptorThatIsUnavailable(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("ib", down)
		w.apply("r1>c1 c1>k1", chain("abc")...)
		if w.offer("r1", numbered(0, 1)...) == nil {
			w.Fatal("a caller was not refused")
		}
		defer w.putUntil("r1", numbered(1, 2)...)()
		pass(time.Minute)
		expect.Equal(w, []status.State{w.component("r1").State()}, status.Failing)
		w.behave("ib", nil)
		pass(time.Minute)
		expect.Equal(w, flumetest.Bodies(w.events("k1")), "0001abc")
		expect.Equal(w, []status.State{w.component("r1").State()}, status.Flowing)
	})
}

func TestAReloadFreesABatchThatWaitsForAnInterceptor(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("ib", hung)
		w.apply("r1>c1 c1>k1", chain("ab")...)
		defer w.putUntil("r1", numbered(0, 1)...)()
		w.apply("r1>c1 c1>k1", chain("ac")...)
		pass(time.Minute)
		expect.Equal(w, flumetest.Bodies(w.events("k1")), "0000ac")
	})
}

func TestOnErrorDecidesWhatBecomesOfAFailedEvent(t *testing.T) {
	for onError, want := range map[string][]string{
		"pass":  {"{} 0000ab", "{} 0001b", "{} 0002ab"},
		"drop":  {"{} 0000ab", "{} 0002ab"},
		"tag":   {"{} 0000ab", "{flume.error=too large} 0001b", "{} 0002ab"},
		"retry": {"{} 0000ab", "{} 0001ab", "{} 0002ab"},
	} {
		inWorld(t, func(w *world) {
			w.behave("ia", failing("0001", false))
			w.apply("r1>c1 c1>k1", chain("ab", "a.onError = "+onError)...)
			defer w.putUntil("r1", numbered(0, 3)...)()
			pass(time.Minute)
			w.behave("ia", nil)
			pass(time.Minute)
			expect.Equal(w, flumetest.Texts(w.events("k1")), want...)
			w.wantMetric("r1", "InterceptorFailCount", 1)
			w.wantMetric("r1", "EventFilteredCount", 0)
			w.wantLost(3 - len(want))
		})
	}
}

func TestAnInterceptorThatCrashesIsReplaced(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("r1>c1 c1>k1", chain("a")...)
		w.wantHistory("+k1 +ia +r1")
		w.crash("ia")
		defer w.putUntil("r1", numbered(0, 1)...)()
		<-w.agent.Crashed()
		if err := w.agent.Restore(); err != nil {
			w.Fatal(err)
		}
		pass(time.Minute)
		w.wantHistory("-ia +ia")
		expect.Equal(w, flumetest.Bodies(w.events("k1")), "0000a")
	})
}

func TestAReloadDuringARetryEditsNoEventTwice(t *testing.T) {
	renamed := append(chain("x", "x.version = a", "x.onError = tag"), "sources.r1.interceptors = x")
	for _, edit := range []struct {
		keys, want []string
	}{
		{chain("a", "a.onError = drop"), []string{"0000a", "0002a"}},
		{chain("ba", "a.onError = pass"), []string{"0000ab", "0001b", "0002ab"}},
		{renamed, []string{"0000a", "0001", "0002a"}},
		{chain("b"), []string{"0000ab", "0001b", "0002ab"}},
	} {
		inWorld(t, func(w *world) {
			w.behave("ia", failing("0001", false))
			w.apply("r1>c1 c1>k1", chain("a", "a.onError = retry")...)
			defer w.putUntil("r1", numbered(0, 3)...)()
			w.apply("r1>c1 c1>k1", edit.keys...)
			pass(time.Minute)
			expect.Equal(w, flumetest.Bodies(w.events("k1")), edit.want...)
		})
	}
}

func TestAnInterceptorThatCannotOpenAgainPausesOnlyItsSource(t *testing.T) {
	inWorld(t, func(w *world) {
		const links = "r1>c1 r2>c1 c1>k1"
		w.apply(links, chain("a")...)
		w.unopenable = []string{"ia"}
		if err := w.tryApply(links, chain("a", "a.onError = tag")...); err == nil || errors.Is(err, agent.ErrCannotRestore) {
			w.Fatal(err)
		}
		expect.Equal(w, []status.State{w.component("r1").State()}, status.Failing)
		defer w.putUntil("r1", numbered(1, 2)...)()
		w.put("r2", numbered(0, 1)...)

		w.unopenable = nil
		<-w.agent.Crashed()
		expect.NoError(w, w.agent.Restore())
		pass(time.Second)
		expect.Equal(w, flumetest.Bodies(w.events("k1")), "0000", "0001a")
		expect.Equal(w, []status.State{w.component("r1").State()}, status.Flowing)
	})
}
