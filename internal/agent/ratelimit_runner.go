package agent

import (
	"slices"

	"flume-agent/internal/net/balance"
	"flume-agent/internal/store/queue"
)

// paced reports whether any of the runner's sinks has a rate.
func (r *runner) paced() bool {
	return slices.ContainsFunc(r.sinks, func(s *sinkUnit) bool { return s.pace != nil })
}

// share returns the most that the sink which is likely to come next may be given.
func (r *runner) share() (most queue.Size) {
	for _, s := range r.sinks {
		share := s.pace.share()
		if r.plan.policy == balance.Priority && !s.down.Load() {
			return share
		}
		most = queue.Size{Events: max(most.Events, share.Events), Bytes: max(most.Bytes, share.Bytes)}
	}
	return most
}

// owesForFailure reports whether the sink has yet to pay for a write that failed. Events do not wait for it then.
func (s *sinkUnit) owesForFailure() bool { return s.down.Load() && s.pace.debt() > 0 }

// attemptAtPace is attempt for no more than the sink's share of d. The rest goes back
// to the channel. After a success the sink stays busy until it may write again.
func (s *sinkUnit) attemptAtPace(t *task, d *delivery, aside *rejected) {
	if s.pace == nil {
		s.attempt(t, d, aside)
		return
	}
	if rest := d.keep(s.pace.share()); rest != nil {
		rest.rollback()
	}
	if !s.pace.wait(t.stop) {
		return
	}
	s.pace.charge(d.events)
	if s.attempt(t, d, aside); d.empty() {
		s.pace.delivered()
		s.pace.wait(t.stop)
	}
}

// liftRates lets the sinks of a closing channel go at full speed, if its events have nowhere else to go.
func liftRates(sinks []*sinkUnit, closing []*channelUnit, next change) {
	for _, s := range sinks {
		if s.pace != nil && slices.Contains(closing, s.from) && !s.from.queue.Stats().Durable && next.successors[s.from.Name].name == "" {
			s.pace.lifted.Store(true)
		}
	}
}
