//go:build interop

package plugin

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"flume-agent/test/rig"
)

// kinds has a flow for each kind of plugin in testdata/faults, and one with none.
var kinds = []string{"plain", "source", "interceptor", "selector", "sink", "serializer", "deserializer", "handler"}

// flows is an agent with independent flows of numbered lines. A flow's name is its kind, and
// perhaps a dash and more. It is also the name of its source, channel, sink and plugin.
type flows struct {
	*testing.T
	agent           *rig.Process
	classpath, home string
	names           []string
	// keys is added to the config.
	keys    string
	monitor int
	ports   map[string]int
	fed     map[string]int
	posts   sync.WaitGroup
}

func newFlows(t *testing.T, classpath string, names ...string) *flows {
	t.Parallel()
	f := &flows{T: t, classpath: classpath, home: t.TempDir(), names: names, monitor: rig.FreePort(t), ports: map[string]int{}, fed: map[string]int{}}
	for _, dir := range []string{"faults", "calls", "in"} {
		rig.Must(t, os.Mkdir(f.path(dir), 0o700))
	}
	t.Cleanup(f.posts.Wait)
	return f
}

func (f *flows) path(names ...string) string { return filepath.Join(f.home, filepath.Join(names...)) }

func kindOf(name string) string {
	kind, _, _ := strings.Cut(name, "-")
	return kind
}

func (f *flows) conf() string {
	all := strings.Join(f.names, " ")
	var conf strings.Builder
	fmt.Fprintf(&conf, "a1.sources = %s\na1.channels = %[1]s\na1.sinks = %[1]s\n", all)
	for _, name := range f.names {
		in, out, id := f.path("in", name), f.path("out", name), "id = "+name
		rig.Must(f, os.MkdirAll(in, 0o700))
		rig.Must(f, os.MkdirAll(out, 0o700))
		rig.Append(f, in+".log", "")
		source := fmt.Sprintf("type = TAILDIR\nfilegroups = f\nfilegroups.f = %s.log\npositionFile = %[1]s.json\n", in)
		sink := rig.FileRoll(out)
		switch kindOf(name) {
		case "source":
			source = "type = faults.LineSource\nfile = " + in + ".log\n" + id
		case "interceptor":
			source += "interceptors = i\ninterceptors.i.type = faults.Mark\ninterceptors.i." + id
		case "selector":
			source += "selector.type = faults.AllSelector\nselector." + id
		case "sink":
			sink = "type = faults.LineSink\nfile = " + out + "/lines\n" + id
		case "serializer":
			sink += "sink.serializer = faults.LineSerializer\nsink.serializer." + id
		case "deserializer":
			source = "type = spooldir\npollDelay = 20\nspoolDir = " + in + "\ndeserializer = faults.LineDeserializer\ndeserializer." + id
		case "handler":
			if f.ports[name] == 0 {
				f.ports[name] = rig.FreePort(f)
			}
			source = rig.Listen("http", f.ports[name]) + "handler = faults.LineHandler\nhandler." + id
		}
		conf.WriteString(rig.Keys("a1.sources."+name, source+"\nchannels = "+name) + rig.Keys("a1.sinks."+name, sink+"\nchannel = "+name) +
			rig.Keys("a1.channels."+name, "type = memory\ncapacity = 5000"))
	}
	return conf.String() + f.keys
}

func (f *flows) start(args ...string) {
	args = append(args, "--no-reload-conf", "--classpath", f.classpath, "-XX:TieredStopAtLevel=1")
	f.agent = rig.Start(f.T, f.home, f.conf(), append(args, rig.Monitoring(f.monitor)...)...)
}

func (f *flows) beginReload() {
	rig.Must(f, os.WriteFile(rig.ConfPath(f.home), []byte(f.conf()), 0o600))
	f.agent.Signal(syscall.SIGHUP)
}

// reload returns once the log has outcome again.
func (f *flows) reload(outcome string) {
	f.Helper()
	before := strings.Count(f.agent.Log(), outcome)
	f.beginReload()
	f.agent.Await(outcome, func() bool { return strings.Count(f.agent.Log(), outcome) > before })
}

// stop returns how long it took.
func (f *flows) stop() time.Duration {
	f.Helper()
	began := time.Now()
	if code := f.agent.Stop(); code != 0 {
		f.Errorf("the agent exited with %d", code)
	}
	return time.Since(began)
}

// arm has a plugin go wrong at a point, as Fault.java describes.
func (f *flows) arm(name, point, how string, after int) {
	rig.Append(f, f.path("fault"), fmt.Sprintf("%s %d", how, after))
	rig.Must(f, os.Rename(f.path("fault"), f.path("faults", name+"."+point)))
}

func (f *flows) disarm(name, point string) { rig.Must(f, os.Remove(f.path("faults", name+"."+point))) }

func (f *flows) calls(name string) string {
	return strings.Join(strings.Fields(rig.Written(f.path("calls", name))), " ")
}

// feed gives each flow its next lines, and does not wait.
func (f *flows) feed(count int, names ...string) {
	for _, name := range names {
		var lines strings.Builder
		for range count {
			f.fed[name]++
			fmt.Fprintln(&lines, f.fed[name])
		}
		f.write(name, lines.String())
	}
}

func (f *flows) write(name, lines string) {
	switch kindOf(name) {
	case "deserializer":
		rig.Append(f, f.path("spooled"), lines)
		rig.Must(f, os.Rename(f.path("spooled"), f.path("in", name, strconv.Itoa(f.fed[name]))))
	case "handler":
		port := f.ports[name]
		f.posts.Go(func() {
			for f.post(port, lines) != http.StatusOK && f.Context().Err() == nil {
				time.Sleep(50 * time.Millisecond)
			}
		})
	default:
		rig.Append(f, f.path("in", name+".log"), lines)
	}
}

// post returns the status, or 0.
func (f *flows) post(port int, body string) int {
	request, _ := http.NewRequestWithContext(f.Context(), http.MethodPost, "http://"+rig.Address(port), strings.NewReader(body))
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func (f *flows) written(name string) string { return rig.Written(f.path("out", name)) }

// tally fails the test on a line that was not fed, or has not passed its interceptor exactly once.
func (f *flows) tally(name string) (missing, repeated int) {
	f.Helper()
	seen, mark := map[int]bool{}, map[string]string{"interceptor": "+"}[kindOf(name)]
	for line := range strings.Lines(f.written(name)) {
		line, whole := strings.CutSuffix(line, "\n")
		if !whole || line == "[" || line == "]" {
			continue
		}
		n, _ := strconv.Atoi(strings.TrimLeft(line, "+"))
		if line != mark+strconv.Itoa(n) || n > f.fed[name] {
			f.Fatalf("the flow %s wrote %q", name, line)
		}
		if seen[n] {
			repeated++
		}
		seen[n] = true
	}
	return f.fed[name] - len(seen), repeated
}

// delivered waits until the flows have written all that they were fed, and allows each that many repeats.
func (f *flows) delivered(mostRepeats int, names ...string) {
	f.Helper()
	for _, name := range names {
		f.agent.Await("all lines of "+name, func() bool {
			missing, _ := f.tally(name)
			return missing == 0
		})
		if _, repeated := f.tally(name); repeated > mostRepeats {
			f.Errorf("the flow %s repeated %d lines", name, repeated)
		}
	}
}

// awaitState waits until the status page shows a flow's source or sink, whichever has the plugin, in that state.
func (f *flows) awaitState(state string, names ...string) {
	f.Helper()
	for _, name := range names {
		f.agent.Await(name+" to be "+state, func() bool { return f.state(name) == state })
	}
}

func (f *flows) state(name string) string {
	kind := "SOURCE"
	if kindOf(name) == "sink" || kindOf(name) == "serializer" {
		kind = "SINK"
	}
	_, text := rig.Get(f, f.monitor, "/status")
	var page struct {
		Components []struct{ Kind, Name, State string }
	}
	rig.Must(f, json.Unmarshal([]byte(text), &page))
	for _, c := range page.Components {
		switch {
		case !strings.EqualFold(c.Kind, kind) || c.Name != name:
		case c.State == "flowing" || c.State == "idle":
			return "running"
		default:
			return c.State
		}
	}
	f.Fatalf("the status page lacks %s:\n%s", name, text)
	return ""
}

// jvms returns the ids of the JVMs that have started so far.
func (f *flows) jvms() (pids []int) {
	for _, match := range regexp.MustCompile(`the JVM started\W+pid\W+(\d+)`).FindAllStringSubmatch(f.agent.Log(), -1) {
		pid, _ := strconv.Atoi(match[1])
		pids = append(pids, pid)
	}
	return pids
}

func (f *flows) lastJVM() int { return f.jvms()[len(f.jvms())-1] }

func (f *flows) awaitEnd(pid int) {
	f.Helper()
	rig.Eventually(f, "the JVM to end", func() bool {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return err != nil || strings.Contains(string(stat), ") Z ")
	})
}
