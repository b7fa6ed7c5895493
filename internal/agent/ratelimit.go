package agent

import (
	"context"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"flume-agent/flume"
	"flume-agent/internal/config"
	"flume-agent/internal/format/option"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
)

// A write gets the events of paceStep at its sink's rate. A sink whose writes take
// longer gets those of that time, up to longestPaceStep, or it could not reach the rate.
const (
	paceStep        = 100 * time.Millisecond
	longestPaceStep = time.Second
)

// rateOptions is the limits that any sink may have. Zero is no limit.
type rateOptions struct {
	Events int `key:"maxEventsPerSecond"`
	Bytes  int `key:"maxBytesPerSecond" unit:"bytes"`
}

func readRates(keys config.Section, spec flume.Spec[flume.Sink]) (rates rateOptions) {
	// A type from elsewhere may have had keys of these names first.
	isRate := func(o option.Option) bool { return o.Key == "maxEventsPerSecond" || o.Key == "maxBytesPerSecond" }
	if !slices.ContainsFunc(option.Describe(spec.Options()), isRate) {
		keys.Decode(&rates)
	}
	return rates
}

// pace holds a sink to its rates. A write goes first and is paid for afterwards,
// so an event of any size can go, and the sink waits with no events in hand.
// A nil pace has no limits. All but share, debt and lifted is for the worker that has the sink.
type pace struct {
	events, bytes bucket
	from          queue.Channel
	step          atomic.Int64
	lifted        atomic.Bool
	charged       time.Time

	waitMillis *atomic.Int64
	// uncounted is the part of the waits that does not make a millisecond yet.
	uncounted time.Duration
}

func newPace(s *sinkPlan, from *channelUnit) *pace {
	if s.rates == (rateOptions{}) {
		return nil
	}
	p := &pace{
		events: newBucket(s.rates.Events), bytes: newBucket(s.rates.Bytes), from: from.queue,
		waitMillis: s.Metrics.Counter("RateLimitWaitMillis", "Milliseconds for which the sink has kept events waiting, to keep to its rate."),
	}
	p.step.Store(int64(paceStep))
	return p
}

func (p *pace) binds() bool { return p != nil && !p.lifted.Load() }

// share returns the most that one write may have.
func (p *pace) share() queue.Size {
	if !p.binds() {
		return unlimited
	}
	step := time.Duration(p.step.Load())
	return queue.Size{Events: p.events.worth(step), Bytes: p.bytes.worth(step)}
}

// charge counts events that are handed to the sink.
func (p *pace) charge(events []flume.Event) {
	if p.binds() {
		bytes := 0
		for i := range events {
			bytes += events[i].Bytes()
		}
		p.events.charge(len(events))
		p.bytes.charge(bytes)
		p.charged = time.Now()
	}
}

// delivered fits the step to the write that has just succeeded.
func (p *pace) delivered() {
	p.step.Store(int64(min(max(time.Since(p.charged), paceStep), longestPaceStep)))
}

// debt returns the time until the earlier writes are paid for.
func (p *pace) debt() time.Duration {
	if !p.binds() {
		return 0
	}
	return max(p.events.debt(), p.bytes.debt())
}

// pause waits for a step at the most, and reports whether the sink may then write.
func (p *pace) pause(ctx context.Context) bool {
	debt := p.debt()
	if debt == 0 {
		return true
	}
	began := time.Now()
	routine.Sleep(ctx, min(debt, paceStep))
	if p.from.Stats().Held > 0 {
		p.uncounted += time.Since(began)
		p.waitMillis.Add(p.uncounted.Milliseconds())
		p.uncounted %= time.Millisecond
	}
	return p.debt() == 0
}

// wait reports whether the sink may write. It is false if ctx ends first.
func (p *pace) wait(ctx context.Context) bool {
	for !p.pause(ctx) {
		if ctx.Err() != nil {
			return false
		}
	}
	return true
}

// bucket is one rate. Its zero value has no limit.
type bucket struct{ limiter *rate.Limiter }

// newBucket saves up half a step, which makes up for timers that fire late.
func newBucket(perSecond int) bucket {
	if perSecond == 0 {
		return bucket{}
	}
	return bucket{rate.NewLimiter(rate.Limit(perSecond), int(float64(perSecond)*paceStep.Seconds()/2))}
}

func (b bucket) worth(d time.Duration) int {
	if b.limiter == nil {
		return math.MaxInt
	}
	return int(min(max(float64(b.limiter.Limit())*d.Seconds(), 1), math.MaxInt32))
}

// charge widens the burst for a moment, since a limiter reserves no more than that.
func (b bucket) charge(n int) {
	if b.limiter != nil {
		now, burst := time.Now(), b.limiter.Burst()
		b.limiter.SetBurstAt(now, max(n, burst))
		b.limiter.ReserveN(now, n)
		b.limiter.SetBurstAt(now, burst)
	}
}

func (b bucket) debt() time.Duration {
	if b.limiter == nil {
		return 0
	}
	return time.Duration(max(-b.limiter.Tokens(), 0) / float64(b.limiter.Limit()) * float64(time.Second))
}
