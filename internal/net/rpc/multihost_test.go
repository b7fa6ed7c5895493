package rpc

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/net/balance"
	"flume-agent/internal/net/rpc/once"
)

// fleet is hosts a, b and c. It notes who is called, and fails for those listed.
type fleet struct {
	t              *testing.T
	calls          string
	down, refusing string
}

type fleetHost struct {
	*fleet
	name string
}

func (f *fleet) hosts() []Client {
	return []Client{fleetHost{f, "a"}, fleetHost{f, "b"}, fleetHost{f, "c"}}
}

func (h fleetHost) Call(context.Context, Calls) error {
	h.calls += h.name
	switch {
	case strings.Contains(h.down, h.name):
		return errUnreachable
	case strings.Contains(h.refusing, h.name):
		return ErrRefused
	}
	return nil
}

func (fleetHost) Reset() {}

// expect sends once for each word, which lists the hosts that must be called, with a ! if all fail.
func (f *fleet) expect(client Client, words string) {
	f.t.Helper()
	for want := range strings.FieldsSeq(words) {
		f.calls = ""
		if client.Call(f.t.Context(), One(nil, once.Stamp{})) != nil {
			f.calls += "!"
		}
		if f.calls != want {
			f.t.Fatalf("called %s, want %s of %q", f.calls, want, words)
		}
	}
}

func TestFailoverStaysWithAHostThatWorks(t *testing.T) {
	f := &fleet{t: t}
	client := NewFailover(f.hosts(), 3, zap.NewNop())
	f.expect(client, "a a")
	f.down = "a"
	f.expect(client, "ab b")
	f.down = ""
	f.expect(client, "b")
	f.refusing = "abc"
	f.expect(client, "bca!")
	f.refusing = ""
	client.Reset()
	f.expect(client, "a")
}

func TestFailoverCountsOnlySendsAsAttempts(t *testing.T) {
	f := &fleet{t: t, down: "a", refusing: "b"}
	client := NewFailover(f.hosts(), 1, zap.NewNop())
	f.expect(client, "ab! c")
	f.down = "abc"
	f.expect(client, "cab!")
}

func TestBalancerWithoutBackoffKeepsTrying(t *testing.T) {
	f := &fleet{t: t}
	client := NewBalancer(f.hosts(), balance.RoundRobin, 0, zap.NewNop())
	f.expect(client, "a b c")
	f.down = "b"
	f.expect(client, "a bc a bc")
	f.refusing = "ac"
	f.expect(client, "abc!")
	if err := client.Call(t.Context(), One(nil, once.Stamp{})); !errors.Is(err, ErrRefused) || !errors.Is(err, errUnreachable) {
		t.Errorf("%v does not give every cause", err)
	}
}

func TestBalancerWithBackoffRestsAHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fleet{t: t, down: "b"}
		client := NewBalancer(f.hosts(), balance.RoundRobin, 3*time.Second, zap.NewNop())
		f.expect(client, "a bc a c")
		time.Sleep(2 * time.Second)
		f.expect(client, "a bc")
		f.down = ""
		time.Sleep(2 * time.Second)
		f.expect(client, "a c")
		time.Sleep(time.Second)
		f.expect(client, "a b c")
	})
}
