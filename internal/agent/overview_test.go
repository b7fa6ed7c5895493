package agent_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/observe/monitor"
	"flume-agent/internal/observe/overview"
	"flume-agent/internal/observe/status"
	"flume-agent/internal/testing/expect"
)

// watched is a world whose agent is monitored.
type watched struct {
	*world
	*monitor.Monitor
	began         time.Time
	stopRecording func()
}

func watch(t *testing.T, test func(w watched)) {
	t.Helper()
	inWorld(t, func(w *world) {
		m := monitor.New(w.agent.Status, w.agent.Metrics(), "1", "/etc/my flume.conf")
		m.SetPhase(overview.Running)
		stop := m.Record(nil)
		defer stop()
		pass(status.Interval / 2) // So that no sample is taken at the same instant as a put.
		test(watched{w, m, time.Now(), stop})
	})
}

// send puts a batch at each interval for as long as the result is not called. The puts wait for room.
func (w watched) send(source string, interval time.Duration, events ...flume.Event) (stop func()) {
	ctx, cancel := context.WithCancel(w.Context())
	go func() {
		for ticks := time.Tick(interval); ctx.Err() == nil; <-ticks {
			_, _ = w.output(source).Put(ctx, flumetest.Batch(events...)) // It fails only at the stop.
		}
	}()
	return func() {
		cancel()
		pass(interval)
	}
}

// wantProblems takes each as "level: summary".
func (w watched) wantProblems(want ...string) []overview.Problem {
	w.Helper()
	var got []string
	problems := w.Report().Problems
	for _, p := range problems {
		got = append(got, fmt.Sprintf("%s: %s", p.Level, p.Summary))
	}
	expect.Equal(w, got, want...)
	return problems
}

func (w watched) view(name string) overview.Component {
	all := w.Report().Components
	return all[slices.IndexFunc(all, func(c overview.Component) bool { return c.Name == name })]
}

// wantState allows for the second between two samples.
func (w watched) wantState(name string, state status.State, after time.Duration) {
	w.Helper()
	if c := w.view(name); c.State != state || (c.Since.Sub(w.began)-after).Abs() > status.Interval {
		w.Errorf("%s is %s from %v on, want %s from %v on", name, c.State, c.Since.Sub(w.began), state, after)
	}
}

func taking(perWrite time.Duration) func(context.Context, []flume.Event) error {
	return func(context.Context, []flume.Event) error {
		time.Sleep(perWrite)
		return nil
	}
}

func TestAnOutageIsOneProblemWithItsStartAndItsEffects(t *testing.T) {
	watch(t, func(w watched) {
		w.apply("r1>c1 r1>c2 c1>k1 c2>k2", "channels.c1.capacity = 1000", "sources.r1.type = replayable")
		stop := w.send("r1", time.Second, numbered(0, 10)...)
		defer stop()
		pass(time.Minute + time.Second/2)
		w.wantProblems()
		w.behave("k1", down)
		pass(10 * time.Second)
		expect.Equal(w, []string{w.view("c1").Backlog.Trend}, "grows by 10 events/s, full in 90 s")
		pass(30 * time.Second)
		p := w.wantProblems("critical: Sink k1 cannot deliver.")[0]
		expect.Equal(w, []string{p.Cause, p.Since.Sub(w.began).String()}, "connection refused", "1m1s")
		expect.Equal(w, p.Effects, "Channel c1 holds 400 events, the oldest from 39 s ago. It grows by 10 events/s, and reaches its capacity of 1,000 in 60 s.")

		pass(10 * time.Minute)
		expect.Equal(w, w.wantProblems("critical: Sink k1 cannot deliver.")[0].Effects,
			"Channel c1 holds 1,000 events, the oldest from 10 min ago. It is full, at 1,000 of 1,000 (capacity).",
			"Source r1 is held up by a full channel.", "Channel c2 gets nothing from it meanwhile.")
		w.wantState("k1", status.Failing, 61*time.Second)
		w.wantState("r1", status.Waiting, 161*time.Second)
		w.wantState("k2", status.Idle, 160*time.Second)

		w.behave("k1", nil)
		pass(10 * time.Second)
		w.wantProblems()
		if fault := w.view("k1").Fault; !fault.Past || fault.Message != "connection refused" {
			w.Errorf("the fault is %+v", fault)
		}
	})
}

func TestAChannelThatIsFullByBytesNamesThatLimit(t *testing.T) {
	watch(t, func(w watched) {
		w.behave("k1", taking(time.Second))
		w.apply("r1>c1 c1>k1", "channels.c1.byteCapacity = 125000", "sinks.k1.batch = 1", "sources.r1.type = replayable")
		defer w.send("r1", time.Second/10, flumetest.Event(strings.Repeat("x", 30_000)))()
		pass(time.Minute)
		w.wantProblems("warning: Channel c1 is full: its sinks are slower than its sources.")
		b := w.view("c1").Backlog
		expect.Equal(w, []string{b.Limit, b.FillText, b.Trend}, "byteCapacity", "92 kB of 100 kB (byteCapacity)", "full")
		w.behave("k1", nil)
	})
}

func TestASlowSinkHasATrendUntilFullAndUntilDrained(t *testing.T) {
	watch(t, func(w watched) {
		w.behave("k1", taking(time.Second))
		w.apply("r1>c1 c1>k1", "channels.c1.capacity = 10000")
		stop := w.send("r1", time.Second, numbered(0, 30)...)
		defer stop()
		pass(time.Minute + time.Second/2)
		p := w.wantProblems("warning: Channel c1 is filling up: its sinks are slower than its sources.")[0]
		expect.Equal(w, []string{p.Cause, w.view("c1").Backlog.Trend}, "30 events/s come in, and 10 events/s go out", "grows by 20 events/s, full in 7 min")
		stop()
		pass(10 * time.Second)
		w.wantProblems("note: Channel c1 is catching up.")
		if trend := w.view("c1").Backlog.Trend; !strings.HasPrefix(trend, "shrinks by 10 events/s, drained in 1") {
			w.Errorf("the trend is %q", trend)
		}
		w.behave("k1", nil)
	})
}

func TestARateLimitIsNamedAsTheCauseOfABacklog(t *testing.T) {
	watch(t, func(w watched) {
		w.apply("r1>c1 c1>k1", "channels.c1.capacity = 10000", "sinks.k1.maxEventsPerSecond = 5")
		defer w.send("r1", time.Second, numbered(0, 30)...)()
		pass(time.Minute)
		p := w.wantProblems("warning: Channel c1 is filling up: its sinks are slower than its sources.")[0]
		if !strings.HasPrefix(p.Advice, "Sink k1 is held to its maxEventsPerSecond") {
			w.Errorf("the advice is %q", p.Advice)
		}
	})
}

func TestAFailoverGroupThatHasRecoveredIsOnStandby(t *testing.T) {
	watch(t, func(w watched) {
		w.apply("r1>c1 c1>k1 c1>k2", failover...)
		defer w.send("r1", time.Second, numbered(0, 1)...)()
		w.behave("k1", down)
		pass(10 * time.Second)
		expect.Equal(w, w.wantProblems("warning: Sink k1 cannot deliver.")[0].Effects, "Sink k2 takes its place.")
		w.behave("k2", down)
		pass(10 * time.Second)
		w.wantProblems("critical: Sink k1 cannot deliver.", "critical: Sink k2 cannot deliver.")
		w.behave("k1", nil)
		pass(time.Minute)
		w.wantProblems()
		if k2 := w.view("k2"); k2.State != status.Standby || !k2.Fault.Past {
			w.Errorf("k2 is %s, with the fault %+v", k2.State, k2.Fault)
		}
	})
}

func TestAWriteThatHangsBecomesCritical(t *testing.T) {
	watch(t, func(w watched) {
		w.behave("k1", hung)
		w.apply("r1>c1 c1>k1")
		w.put("r1", numbered(0, 1)...)
		pass(10 * time.Second)
		w.wantProblems("warning: Sink k1 is waiting for its destination.")
		pass(time.Minute)
		w.wantProblems("critical: Sink k1 is waiting for its destination.")
		w.wantState("k1", status.Waiting, 0)
	})
}

func TestALossOutlivesItsSourceAndFadesToANote(t *testing.T) {
	watch(t, func(w watched) {
		w.apply("r1>c1 c1>k1", "sources.r1.selector.type = multiplexing", "sources.r1.selector.mapping.x = c1")
		w.put("r1", numbered(0, 3)...)
		pass(time.Minute)
		w.put("r1", numbered(0, 2)...)
		p := w.wantProblems("critical: Source r1 has lost 5 events.")[0]
		if !strings.HasPrefix(p.Cause, "unrouted: ") || !p.Since.Equal(w.began) || !p.Last.Equal(time.Now()) {
			w.Errorf("the problem is %+v", p)
		}
		w.apply("c1>k1")
		w.stopRecording() // A day of samples would take long.
		pass(time.Hour)
		w.wantProblems("warning: Source r1 has lost 5 events.")
		pass(24 * time.Hour)
		w.wantProblems("note: Source r1 has lost 5 events.")
		expect.Equal(w, []float64{w.agent.Metrics().Value("EventsLost")}, 5)
	})
}

func TestASenderThatPausesHasARate(t *testing.T) {
	watch(t, func(w watched) {
		w.apply("r1>c1 c1>k1")
		pass(time.Minute)
		w.wantProblems("note: Source r1 has read nothing since it started.")
		stop := w.send("r1", 10*time.Second, numbered(0, 50)...)
		pass(10*time.Minute + 5*time.Second)
		w.wantState("r1", status.Flowing, time.Minute)
		in, out := w.view("r1").In, w.view("k1").Out
		if in.EventRate < 4.5 || in.EventRate > 5.5 || len(in.History) != 60 || in.Bytes != 4*in.Events || out.Bytes != in.Bytes {
			w.Errorf("in is %+v, and out is %+v", in, out)
		}
		stop()
		pass(time.Minute)
		w.wantState("r1", status.Idle, 11*time.Minute)
	})
}

func TestCallersThatAreRefusedAgainAndAgainWaitSinceTheFirst(t *testing.T) {
	watch(t, func(w watched) {
		w.behave("k1", down)
		w.apply("r1>c1 c1>k1")
		w.put("r1", numbered(0, 100)...)
		pass(10 * time.Second)
		for range 10 {
			if err := w.offer("r1", numbered(0, 1)...); !errors.Is(err, flume.ErrFull) {
				w.Fatal(err)
			}
			pass(2 * time.Second)
		}
		w.wantState("r1", status.Waiting, 10*time.Second)
		w.wantState("c1", status.Waiting, 10*time.Second)
	})
}

func TestDeadLettersComeWithTheirCauseAndTheirCommand(t *testing.T) {
	watch(t, func(w watched) {
		w.behave("k1", failing("0001", true))
		w.apply("r1>c1 c1>k1", "channels = c1 c2", "channels.c2.type = memory", "sinks.k1.deadLetterChannel = c2")
		w.put("r1", numbered(0, 3)...)
		p := w.Report().Problems[0]
		expect.Equal(w, []string{p.Summary, p.Cause, p.Command}, "Channel c2 holds 1 dead letter.", "k1: too large", "flume-agent channel replay c2 --to c1 -n a1 -f '/etc/my flume.conf'")
	})
}

func TestRefusalsShowThoughNothingIsQueued(t *testing.T) {
	watch(t, func(w watched) {
		w.behave("k1", failing("0001", true))
		w.apply("r1>c1 r2>c1 c1>k1 c2>k2", "sinks.k1.deadLetterChannel = c2")
		for range 10 {
			pass(10 * time.Second)
			w.put("r1", numbered(1, 2)...)
			w.component("r2").Metrics.Counter("EventReadFail", "").Add(1)
		}
		for _, p := range w.wantProblems("warning: Sink k1 has all its events rejected by its destination.", "warning: Source r2 cannot take any of its input.") {
			expect.Equal(w, []time.Duration{p.Since.Sub(w.began).Truncate(time.Second)}, 10*time.Second)
		}
		w.put("r2", numbered(2, 3)...)
		w.wantProblems("warning: Sink k1 has some events rejected by its destination.", "note: Source r2 cannot take some of its input.")
		pass(time.Minute)
		w.wantProblems()
	})
}

func TestAReloadShowsItsDrainAndThenItsWarnings(t *testing.T) {
	watch(t, func(w watched) {
		w.behave("k1", taking(time.Second))
		w.apply("r1>c1 c1>k1", "sinks.k1.batch = 1")
		w.put("r1", numbered(0, 100)...)
		applied := make(chan error)
		w.Reloading()
		go func() {
			plan, _ := w.plan(topology("c2>k2", "sinks.k2.bacth = 1", "channels.c2.capacity = 7", "sinks.k2.version = 2"))
			applied <- w.agent.Apply(plan)
		}()
		pass(3500 * time.Millisecond)
		expect.Equal(w, w.wantProblems("warning: A reload is under way.")[0].Effects,
			"Channel c1 still holds 97 events. What is left at the end is lost, unless another channel takes its place.")
		expect.Equal(w, []status.State{w.view("r1").State, w.view("c1").State, w.view("k1").State}, status.Stopped, status.Draining, status.Draining)
		w.behave("k1", nil)
		w.Reloaded(<-applied)
		if details := w.wantProblems("note: The configuration that runs has 1 warning.")[0].Details; !strings.Contains(details[0], "bacth") {
			w.Errorf("the warnings are %q", details)
		}
	})
}

func TestAgeGoesWithEventsThatAReloadHandsOver(t *testing.T) {
	watch(t, func(w watched) {
		w.behave("k1", down)
		w.apply("r1>c1 c1>k1")
		w.put("r1", numbered(0, 5)...)
		pass(time.Minute)
		w.apply("r1>c2 c2>k1")
		w.wantMetric("c2", "OldestEventAge", int(time.Since(w.began).Milliseconds()))
		w.behave("k1", nil)
	})
}

func TestAFlowAtFullSpeedIsNoAlarm(t *testing.T) {
	watch(t, func(w watched) {
		w.behave("k1", taking(5*time.Millisecond))
		w.apply("r1>c1 c1>k1", "sources.r1.type = replayable")
		stop := w.send("r1", time.Second, numbered(0, 300)...)
		pass(10 * time.Second)
		w.wantProblems()
		stop()
		defer w.send("r1", time.Millisecond, numbered(0, 50)...)()
		pass(20 * time.Second)
		w.wantProblems("note: Channel c1 passes events on at once, and its sources have more than its sinks can take.")
		w.behave("k1", nil)
	})
}

func TestTheStartOfFullSpeedIsNoAlarm(t *testing.T) {
	watch(t, func(w watched) {
		w.behave("k1", taking(5*time.Millisecond))
		w.apply("r1>c1 c1>k1", "sources.r1.type = replayable")
		pass(time.Minute)
		defer w.send("r1", time.Millisecond, numbered(0, 50)...)()
		for range 15 {
			pass(time.Second)
			if report := w.Report(); report.Level != overview.OK && report.Level != overview.Note {
				w.Errorf("the verdict is %q", report.Verdict)
			}
		}
		w.behave("k1", nil)
	})
}

func TestABacklogInFrontOfASmallChannelIsAWarning(t *testing.T) {
	for metric, lag := range map[string]float64{"LagBytes": 1e9, "KafkaPartitionLag": 1e7} {
		watch(t, func(w watched) {
			w.behave("k1", taking(5*time.Millisecond))
			w.apply("r1>c1 c1>k1", "sources.r1.type = replayable")
			w.component("r1").Metrics.GaugeFunc(metric, "", func() float64 { return lag })
			defer w.send("r1", time.Millisecond, numbered(0, 50)...)()
			pass(20 * time.Second)
			p := w.wantProblems("warning: Channel c1 passes events on at once, and its sources have more than its sinks can take.")[0]
			expect.Equal(w, p.Effects, map[string]string{
				"LagBytes":          "Source r1 is 1.0 GB behind, which takes about 34 h at this rate.",
				"KafkaPartitionLag": "Source r1 is 10,000,000 events behind, which takes about 83 min at this rate.",
			}[metric])
			w.behave("k1", nil)
		})
	}
}

func TestAReportReadsTheLagOnceAndTheSamplerNever(t *testing.T) {
	watch(t, func(w watched) {
		w.apply("r1>c1 c1>k1")
		reads := 0
		w.component("r1").Metrics.Observe(flume.Metric{Name: "MatchedFileCount", Read: func() []flume.Point {
			return []flume.Point{{Labels: []string{"g"}, Value: 1}}
		}})
		w.component("r1").Metrics.Observe(flume.Metric{Name: "LagBytes", Read: func() []flume.Point {
			reads++
			return nil
		}})
		pass(time.Minute)
		w.Report()
		expect.Equal(w, []int{reads}, 1)
	})
}

func TestALossIsNotTakenForDraining(t *testing.T) {
	watch(t, func(w watched) {
		w.behave("k1", down)
		w.apply("r1>c1 c1>k1")
		w.put("r1", numbered(0, 50)...)
		pass(time.Minute)
		w.component("c1").Metrics.GaugeFunc("ChannelSize", "", func() float64 { return 20 })
		pass(10 * time.Second)
		expect.Equal(w, []string{w.view("c1").Backlog.Trend}, "neither grows nor shrinks")
		w.behave("k1", nil)
	})
}

func TestOneBurstIsNoTrend(t *testing.T) {
	watch(t, func(w watched) {
		w.behave("k1", down)
		w.apply("r1>c1 c1>k1")
		w.put("r1", numbered(0, 50)...)
		pass(10 * time.Second)
		expect.Equal(w, []string{w.view("c1").Backlog.Trend}, "neither grows nor shrinks")
		w.behave("k1", nil)
	})
}

func TestARateLimitIsNamedWhileABacklogGoesOut(t *testing.T) {
	watch(t, func(w watched) {
		w.apply("r1>c1 c1>k1", "sinks.k1.maxEventsPerSecond = 2")
		w.put("r1", numbered(0, 100)...)
		pass(20 * time.Second)
		if p := w.wantProblems("note: Channel c1 is catching up.")[0]; !strings.Contains(p.Advice, "maxEventsPerSecond") {
			w.Errorf("the advice is %q", p.Advice)
		}
	})
}

var failover = []string{"sinkgroups = g", "sinkgroups.g.sinks = k1 k2", "sinkgroups.g.processor.type = failover"}

func TestASinkThatHangsOnEachTryHoldsUpItsFailoverGroup(t *testing.T) {
	watch(t, func(w watched) {
		w.behave("k1", func(context.Context, []flume.Event) error {
			time.Sleep(20 * time.Second)
			return errors.New("no reply")
		})
		w.apply("r1>c1 c1>k1 c1>k2", failover...)
		defer w.send("r1", time.Second, numbered(0, 1)...)()
		pass(21 * time.Second)
		w.wantProblems("warning: Sink k1 cannot deliver.")
		w.wantState("k1", status.Failing, 0)
		pass(15 * time.Second)
		if p := w.wantProblems("critical: Sink k1 cannot deliver.")[0]; !strings.HasPrefix(p.Effects[0], "Its present try has hung for 1") {
			w.Errorf("the effects are %q", p.Effects)
		}
		w.behave("k1", nil)
	})
}

func TestAFailureIsOnlyANoteWhileThereIsNothingToTryWith(t *testing.T) {
	watch(t, func(w watched) {
		w.behave("k1", down)
		w.apply("r1>c1 c1>k1 c1>k2", failover...)
		w.put("r1", numbered(0, 1)...)
		pass(time.Minute)
		w.wantProblems("note: Sink k1 failed when it was last tried.")
		w.put("r1", numbered(0, 1)...)
		w.wantProblems("warning: Sink k1 cannot deliver.")
	})
}

func TestAComponentThatFlapsHasOneProblemFromItsFirstFailureOn(t *testing.T) {
	watch(t, func(w watched) {
		w.apply("r1>c1 c1>k1")
		defer w.send("r1", time.Second, numbered(0, 1)...)()
		health := w.component("r1").Metrics
		for range 3 {
			health.Fail(errors.New("exit status 3"))
			pass(10 * time.Second)
			health.Recover()
			pass(10 * time.Second)
		}
		working := w.wantProblems("warning: Source r1 fails again and again.")[0]
		health.Fail(errors.New("exit status 3"))
		failing := w.wantProblems("critical: Source r1 is failing.")[0]
		expect.Equal(w, failing.Effects, "It has lately failed 4 times.")
		if working.Cause != "exit status 3" || working.Since.Sub(w.began) > status.Interval || !failing.Since.Equal(working.Since) {
			w.Errorf("the problems are %+v and %+v", working, failing)
		}
		health.Recover()
		pass(2 * time.Minute)
		w.wantProblems()
	})
}

func TestASourceThatHasEndedInFailureIsNotSaidToKeepTrying(t *testing.T) {
	watch(t, func(w watched) {
		w.apply("r1>c1 c1>k1")
		w.component("r1").Metrics.Fail(errors.New("exit status 3"))
		w.crashes["r1"] <- func() error { return nil }
		pass(time.Second)
		w.wantProblems("critical: Source r1 has failed, and reads no more.")
	})
}

func TestRejectedEventsThatWaitForTheirDeadLettersAreNoSlowSink(t *testing.T) {
	watch(t, func(w watched) {
		w.behave("k1", failing("0001", true))
		w.apply("r1>c1 c1>k1", "channels = c1 -d", "channels.-d.type = memory", "channels.-d.capacity = 100", "sinks.k1.deadLetterChannel = -d")
		stop := w.send("r1", time.Second, numbered(1, 2)...)
		pass(9500 * time.Millisecond)
		stop()
		p := w.wantProblems("warning: Channel -d holds 10 dead letters.", "note: Channel c1 keeps 10 rejected events, which channel -d has not made safe.",
			"note: The configuration that runs has 1 warning.")[0]
		expect.Equal(w, []string{p.Command}, "flume-agent channel replay --to c1 -n a1 -f '/etc/my flume.conf' -- -d")
	})
}

func TestAnOutageIsNotBlamedOnAnEarlierRejection(t *testing.T) {
	watch(t, func(w watched) {
		w.behave("k1", failing("0001", true))
		w.apply("r1>c1 c1>k1")
		w.put("r1", numbered(0, 3)...)
		pass(time.Second)
		w.wantProblems("critical: Sink k1 cannot deliver some events.")
		w.behave("k1", nil)
		defer w.send("r1", time.Second, numbered(2, 3)...)()
		pass(time.Minute)
		w.behave("k1", down)
		pass(5 * time.Second)
		expect.Equal(w, []string{w.wantProblems("critical: Sink k1 cannot deliver.")[0].Command}, "")
		w.behave("k1", nil)
	})
}
