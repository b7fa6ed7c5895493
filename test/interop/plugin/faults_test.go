//go:build interop

package plugin

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"flume-agent/test/interop/flume"
	"flume-agent/test/rig"
)

// oneBatch is the most that a plugin repeats if its JVM dies between its own write and its commit.
const oneBatch = 128

func TestFaults(t *testing.T) {
	t.Parallel()
	jars := flume.Classpath(t)
	classpath := rig.Jar(t, jars, sources+"/faults") + ":" + jars
	for name, test := range map[string]func(*testing.T, string){
		"the JVM dies":                  jvmDies,
		"the agent is killed":           agentIsKilled,
		"plugins hang at work":          pluginsHangAtWork,
		"plugins hang as they stop":     pluginsHangAsTheyStop,
		"plugins hang as they start":    pluginsHangAsTheyStart,
		"plugins throw":                 pluginsThrow,
		"onError":                       onError,
		"when, before redact":           whenBeforeRedact,
		"reloads under load":            reloadsUnderLoad,
		"a reload ends a hang":          reloadEndsAHang,
		"a put outlasts its source":     putOutlastsItsSource,
		"the first and the last plugin": firstAndLastPlugin,
		"styles of sink":                stylesOfSink,
	} {
		t.Run(name, func(t *testing.T) { test(t, classpath) })
	}
}

func jvmDies(t *testing.T, classpath string) {
	f := newFlows(t, classpath, kinds...)
	f.keys = "a1.sources.interceptor.interceptors.i.onError = pass\n"
	f.start("-Xmx64m")
	deaths := []struct{ name, how, logged string }{
		{"interceptor", "leak", "ran out of memory"}, {"sink", "exit", "faults.Fault.once"},
		{"serializer", "halt", "exit status 9"}, {"deserializer", "halt", ""},
	}
	for i, death := range deaths {
		f.arm(death.name, "work", death.how, 1500)
		f.feed(3000, kinds...)
		f.agent.Await("another JVM", func() bool { return len(f.jvms()) == i+2 })
		f.agent.AwaitLog(death.logged)
		f.delivered(oneBatch*(i+1), kinds...)
	}
	f.awaitState("running", kinds...)
	f.stop()
	f.delivered(0, "plain", "interceptor", "selector", "serializer", "deserializer", "handler")
}

func agentIsKilled(t *testing.T, classpath string) {
	f := newFlows(t, classpath, "sink", "interceptor")
	f.start()
	f.arm("sink", "work", "hang", 1000)
	f.feed(3000, f.names...)
	f.agent.Await("some lines", func() bool { return strings.Contains(f.written("sink"), "\n900\n") })
	f.agent.Signal(syscall.SIGKILL)
	f.agent.Wait()
	f.awaitEnd(f.lastJVM())
	f.disarm("sink", "work")
	f.start()
	f.delivered(3000, f.names...)
}

// drainTime is short. A stop may take one second more, and a little for a busy machine.
const drainTime, longestStop = "--drain-timeout=2s", 4 * time.Second

// stopBesideHangs checks that the plugins that hang keep no others from ending well.
func (f *flows) stopBesideHangs() {
	f.feed(100, "sink-good", "serializer-good")
	f.delivered(0, "sink-good", "serializer-good")
	if took := f.stop(); took > longestStop {
		f.Errorf("the stop took %v", took)
	}
	f.awaitEnd(f.lastJVM())
	if calls := f.calls("sink-good"); calls != "configure start stop" {
		f.Errorf("a sink that works got the calls %s", calls)
	}
	if !strings.HasSuffix(f.written("serializer-good"), "]\n") {
		f.Error("a serializer that works wrote no trailer")
	}
}

func withGoodFlows(names ...string) []string {
	return append(append([]string{}, names...), "sink-good", "serializer-good")
}

func pluginsHangAtWork(t *testing.T, classpath string) {
	f := newFlows(t, classpath, withGoodFlows(kinds...)...)
	f.start(drainTime)
	hang := func() {
		for _, name := range kinds {
			f.arm(name, "work", "hang", 0)
		}
		f.feed(100, f.names...)
		f.delivered(0, "plain")
	}
	hang()
	f.awaitState("waiting", kinds[1:]...)
	f.agent.AwaitLog("faults.Fault.at")
	for _, name := range kinds {
		f.disarm(name, "work")
	}
	f.delivered(0, f.names...)
	f.awaitState("running", f.names...)
	hang()
	f.awaitState("waiting", "sink", "serializer")
	f.stopBesideHangs()
}

func pluginsHangAsTheyStop(t *testing.T, classpath string) {
	f := newFlows(t, classpath, withGoodFlows("source", "interceptor", "sink", "serializer")...)
	f.start(drainTime)
	f.feed(100, f.names...)
	f.delivered(0, f.names...)
	for _, name := range f.names[:4] {
		f.arm(name, "stop", "hang", 0)
	}
	f.stopBesideHangs()
}

func pluginsHangAsTheyStart(t *testing.T, classpath string) {
	f := newFlows(t, classpath, withGoodFlows("plain", "source", "interceptor", "handler", "sink", "sink-first")...)
	f.keys = failover(f, "sink-first")
	points := map[string]string{"source": "start", "interceptor": "start", "handler": "configure", "sink": "configure", "sink-first": "start"}
	for name, point := range points {
		f.arm(name, point, "hang", 0)
	}
	f.start(drainTime)
	f.feed(100, f.names...)
	f.delivered(0, "plain", "sink-good", "sink-first")
	if status := f.post(f.ports["handler"], "1\n"); status != http.StatusServiceUnavailable {
		t.Errorf("a handler that has not started gave the status %d", status)
	}
	for name := range points {
		f.agent.Await(name+" to be held up", func() bool { return f.state(name) != "running" })
	}
	f.disarm("interceptor", "start")
	f.disarm("sink", "configure")
	f.delivered(0, "interceptor", "sink")
	f.stopBesideHangs()
}

// failover gives a flow's sink a built-in spare.
func failover(f *flows, name string) string {
	return fmt.Sprintf("a1.sinks = %s spare\n", strings.Join(f.names, " ")) +
		rig.Keys("a1.sinks.spare", rig.FileRoll(f.path("out", name))+"channel = "+name) +
		"a1.sinkgroups = g\n" + rig.Keys("a1.sinkgroups.g", fmt.Sprintf(
		"sinks = %s spare\nprocessor.type = failover\nprocessor.maxpenalty = 1000\nprocessor.priority.%[1]s = 2\nprocessor.priority.spare = 1", name))
}

func pluginsThrow(t *testing.T, classpath string) {
	f := newFlows(t, classpath, append([]string{"sink-first", "source-late"}, kinds...)...)
	f.keys = failover(f, "sink-first") + "a1.sources.source-late.singly = true\n"
	f.arm("source-late", "start", "throw", 0)
	f.start()
	for _, name := range f.names {
		f.arm(name, "work", "throw", 250)
	}
	f.arm("deserializer", "work", "stumble", 250)
	f.feed(1000, f.names...)
	f.delivered(0, "plain", "sink-first")
	for _, name := range []string{"source", "interceptor", "selector", "sink", "serializer", "handler"} {
		f.agent.AwaitLog(name + ` fails in work\n\tat faults.Fault.at`)
	}
	f.awaitState("failing", "source", "source-late", "interceptor", "selector", "sink", "serializer")
	// A plugin is not failing because its predecessor was.
	f.disarm("source", "work")
	rig.Must(t, syscall.Kill(f.lastJVM(), syscall.SIGKILL))
	rig.Must(t, os.RemoveAll(f.path("faults")))
	f.feed(1000, f.names...)
	f.delivered(oneBatch, f.names...)
	f.awaitState("running", kinds...)
	f.awaitState("running", "source-late")
}

func onError(t *testing.T, classpath string) {
	want := map[string]string{"pass": "{} +1\n{} bad\n{} +2\n", "drop": "{} +1\n{} +2\n", "retry": "",
		"tag": "{} +1\n{flume.error=faults.Mark: java.lang.IllegalArgumentException: a bad event} bad\n{} +2\n"}
	f := newFlows(t, classpath, "interceptor-flood")
	for mode := range want {
		name := "interceptor-" + mode
		f.names = append(f.names, name)
		f.keys += fmt.Sprintf("a1.sources.%s.interceptors.i.onError = %s\na1.sinks.%[1]s.sink.serializer = header_and_text\n", name, mode)
	}
	f.keys += "a1.sources.interceptor-flood.interceptors.i.onError = drop\n"
	f.start(drainTime)
	for mode := range want {
		f.write("interceptor-"+mode, "1\nbad\n2\n")
	}
	f.arm("interceptor-flood", "work", "flood", 0)
	f.write("interceptor-flood", strings.Repeat("bad\n", 10_000))
	f.feed(10, "interceptor-flood")
	f.delivered(0, "interceptor-flood")
	large := strings.Repeat("\x00\xff\xc3\x01", 1<<20) + "\n"
	f.write("interceptor-flood", large)
	f.agent.Await("a large event", func() bool { return strings.HasSuffix(f.written("interceptor-flood"), "\n+"+large) })
	f.agent.AwaitLog("the flood ends")
	f.awaitState("failing", "interceptor-retry")
	for mode, lines := range want {
		f.agent.Await("the lines of "+mode, func() bool { return len(f.written("interceptor-"+mode)) >= len(lines) })
		if got := f.written("interceptor-" + mode); got != lines {
			t.Errorf("onError = %s gave:\n%s", mode, got)
		}
	}
	if stacks := strings.Count(f.agent.Log(), "at faults.Mark.intercept"); stacks < len(want) || stacks > 100 {
		t.Errorf("the log has %d stacks", stacks)
	}
}

func whenBeforeRedact(t *testing.T, classpath string) {
	f := newFlows(t, classpath, "interceptor")
	f.keys = rig.Keys("a1.sources.interceptor", "interceptors = i r\ninterceptors.i.onError = tag\ninterceptors.i.when = body != '2'\n"+
		"interceptors.r.type = redact\ninterceptors.r.detect = ip") + "a1.sinks.interceptor.sink.serializer = header_and_text\n"
	f.start(drainTime)
	f.write("interceptor", "1\n2\nbad\n10.0.0.1\n")
	const want = "{} +1\n{} 2\n{flume.error=faults.Mark: java.lang.IllegalArgumentException} bad\n{} +[ip]\n"
	f.agent.Await("the lines", func() bool { return len(f.written("interceptor")) >= len(want) })
	if got := f.written("interceptor"); got != want {
		t.Error(got)
	}
	if log := f.agent.Log(); strings.Contains(log, "a bad event") || !strings.Contains(log, "at faults.Mark.intercept") {
		t.Error(log)
	}
}

func reloadsUnderLoad(t *testing.T, classpath string) {
	f := newFlows(t, classpath, append([]string{"sink-same", "sink-spanning"}, kinds...)...)
	// The source's plugin and its interceptor each stay while the other changes.
	fixed := "a1.sinks.sink-spanning.style = spanning\na1.sources.source.interceptors = i\na1.sources.source.interceptors.i.type = static\n"
	f.keys = fixed
	f.start()
	for round := range 4 {
		f.feed(4000, f.names...)
		f.keys = fixed
		for _, key := range []string{
			"sources.source.interceptors.i.value", "sources.interceptor.interceptors.i.round", "sources.selector.selector.round", "sinks.sink.round",
			"sinks.sink-spanning.round", "sinks.serializer.sink.serializer.round", "sources.handler.handler.round",
		} {
			f.keys += fmt.Sprintf("a1.%s = %d\n", key, round)
		}
		f.keys += fmt.Sprintf("a1.sources.source.round = %d\n", round/2)
		f.reload("configuration reloaded")
	}
	f.feed(4000, f.names...)
	f.keys += "a1.sinks.sink.batchSize = many\n"
	f.reload("reload failed")
	f.delivered(0, f.names...)
	f.stop()
	f.delivered(0, f.names...)
	const life = "configure start stop "
	for name, want := range map[string]string{
		"sink-same": life, "source": strings.Repeat(life, 3), "interceptor": strings.Repeat(life, 5), "sink": strings.Repeat(life, 5) + "configure " + life,
	} {
		if got := f.calls(name) + " "; got != want {
			t.Errorf("%s got the calls %s\nwant %s", name, got, want)
		}
	}
	if len(f.jvms()) != 1 {
		t.Errorf("%d JVMs ran", len(f.jvms()))
	}
}

func reloadEndsAHang(t *testing.T, classpath string) {
	f := newFlows(t, classpath, "handler", "handler-hung", "sink")
	f.keys = rig.Keys("a1.sources.handler", "interceptors = i\ninterceptors.i.type = faults.Mark\ninterceptors.i.id = mark")
	f.start(drainTime)
	for _, name := range []string{"mark", "handler-hung", "sink"} {
		f.arm(name, "work", "hang", 0)
	}
	// The handler's 200 threads hang, so one request is refused.
	refused, answered := make(chan int, 201), make(chan int, 1)
	for range cap(refused) {
		f.posts.Go(func() { refused <- f.post(f.ports["handler-hung"], "1\n") })
	}
	f.posts.Go(func() { answered <- f.post(f.ports["handler"], "1\n") })
	f.feed(100, "sink")
	f.agent.Await("a refusal", func() bool { return len(refused) > 0 })
	if status := <-refused; status != http.StatusServiceUnavailable {
		t.Errorf("a request past the limit got the status %d", status)
	}
	f.awaitState("waiting", f.names...)

	f.keys += "a1.sources.handler.interceptors.i.id = new\na1.sinks.sink.id = new\n"
	f.reload("configuration reloaded")
	f.agent.Await("an answer", func() bool { return len(answered) > 0 })
	if status := <-answered; status != http.StatusOK {
		t.Errorf("the request that the reload met got the status %d", status)
	}
	f.agent.Await("its event", func() bool { return f.written("handler") == "+1\n" })
	f.delivered(0, "sink")
	f.awaitState("running", "handler", "sink")
}

func putOutlastsItsSource(t *testing.T, classpath string) {
	f := newFlows(t, classpath, "plain", "interceptor")
	f.keys = rig.Keys("a1.sources.interceptor", "type = faults.HastySource\nid = hasty")
	f.arm("interceptor", "work", "hang", 0)
	f.start()
	f.agent.AwaitLog("a Java plugin is stuck")
	f.names, f.keys = f.names[:1], ""
	f.beginReload()
	f.agent.Await("the source's stop", func() bool { return strings.Contains(f.calls("hasty"), "stop") })
	f.disarm("interceptor", "work")
	f.agent.Await("the put's end", func() bool { return strings.Contains(f.calls("hasty"), "stop ") })
	f.agent.AwaitLog("configuration reloaded")
	if calls, lines := f.calls("hasty"), f.written("interceptor"); calls != "configure stop accepted" || lines != "+1\n" {
		t.Errorf("the source noted %q, and the sink wrote %q", calls, lines)
	}
}

func firstAndLastPlugin(t *testing.T, classpath string) {
	f := newFlows(t, classpath, "plain")
	f.start()
	if len(f.agent.Children()) > 0 {
		t.Error("an agent without plugins has a child")
	}
	f.names = []string{"plain", "sink", "serializer"}
	f.reload("configuration reloaded")
	f.feed(1000, f.names...)
	f.delivered(0, f.names...)
	f.names = f.names[:1]
	f.reload("configuration reloaded")
	f.awaitEnd(f.lastJVM())
	if strings.Contains(f.agent.Log(), "has died") {
		t.Error("the JVM's end was reported as a death")
	}
}

func stylesOfSink(t *testing.T, classpath string) {
	styles := []string{"sink-single", "sink-quiet", "sink-spanning", "sink-threads", "sink-balanced"}
	f := newFlows(t, classpath, styles...)
	f.keys = strings.ReplaceAll(failover(f, "sink-balanced"), "failover", "load_balance") + rig.Keys("a1.sinks", `
		sink-single.batchSize = 1
		sink-quiet.style = quiet
		sink-spanning.style = spanning
		sink-spanning.batchSize = 2500
		sink-threads.style = threads
		sink-balanced.style = spanning`) +
		rig.Keys("a1.channels.sink-spanning", "type = file\ncheckpointDir = "+f.path("checkpoint")+"\ndataDirs = "+f.path("data")) +
		"a1.channels.sink-single.capacity = 10\n"
	f.start()
	for range 3 {
		for _, name := range styles {
			f.arm(name, "work", "stumble", 50)
		}
		f.feed(4000, styles...)
		f.delivered(0, styles...)
	}
	f.stop()
	f.delivered(0, styles...)
}
