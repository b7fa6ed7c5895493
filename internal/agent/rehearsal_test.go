package agent_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/internal/agent"
	"flume-agent/internal/config"
)

// rehearse returns a pipeline of a faulty interceptor, the fakes i1 and i2, and the fake selector.
func (w *world) rehearse(keys ...string) *agent.Rehearsal {
	w.Helper()
	conf := topology("r1>c1 r1>c2 c1>k1", append([]string{
		"sources.r1.interceptors = p a b", "sources.r1.interceptors.p.type = faulty", "sources.r1.selector.type = fake",
		"sources.r1.interceptors.a.type = fake", "sources.r1.interceptors.a.version = 1",
		"sources.r1.interceptors.b.type = fake", "sources.r1.interceptors.b.version = 2",
	}, keys...)...)
	r, report := w.agent.PlanRehearsal(w.Context(), []config.Document{{Name: "flume.conf", Text: []byte(conf)}}, "")
	if r == nil {
		w.Fatal(report.Err())
	}
	return r
}

func TestARehearsalTellsAnEventsFate(t *testing.T) {
	fails := func(context.Context, []flume.Event) error { return flume.EventErrors{{Err: errors.New("bad")}} }
	const first = "sources.r1.interceptors.a."
	for _, c := range []struct {
		body, keys, name string
		verdict          func(context.Context, []flume.Event) error
		want             string
	}{
		{"x", "", "", nil, "x12 {} [c1 c2]"},
		{"x", first + `when = body == "y"`, "", nil, "x2 {} [c1 c2]"},
		{"x", first + "onError = tag", "i1", fails, "x2 {flume.error=bad} [c1 c2]"},
		{"x", first + "onError = drop", "i1", fails, "dropped by a: bad"},
		{"x", first + "onError = drop\n" + first + "when = int(body) > 0", "", nil, "dropped by a: "},
		{"x", first + "onError = retry", "i1", fails, "interceptor a failed, and with onError = retry"},
		{"x", first + "onError = drop", "i1", down, "interceptor a cannot go on"},
		{"x", "", "selector", down, "the selector cannot go on"},
		{"poison", "", "", nil, "in an interceptor"},
	} {
		inWorld(t, func(w *world) {
			r := w.rehearse(strings.FieldsFunc(c.keys, func(r rune) bool { return r == '\n' })...)
			defer r.Close()
			if err := r.Open(); err != nil {
				w.Fatal(err)
			}
			w.behave(c.name, c.verdict)
			batch := flume.NewBatch(0)
			defer batch.Release()
			fates, err := r.Pass(w.Context(), batch, flume.Event{Body: []byte(c.body)})
			got := fmt.Sprint(err)
			if len(fates) == 1 && fates[0].Failure != nil {
				got = fmt.Sprintf("dropped by %s: %v", fates[0].DroppedBy, fates[0].Failure)
			} else if len(fates) == 1 {
				got = fmt.Sprintf("%s %s %s", fates[0].Body, fates[0].Headers.AppendText(nil), fates[0].Required)
			}
			if !strings.Contains(got, c.want) {
				w.Errorf("%q gives %q, want %q", c.keys, got, c.want)
			}
		})
	}
}

func TestARehearsalOpensOnlyThePipelineAndClosesIt(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.rehearse("sources.r1.panics = true", "sinks.k1.panics = true")
		if err := r.Open(); err != nil {
			w.Fatal(err)
		}
		r.Close()
		w.wantHistory("+selector +i1 +i2 -i1 -i2 -selector")

		r = w.rehearse("sources.r1.interceptors.b.broken = true")
		if r.Open() == nil {
			w.Error("a broken interceptor opened")
		}
		r.Close()
		w.wantHistory("+selector +i1 -i1 -selector")
	})
}
