package httpbatch

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/net/httpclient"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// words ends each body with a space, and takes any status below 500 but 200 and 429 for a refusal.
type words struct{}

func (words) Append(dst []byte, events []flume.Event) []byte {
	for _, e := range events {
		dst = append(append(dst, e.Body...), ' ')
	}
	return dst
}

func (words) Judge(reply httpclient.Reply, _, _ int) Verdict {
	switch {
	case reply.Status == http.StatusOK:
		return Verdict{Fate: Delivered}
	case reply.Status == http.StatusTooManyRequests || reply.Status >= 500:
		return Verdict{Fate: Retry}
	default:
		return Verdict{Fate: Refused, Detail: "no"}
	}
}

// peer is a server whose status depends on the body. It asks for a pause with each 503.
type peer struct {
	target *httpclient.Target

	mu              sync.Mutex
	status          func(body string) int
	requests, taken []string
}

func newPeer(t *testing.T, status func(body string) int) *peer {
	p := &peer{status: status}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	settings := httpclient.Settings{RequestTimeout: time.Minute, Metrics: flumetest.NewRig(t, "").Metrics}
	p.target = &httpclient.Target{Client: httpclient.New(settings)}
	if err := p.target.URL.UnmarshalText([]byte(server.URL)); err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *peer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, string(body))
	status := p.status(string(body))
	switch status {
	case http.StatusOK:
		p.taken = append(p.taken, strings.Fields(string(body))...)
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "60")
	}
	w.WriteHeader(status)
}

func (p *peer) poster(events, bytes int) *Poster {
	return New(p.target, Limits{events, bytes}, words{})
}

func eventsOf(text string) (events []flume.Event) {
	for word := range strings.FieldsSeq(text) {
		events = append(events, flumetest.Event(word))
	}
	return events
}

func fates(failed flume.EventErrors) (texts []string) {
	for _, v := range failed {
		texts = append(texts, fmt.Sprint(v.Index, map[bool]string{true: " rejected", false: " again"}[v.Rejected]))
	}
	return texts
}

func refusing(status int, word string) func(string) int {
	return func(body string) int {
		if strings.Contains(body, word) {
			return status
		}
		return http.StatusOK
	}
}

func TestRequestsKeepToBothLimits(t *testing.T) {
	p := newPeer(t, refusing(400, "bad"))
	expect.Equal(t, fates(p.poster(3, 8).Post(t.Context(), eventsOf("a b c dddd eee oversized fff ggg"))))
	expect.Equal(t, p.requests, "a b c ", "dddd ", "eee ", "oversized ", "fff ggg ")
}

func TestARefusedRequestIsHalved(t *testing.T) {
	p := newPeer(t, refusing(400, "bad"))
	failed := p.poster(8, 100).Post(t.Context(), eventsOf("a b bad c d e f g"))
	expect.Equal(t, fates(failed), "2 rejected")
	expect.Equal(t, []string{failed[0].Err.Error()}, p.target.URL.String()+" answered 400 Bad Request: no")
	expect.Equal(t, p.requests, "a b bad c d e f g ", "a b bad c ", "a b ", "bad c ", "bad ", "c d e f g ")
}

func TestWhatAnOperatorCanMendRejectsNothing(t *testing.T) {
	for _, status := range []int{301, 307, 401, 403, 404, 407, 500} {
		p := newPeer(t, refusing(status, "c"))
		expect.Equal(t, fates(p.poster(2, 100).Post(t.Context(), eventsOf("a b c d e"))), "2 again", "3 again", "4 again")
		expect.Equal(t, p.requests, "a b ", "c d ")
	}
}

func TestTheEffortIsBounded(t *testing.T) {
	many := strings.Repeat("x ", 500)
	tooLarge := func(body string) int { return map[bool]int{true: 413, false: 200}[len(body) > 300] }
	for name, c := range map[string]struct {
		status         func(string) int
		text           string
		rejected, most int
	}{
		"one at fault": {refusing(400, "bad"), many + "bad " + many, 1, 22},
		"all at fault": {refusing(400, "x"), many + many, 1000, 1020},
		"too large":    {tooLarge, many + many, 0, 11},
	} {
		p := newPeer(t, c.status)
		failed := p.poster(1000, 1<<20).Post(t.Context(), eventsOf(c.text))
		if len(failed) != c.rejected || len(p.requests) > c.most {
			t.Errorf("%s: %d failed, in %d requests", name, len(failed), len(p.requests))
		}
	}
}

func TestRetryAfterFailsWritesAtOnceUntilItIsOver(t *testing.T) {
	p := newPeer(t, refusing(503, "a"))
	poster := p.poster(10, 100)
	expect.Equal(t, fates(poster.Post(t.Context(), eventsOf("a"))), "0 again")
	expect.Error(t, poster.Write(t.Context(), eventsOf("b")), "a pause of 1m0s")
	poster.resume = poster.resume.Add(-time.Minute)
	expect.Equal(t, fates(poster.Post(t.Context(), eventsOf("c"))))
	expect.Equal(t, p.requests, "a ", "c ")
}

// The server has a size limit and a rate limit, and the loop does what a runner does.
func TestEveryGoodEventArrivesOnceAndInOrder(t *testing.T) {
	p := newPeer(t, nil)
	rapid.Check(t, func(t *rapid.T) {
		all := rapid.SliceOfN(rapid.StringMatching(`bad|[x-z]{1,12}`), 0, 30).Draw(t, "bodies")
		largest, every := rapid.IntRange(5, 100).Draw(t, "largest"), rapid.IntRange(2, 9).Draw(t, "every")
		limits := Limits{rapid.IntRange(1, 40).Draw(t, "events"), rapid.IntRange(1, 200).Draw(t, "bytes")}
		p.requests, p.taken, p.status = nil, nil, func(body string) int {
			switch {
			case len(p.requests)%every == 0:
				return http.StatusTooManyRequests
			case len(body) > largest:
				return http.StatusRequestEntityTooLarge
			default:
				return refusing(400, "bad")(body)
			}
		}
		poster, rejected := New(p.target, limits, words{}), 0
		for events := eventsOf(strings.Join(all, " ")); len(events) > 0; {
			var again []flume.Event
			for _, v := range poster.Post(t.Context(), events) {
				if v.Rejected {
					rejected++
				} else {
					again = append(again, events[v.Index])
				}
			}
			events = again
		}
		good := slices.DeleteFunc(slices.Clone(all), func(body string) bool { return body == "bad" || len(body) >= largest })
		if !slices.Equal(p.taken, good) || rejected != len(all)-len(good) {
			t.Fatalf("delivered %q and rejected %d", p.taken, rejected)
		}
	})
}

func TestPlainHTTPToATLSPortRejectsNothing(t *testing.T) {
	p := newPeer(t, refusing(400, "bad"))
	secure := httptest.NewTLSServer(p)
	defer secure.Close()
	expect.NoError(t, p.target.URL.UnmarshalText([]byte("http://"+secure.Listener.Addr().String())))
	failed := p.poster(8, 100).Post(t.Context(), eventsOf("a b"))
	expect.Equal(t, fates(failed), "0 again", "1 again")
}
