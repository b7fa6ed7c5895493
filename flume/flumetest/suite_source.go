package flumetest

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"flume-agent/flume"
)

// TestSource runs a source and gives it input. It checks that
//
//   - the constructor starts no goroutine and makes no file in the test's temporary folders;
//   - all the input arrives once and unchanged, and stays so after it was put;
//   - Run returns when its context ends, and Close leaves no goroutine.
//
// A source that is [flume.Info.Replayable] is also restarted and reloaded, to check that
//
//   - it reads again what was not yet safe, what a closing channel gave up, and what a full one never took;
//   - it does not read again what became safe, even after Run had returned;
//   - an instance that has a [flume.Env.Predecessor] repeats nothing.
//
// feed is called while the source runs. It gives the source a few new events, unlike
// any before, and returns their bodies. Only a replayable source is fed more than once.
func TestSource(t testing.TB, rig *Rig, spec flume.Spec[flume.Source], feed func() (bodies []string)) {
	t.Helper()
	s := sourceSuite{newSuite(t, rig, spec), feed}
	s.checkConstructor()
	first := s.run(nil, "at the first start")
	unsafe := s.feed()
	first.expect(unsafe)
	first.close()
	if !spec.Replayable {
		return
	}

	first.out.Abandon()
	restarted := s.run(nil, "after a restart with events that were not safe")
	restarted.expect(unsafe)
	restarted.close()

	reloaded := s.run(restarted.source, "after a reload with open receipts")
	reloaded.expect(s.feed())
	restarted.out.Commit()
	reloaded.out.Commit()
	reloaded.close()

	drained := s.run(nil, "after a restart with all events safe")
	abandoned := s.feed()
	drained.expect(abandoned)
	drained.close()

	drained.out.Abandon()
	recovered := s.run(drained.source, "after a reload that closed the channel")
	recovered.expect(abandoned)
	recovered.out.Commit()
	recovered.close()

	blocked := s.run(recovered.source, "with a full channel")
	blocked.out.full.Store(true)
	refused := s.feed()
	blocked.await(blocked.out.waited.Load)
	blocked.expect(nil)
	blocked.close()

	last := s.run(blocked.source, "after a reload during a wait for room")
	last.expect(refused)
	last.out.Commit()
	last.close()
}

type sourceSuite struct {
	*suite[flume.Source]
	newInput func() []string
}

func (s sourceSuite) feed() []string {
	s.Helper()
	bodies := s.newInput()
	if len(bodies) == 0 {
		s.Fatalf("feed gave no events, so nothing was tested")
	}
	return bodies
}

// sourceRun is one instance of a source, from Open to Close.
type sourceRun struct {
	sourceSuite
	when   string
	source flume.Source
	out    *watchedOutput
	cancel context.CancelFunc
	result <-chan error
	close  func()
}

func (s sourceSuite) run(predecessor flume.Source, when string) *sourceRun {
	s.Helper()
	r := &sourceRun{sourceSuite: s, when: when, out: &watchedOutput{Output: Output{Stream: !s.spec.Replayable}}}
	r.out.Hold.Store(true)
	source, env := s.build()
	env.Predecessor = predecessor
	r.source, r.close = source, s.open(source)
	env.Predecessor = nil // The agent sets it for Open alone.

	ctx, cancel := context.WithCancel(context.Background())
	r.cancel, r.result = cancel, s.start(func() error { return source.Run(ctx, r.out) })
	s.Cleanup(r.stop)
	return r
}

// await waits until done returns true or Run has returned.
func (r *sourceRun) await(done func() bool) {
	r.Helper()
	if !eventually(func() bool { return done() || len(r.result) > 0 }) {
		r.Errorf("%s: gave up waiting for the source", r.when)
	}
}

// expect waits for the bodies, stops the source, and checks that it put no others.
func (r *sourceRun) expect(bodies []string) {
	r.Helper()
	r.await(func() bool { return len(without(bodies, Bodies(r.out.Events()))) == 0 })
	r.stop()
	events := r.out.Events()
	if err := errors.Join(difference(Bodies(events), bodies), checkKeys(events), r.out.checkBatches()); err != nil {
		r.Fatalf("%s: %v", r.when, err)
	}
}

func (r *sourceRun) stop() {
	r.Helper()
	result := r.result
	if result == nil {
		return
	}
	r.result = nil
	r.cancel()
	if err := r.wait("Run, whose context has ended,", result); err != nil && !errors.Is(err, context.Canceled) {
		r.Fatalf("%s: Run failed: %v", r.when, err)
	}
}

// watchedOutput holds on to batches, as a channel does, and can be full until the source stops.
type watchedOutput struct {
	Output
	full, waited atomic.Bool

	mu      sync.Mutex
	batches []*flume.Batch
	asPut   []flume.Event
}

func (o *watchedOutput) Put(ctx context.Context, batch *flume.Batch) (flume.Receipt, error) {
	if o.full.Load() && len(batch.Events) > 0 {
		o.waited.Store(true)
		<-ctx.Done()
	}
	o.keep(batch)
	return o.Output.Put(ctx, batch)
}

func (o *watchedOutput) Offer(ctx context.Context, batch *flume.Batch, call flume.Call) error {
	o.keep(batch)
	return o.Output.Offer(ctx, batch, call)
}

func (o *watchedOutput) keep(batch *flume.Batch) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.batches, o.asPut = append(o.batches, batch.Retain()), append(o.asPut, Clone(batch.Events)...)
}

func (o *watchedOutput) checkBatches() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	var now []flume.Event
	for _, batch := range o.batches {
		now = append(now, batch.Events...)
	}
	if !sameEvents(now, o.asPut) {
		return errors.New("events changed after they were put; take bodies from Batch.Alloc or Batch.Copy, and do not release a batch that was put")
	}
	return nil
}
