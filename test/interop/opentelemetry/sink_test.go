//go:build interop

package opentelemetry

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"flume-agent/internal/net/tlsconf/tlstest"
	"flume-agent/internal/testing/expect"
	"flume-agent/test/rig"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
)

// shipper is an agent that tails a file into a sink, and writes its dead letters into files.
type shipper struct {
	*rig.Process
	t         *testing.T
	log, dead string
}

func ship(t *testing.T, source, sink string, lines ...string) shipper {
	home := t.TempDir()
	s := shipper{t: t, log: filepath.Join(home, "app.log"), dead: t.TempDir()}
	s.append(lines...)
	tail := "type = TAILDIR\nbatchSize = 1000\nfilegroups = g\nfilegroups.g = " + s.log + "\n" + source
	s.Process = rig.Start(t, home, "a1.sources = r1\na1.channels = c1 dead\na1.sinks = k1 k2\n"+
		rig.Keys("a1.sources.r1", tail+"\nchannels = c1")+rig.Keys("a1.channels.c1", memory)+rig.Keys("a1.channels.dead", memory)+
		rig.Keys("a1.sinks.k1", sink+"\nchannel = c1\ndeadLetterChannel = dead")+
		rig.Keys("a1.sinks.k2", rig.FileRoll(s.dead)+"channel = dead\nsink.serializer = header_and_text"))
	return s
}

func (s shipper) append(lines ...string) { rig.Append(s.t, s.log, strings.Join(lines, "\n")+"\n") }

// deadLetters stops the agent.
func (s shipper) deadLetters() []string {
	expect.Equal(s.t, []int{s.Stop()}, 0)
	return slices.Collect(strings.Lines(rig.Written(s.dead)))
}

func TestEventsBecomeTheCollectorsRecords(t *testing.T) {
	t.Parallel()
	c, began := newCollector(t), time.Now()
	c.start(settings{})
	ship(t, rig.Keys("headers.g", `timestamp = 1798192800123
		timestamp_nanos = 456
		severity_text = Warning
		severity_number = 14
		trace_id = AB000000000000000000000000000001
		span_id = short
		trace_flags = 1
		event_name = paid
		order = 7
		attribute.timestamp = noon
		resource.service.name = cart
		scope_name = checkout
		scope_version = 2.1
		scope.shard = 3`), c.sink(), "北京", "\x00\xff")
	records := c.await(2)
	r, scope := records[0], records[0].scope.Scope()
	expect.Equal(t, []string{
		fmt.Sprint(r.Body().Type(), " ", r.Body().AsRaw(), " ", records[1].Body().Type(), " ", records[1].Body().AsRaw()),
		fmt.Sprintln(uint64(r.Timestamp()), r.SeverityText(), r.SeverityNumber(), r.EventName(), r.TraceID(), r.SpanID().IsEmpty(), r.Flags().IsSampled()),
		fmt.Sprintln(r.Attributes().AsRaw(), r.resource.Resource().Attributes().AsRaw(), scope.Name(), scope.Version(), scope.Attributes().AsRaw()),
	},
		"Str 北京 Bytes [0 255]",
		"1798192800123000456 Warning Warn2 paid ab000000000000000000000000000001 true true\n",
		"map[order:7 span_id:short timestamp:noon] map[service.name:cart] checkout 2.1 map[shard:3]\n")
	if observed := r.ObservedTimestamp().AsTime(); observed.Before(began) || observed.After(time.Now()) {
		t.Errorf("the record was observed at %v", observed)
	}
}

func TestTheCollectorWithGzipMutualTLSAndAToken(t *testing.T) {
	t.Parallel()
	c, authority := newCollector(t), tlstest.NewAuthority(t)
	c.judge = func(ctx context.Context, _ []string) error {
		if !slices.Equal(client.FromContext(ctx).Metadata.Get("Authorization"), []string{"Bearer sesame"}) {
			return status.Error(codes.Unauthenticated, "who is there?")
		}
		return nil
	}
	server := authority.Issue("127.0.0.1")
	c.start(settings{"compression_algorithms": []string{"gzip"}, "tls": settings{
		"cert_pem": string(server.CertificatePEM()), "key_pem": string(server.KeyPEM()), "client_ca_file": tlstest.File(t, authority.CertificatePEM()),
	}})
	s := ship(t, "", strings.Replace(c.sink(), "http:", "https:", 1)+"compression = gzip\nheaders.Authorization = Bearer sesame\n"+
		authority.TruststoreKeys()+authority.Issue("shipper").KeystoreKeys(), numbered(0, 5000)...)
	expect.Equal(t, bodiesOf(c.await(5000)), numbered(0, 5000)...)
	if strings.Contains(s.Log(), "sesame") {
		t.Error("the log shows the token")
	}
}

func TestRefusalsThatPassAreRetried(t *testing.T) {
	t.Parallel()
	const pause = 2 * time.Second
	throttled, err := status.New(codes.ResourceExhausted, "slow down").WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(pause)})
	rig.Must(t, err)
	for code, refusal := range map[string]error{
		"401": status.Error(codes.Unauthenticated, "no"), "403": status.Error(codes.PermissionDenied, "no"),
		"404": status.Error(codes.Unimplemented, "no"), "429": throttled.Err(), "503": errors.New("the queue is full"),
	} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			var tries []time.Time
			c := newCollector(t)
			c.judge = func(context.Context, []string) error {
				if tries = append(tries, time.Now()); len(tries) == 1 {
					return refusal
				}
				return nil
			}
			c.start(settings{})
			s := ship(t, "", c.sink(), "a", "b")
			expect.Equal(t, bodiesOf(c.await(2)), "a", "b")
			s.AwaitLog("answered " + code)
			expect.Equal(t, s.deadLetters())
			if waited := tries[1].Sub(tries[0]); code == "429" && waited < pause {
				t.Errorf("the sink waited %v", waited)
			}
		})
	}
}

func TestRefusalsForGoodBecomeDeadLetters(t *testing.T) {
	t.Parallel()
	c, crashes := newCollector(t), 0
	c.judge = func(_ context.Context, bodies []string) error {
		switch {
		case slices.Contains(bodies, "bad"):
			return status.Error(codes.InvalidArgument, "against the schema")
		case slices.Contains(bodies, "crash"):
			crashes++
			return consumererror.NewPermanent(errors.New("out of order"))
		}
		return nil
	}
	c.start(settings{"max_request_body_size": 2000})
	large := strings.Repeat("x", 2000)
	s := ship(t, "", c.sink(), slices.Concat(numbered(0, 300), []string{"bad", large}, numbered(300, 600))...)
	expect.Equal(t, bodiesOf(c.await(600)), numbered(0, 600)...)
	s.append("crash")
	s.AwaitLog("answered 500")
	letters := s.deadLetters()
	expect.Equal(t, []int{len(letters), crashes}, 3, 1)
	for i, want := range [][2]string{{"400 Bad Request: against the schema", "bad"}, {"too large", large}, {"500 Internal Server Error: Permanent error: out of order", "crash"}} {
		if !strings.Contains(letters[i], want[0]) || !strings.HasSuffix(letters[i], "} "+want[1]+"\n") {
			t.Errorf("dead letter %d is %.300q", i, letters[i])
		}
	}
}

func TestTheSinkOutlastsARestartOfTheCollector(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	stop := c.start(settings{})
	s := ship(t, "", c.sink(), "a")
	c.await(1)
	stop()
	s.append("b")
	s.AwaitLog("connection refused")
	c.start(settings{})
	expect.Equal(t, bodiesOf(c.await(2)), "a", "b")
	expect.Equal(t, s.deadLetters())
}
