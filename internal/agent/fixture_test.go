package agent_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/agent"
	"flume-agent/internal/components/channel/file"
	"flume-agent/internal/components/channel/memory"
	"flume-agent/internal/components/configfilter"
	"flume-agent/internal/components/interceptor"
	"flume-agent/internal/components/selector"
	"flume-agent/internal/config"
	"flume-agent/internal/observe/status"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const drainTimeout = 20 * time.Second

// world is an agent whose sources and sinks the test plays.
type world struct {
	*testing.T
	agent *agent.Agent
	logs  *observer.ObservedLogs

	mu sync.Mutex
	// history is each open and close, such as "+r1" and "-r1".
	history   []string
	envs      map[string]*flume.Env
	outputs   map[string]flume.Output
	crashes   map[string]chan func() error
	verdicts  map[string]func(context.Context, []flume.Event) error
	delivered map[string][]flume.Event
	// unopenable is the components whose Open fails.
	unopenable []string
}

type fakeOptions struct {
	Version  string `key:"version"`
	Broken   bool   `key:"broken"`
	Panics   bool   `key:"panics"`
	Batch    int    `key:"batch" default:"10"`
	Coalesce bool   `key:"coalesce"`
	// These make its Guarantee.
	Once        bool   `key:"once"`
	Note        string `key:"note"`
	Destination string `key:"destination"`
}

// fake is a component of any kind but a channel.
type fake struct {
	fakeOptions
	w    *world
	name string
}

func (w *world) newFake(o fakeOptions, env *flume.Env) *fake {
	if o.Panics {
		panic("in a constructor")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	env.Guarantee = flume.Guarantee{ExactlyOnce: o.Once, Note: o.Note, Destination: o.Destination}
	w.envs[env.Name] = env
	return &fake{o, w, env.Name}
}

// crash reports a panic in a goroutine of the component's newest instance.
func (w *world) crash(name string) {
	w.mu.Lock()
	group := routine.Group{OnPanic: w.envs[name].Crash}
	w.mu.Unlock()
	group.Go(func() { panic("in the background") })
	synctest.Wait()
}

// faulty is an interceptor that panics on the body "poison".
type faulty struct{ flume.Stateless }

func (faulty) Intercept(_ context.Context, batch *flume.Batch) error {
	if slices.Contains(flumetest.Bodies(batch.Events), "poison") {
		panic("in an interceptor")
	}
	return nil
}

func (f *fake) Open(context.Context) error {
	f.w.mu.Lock()
	defer f.w.mu.Unlock()
	if f.Broken || slices.Contains(f.w.unopenable, f.name) {
		return fmt.Errorf("the port of %s is taken", f.name)
	}
	f.w.history = append(f.w.history, "+"+f.name)
	return nil
}

func (f *fake) Close(context.Context) error {
	f.w.mu.Lock()
	defer f.w.mu.Unlock()
	f.w.history = append(f.w.history, "-"+f.name)
	return nil
}

func (f *fake) Run(ctx context.Context, out flume.Output) error {
	crash := make(chan func() error)
	f.w.mu.Lock()
	f.w.outputs[f.name], f.w.crashes[f.name] = out, crash
	f.w.mu.Unlock()
	select {
	case how := <-crash:
		return how()
	case <-ctx.Done():
		return nil
	}
}

// Intercept adds the interceptor's version to each body that the verdict of its name lets through.
func (f *fake) Intercept(ctx context.Context, batch *flume.Batch) error {
	err := f.verdict(ctx, batch.Events)
	for i := range batch.Events {
		if succeeded(err, i) {
			batch.Events[i].Body = slices.Concat(batch.Events[i].Body, []byte(f.Version))
		}
	}
	return err
}

func (*fake) Routes() []flume.Route {
	return []flume.Route{{Required: []string{"c1"}}, {Required: []string{"c2"}}}
}

// Select sends every event to both channels, and only then asks for the verdict of its name.
func (f *fake) Select(ctx context.Context, events []flume.Event, choose func(event, route int)) error {
	for i := range events {
		choose(i, 0)
		choose(i, 1)
	}
	return f.verdict(ctx, events)
}

func (f *fake) verdict(ctx context.Context, events []flume.Event) error {
	f.w.mu.Lock()
	verdict := f.w.verdicts[f.name]
	f.w.mu.Unlock()
	if verdict == nil {
		return nil
	}
	return verdict(ctx, events)
}

func succeeded(err error, index int) bool {
	failures, partial := err.(flume.EventErrors) //nolint:errorlint // The verdicts wrap nothing.
	return err == nil || partial && !slices.ContainsFunc(failures, func(f flume.EventError) bool { return f.Index == index })
}

func (f *fake) Batching() flume.Batching {
	return flume.Batching{Size: f.Batch, Coalesce: f.Coalesce}
}

func (f *fake) Write(ctx context.Context, events []flume.Event) error {
	err := f.verdict(ctx, events)
	f.w.mu.Lock()
	defer f.w.mu.Unlock()
	for i, e := range flumetest.Clone(events) {
		if succeeded(err, i) {
			f.w.delivered[f.name] = append(f.w.delivered[f.name], e)
		}
	}
	return err
}

func newWorld(t *testing.T) *world {
	core, logs := observer.New(zap.InfoLevel)
	w := &world{
		T: t, logs: logs, envs: map[string]*flume.Env{}, outputs: map[string]flume.Output{}, crashes: map[string]chan func() error{},
		verdicts: map[string]func(context.Context, []flume.Event) error{}, delivered: map[string][]flume.Event{},
	}
	otherMemory := flume.Define(flume.Info{Name: "other"}, func(s memory.Settings, env *flume.Env) (queue.Channel, error) {
		w.newFake(fakeOptions{}, env)
		return memory.New(s), nil
	})
	newSource := func(o fakeOptions, env *flume.Env) (flume.Source, error) { return w.newFake(o, env), nil }
	w.agent = agent.New(agent.Options{Log: zap.New(core), DrainTimeout: drainTimeout, Types: append([]flume.Type{
		flume.Define(flume.Info{Name: "fake"}, newSource),
		flume.Define(flume.Info{Name: "replayable", Replayable: true}, newSource),
		flume.Define(flume.Info{Name: "fake"}, func(o fakeOptions, env *flume.Env) (flume.Interceptor, error) {
			env.Name = "i" + o.Version
			return w.newFake(o, env), nil
		}),
		flume.Define(flume.Info{Name: "fake"}, func(o fakeOptions, env *flume.Env) (flume.Selector, error) {
			env.Name = "selector"
			return w.newFake(o, env), nil
		}),
		flume.Define(flume.Info{Name: "faulty"}, func(struct{}, *flume.Env) (flume.Interceptor, error) { return faulty{}, nil }),
		flume.Define(flume.Info{Name: "fake"}, func(o fakeOptions, env *flume.Env) (flume.Sink, error) { return w.newFake(o, env), nil }),
		parallelType, serialType,
		obedientType, interceptor.Redact, file.Spec, memory.Spec, otherMemory, selector.Replicating, selector.Multiplexing, selector.LoadBalancing, configfilter.Env,
	}, agent.SinkProcessors...)})
	return w
}

// inWorld runs test in fake time, with an agent that is stopped at the end.
func inWorld(t *testing.T, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		defer w.agent.Stop()
		test(w)
	})
}

// topology writes a config from links such as "r1>c1" and "c1>k1", and from further keys without the a1.
func topology(links string, keys ...string) string {
	lists := map[byte][]string{}
	channelsOf := map[string]string{}
	for link := range strings.FieldsSeq(links) {
		from, to, _ := strings.Cut(link, ">")
		for _, name := range []string{from, to} {
			if !slices.Contains(lists[name[0]], name) {
				lists[name[0]] = append(lists[name[0]], name)
			}
		}
		if from[0] == 'r' {
			channelsOf[from] += " " + to
		} else {
			channelsOf[to] = from
		}
	}
	var lines []string
	for _, name := range lists['r'] {
		lines = append(lines, "sources."+name+".type = fake", "sources."+name+".channels ="+channelsOf[name])
	}
	for _, name := range lists['c'] {
		lines = append(lines, "channels."+name+".type = memory")
	}
	for _, name := range lists['k'] {
		lines = append(lines, "sinks."+name+".type = fake", "sinks."+name+".channel = "+channelsOf[name])
	}
	lines = append(lines, "sources = "+strings.Join(lists['r'], " "), "channels = "+strings.Join(lists['c'], " "), "sinks = "+strings.Join(lists['k'], " "))
	for _, key := range keys {
		name, _, _ := strings.Cut(key, "=")
		lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, name+"=") })
		lines = append(lines, key)
	}
	return "a1." + strings.Join(lines, "\na1.") + "\n"
}

func (w *world) plan(conf string) (*agent.Plan, *config.Report) {
	return w.agent.Plan(w.Context(), []config.Document{{Name: "flume.conf", Text: []byte(conf)}})
}

func (w *world) tryApply(links string, keys ...string) error {
	w.Helper()
	plan, report := w.plan(topology(links, keys...))
	if plan == nil {
		w.Fatal(report.Err())
	}
	defer synctest.Wait()
	return w.agent.Apply(plan)
}

func (w *world) apply(links string, keys ...string) {
	w.Helper()
	if err := w.tryApply(links, keys...); err != nil {
		w.Fatal(err)
	}
}

func (w *world) output(source string) flume.Output {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.outputs[source]
}

func (w *world) put(source string, events ...flume.Event) flume.Receipt {
	w.Helper()
	receipt, err := w.output(source).Put(w.Context(), flumetest.Batch(events...))
	if err != nil {
		w.Fatal(err)
	}
	synctest.Wait()
	return receipt
}

func (w *world) offer(source string, events ...flume.Event) error {
	defer synctest.Wait()
	return w.output(source).Offer(w.Context(), flumetest.Batch(events...), flume.AppendBatch)
}

// behave sets what a sink answers; nil is success.
func (w *world) behave(sink string, verdict func(context.Context, []flume.Event) error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.verdicts[sink] = verdict
}

func down(context.Context, []flume.Event) error { return errors.New("connection refused") }

func hung(ctx context.Context, _ []flume.Event) error {
	<-ctx.Done()
	return ctx.Err()
}

func (w *world) events(sink string) []flume.Event {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.delivered[sink])
}

func (w *world) wantDelivered(sink string, events ...flume.Event) {
	w.Helper()
	expect.Equal(w, flumetest.Bodies(w.events(sink)), flumetest.Bodies(events)...)
}

// wantHistory checks the opens and closes since it was last called.
func (w *world) wantHistory(want string) {
	w.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	expect.Equal(w, w.history, strings.Fields(want)...)
	w.history = nil
}

func (w *world) component(name string) status.Component {
	all := w.agent.Status().Components
	return all[slices.IndexFunc(all, func(c status.Component) bool { return c.Name == name })]
}

func (w *world) wantMetric(name, metric string, want int) {
	w.Helper()
	if got := int(w.component(name).Metrics.Value(metric)); got != want {
		w.Fatalf("%s of %s is %d, want %d", metric, name, got, want)
	}
}

// wantLost checks the number of events that the agent has counted as lost.
func (w *world) wantLost(want int) {
	w.Helper()
	if got := int(w.agent.Metrics().Value("EventLossCount")); got != want {
		w.Fatalf("%d events are counted as lost, want %d", got, want)
	}
}

func (w *world) wantLog(snippet string) observer.LoggedEntry {
	w.Helper()
	entries := w.logs.FilterMessageSnippet(snippet).All()
	if len(entries) == 0 {
		w.Fatalf("the log lacks %q: %v", snippet, w.logs.All())
	}
	return entries[0]
}

func numbered(from, to int) []flume.Event {
	var events []flume.Event
	for i := from; i < to; i++ {
		events = append(events, flumetest.Event(fmt.Sprintf("%04d", i)))
	}
	return events
}

// pass lets fake time go by, and everything come to rest.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}
