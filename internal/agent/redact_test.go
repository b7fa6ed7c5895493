package agent_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

func TestRedactFailsClosedWhenItsConditionFails(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("r1>c1 c1>k1", "sources.r1.interceptors = r", "sources.r1.interceptors.r.type = redact",
			"sources.r1.interceptors.r.detect = email", "sources.r1.interceptors.r.when = int(body[:1]) > 0")
		w.put("r1", flumetest.Event("1 a@b.org"), flumetest.Event("secret@b.org"), flumetest.Event("0 c@d.org"))
		expect.Equal(w, flumetest.Bodies(w.events("k1")), "1 [email]", "0 c@d.org")
		w.wantLost(1)
		w.wantMetric("r1", "RedactedValueCount", 1)
		w.wantMetric("r1", "EventFilteredCount", 0)
	})
}

func TestASourceThatRedactsWithholdsTheErrorsOfOtherModules(t *testing.T) {
	inWorld(t, func(w *world) {
		keys := chain("a", "a.onError = tag")
		w.behave("ia", failing("0000", false))
		w.apply("r1>c1 c1>k1", keys...)
		w.apply("r1>c1 c1>k1", append(keys, "sources.r1.interceptors = a r", "sources.r1.interceptors.r.type = redact", "sources.r1.interceptors.r.detect = ip")...)
		w.put("r1", numbered(0, 1)...)
		w.behave("ia", down)
		shown := fmt.Sprint(w.offer("r1", numbered(1, 2)...), flumetest.Texts(w.events("k1")))
		var logged []map[string]any
		for _, entry := range w.logs.All() {
			logged = append(logged, entry.ContextMap())
		}
		shown += fmt.Sprint(logged)
		if strings.Count(shown, "withheld") != 4 || strings.Contains(shown, "too large") || strings.Contains(shown, "connection refused") {
			w.Fatal(shown)
		}
	})
}

func TestARedactThatTakesOverANameGetsAllOfAHeldBatch(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("ia", failing("0001", false))
		w.apply("r1>c1 c1>k1", chain("a", "a.onError = retry")...)
		defer w.putUntil("r1", numbered(0, 3)...)()
		w.apply("r1>c1 c1>k1", "sources.r1.interceptors = a", "sources.r1.interceptors.a.type = redact", "sources.r1.interceptors.a.regex.n = 000")
		pass(time.Minute)
		expect.Equal(w, flumetest.Bodies(w.events("k1")), "[n]0a", "[n]1", "[n]2a")
	})
}
