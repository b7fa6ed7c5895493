//go:build interop

package browser

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"flume-agent/internal/routine"
	"flume-agent/test/rig"
)

// The scenarios in this file put the agent in some trouble, and read what the page says of it.

// many is 12 sources, 8 channels and 20 sinks. Channel c7 has one sink, which is last.
func many(last string) string {
	var conf topology
	for i := range 12 {
		channels := fmt.Sprintf("c%d", i%8)
		if i == 0 {
			channels += " c1"
		}
		conf.add("sources", fmt.Sprintf("r%d", i), steady(20)+"channels = "+channels)
	}
	for i := range 8 {
		conf.add("channels", fmt.Sprintf("c%d", i), memory+"\ncapacity = 20\ntransactionCapacity = 20")
	}
	for i := range 19 {
		conf.add("sinks", fmt.Sprintf("k%d", i), fmt.Sprintf("%s\nchannel = c%d", null, i%7))
	}
	conf.add("sinks", "k19", last+"\nchannel = c7")
	return conf.String()
}

const fitsItsWidth = `document.documentElement.scrollWidth <= innerWidth && $$("article").every((a) => a.scrollWidth <= a.clientWidth)`

func brokenSinkAmongMany(_ *testing.T, s *scene) {
	s.watch(many(rig.To("avro", rig.FreePort(s.t))))
	s.shows("#verdict", `Critical Sink k19 cannot deliver\.`)
	s.shows(".problem:first-of-type", `Sink k19 cannot deliver.*Cause .*connection refused.*Since `+moment+
		`.*Channel c7 holds 20 events.*Source r7 is held up.*Next \w`)
	s.shows("#sink-k19", `failing since `+moment+`.* Error, `+dated+`: .*connection refused`)
	s.shows("#source-r7", `waiting for room since `+moment)
	s.shows("#channel-c7", `20 of 20 \(capacity\).*oldest event: `+moment)
	s.shows("#source-r0", `flowing since .*feeds c0, c1 [\d,]+ events in, [\d.]+ k?B`)
	s.shows("#flow-channel-c1 .reference", `^source r0 flowing$`)
	s.want(`$$(".component").length == 40`, `$(".flow").id == "flow-channel-c7"`)

	for _, size := range [][2]int{{1280, 720}, {390, 844}} {
		s.resize(size[0], size[1])
		s.eval("scrollTo(0, 0)")
		s.want(fitsItsWidth, `box(".problem").bottom < innerHeight`, `box("#sink-k19").width > 300`)
		s.click(".problem a")
		s.await(`box("#sink-k19").top > 0 && box("#sink-k19").bottom < innerHeight && document.activeElement.id == "sink-k19"`)
	}
}

func lostEvents(_ *testing.T, s *scene) {
	var conf topology
	conf.flow("web", "type = seq\ntotalEvents = 7\nselector.type = multiplexing\nselector.header = site\nselector.mapping.eu = web", memory, null)
	conf.flow("app", "type = seq\ntotalEvents = 3\ninterceptors = i\ninterceptors.i.type = parse\n"+
		"interceptors.i.format = access\ninterceptors.i.onError = drop", memory, null)
	s.watch(conf.String())
	s.shows("#verdict", `Critical Source \w+ has lost`)
	s.shows(problem("source-web"), `Source web has lost 7 events.*Cause unrouted.*Last `+moment+` Next \w`)
	s.shows(problem("source-app"), `Source app has lost 3 events.*Cause \w.*Last `+moment)
	s.shows("#source-web", `Critical .*7 events lost`)
}

func slowSink(t *testing.T, s *scene) {
	slow := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(50 * time.Millisecond) }))
	flow := func(perSecond int) string {
		return rig.Flow(steady(perSecond), memory+"\ncapacity = 100000\ntransactionCapacity = 5", "type = http\nendpoint = "+slow.String())
	}
	s.watch(flow(300))
	s.shows("#channel-c1", `[\d,]+ of 100,000 \(capacity\) grows by [\d,]+ events/s, full in \d+ (s|min) oldest event: `+moment)
	s.shows(problem("channel-c1"), `Warning Channel c1 is filling up: its sinks are slower.*Since `+moment+`.*reaches its capacity of 100,000 in \d`)

	s.reload(flow(1))
	s.shows("#channel-c1 .trend", `shrinks by [\d.]+ events/s, drained in \d+ \w+`)
}

func fullByBytes(t *testing.T, s *scene) {
	s.watch(rig.Flow("type = stress\nsize = 10000", memory+"\ncapacity = 100000\nbyteCapacity = 1000000", rig.To("avro", rig.FreePort(t))))
	s.shows("#channel-c1", `full since .* \d+ kB of \d+ kB \(byteCapacity\)`)
	s.shows(".problem .effects", `It is full, at .*\(byteCapacity\)`)
	s.want(`$("#channel-c1 meter").value > 0.9`)
}

func recoveredFailover(t *testing.T, s *scene) {
	// The backup has failed too, and gets no chance to succeed once the main sink is back.
	var up atomic.Bool
	main := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	var conf topology
	conf.flow("main", steady(5), memory+"\ncapacity = 10000", "type = http\nendpoint = "+main.String())
	conf.add("sinks", "backup", rig.To("avro", rig.FreePort(t))+"channel = main")
	conf.add("sinkgroups", "g1", "sinks = main backup\nprocessor.type = failover\nprocessor.maxpenalty = 1000")
	s.watch(conf.String())
	s.shows("#sink-main", `failing since .* Error, `)
	s.shows("#sink-backup", `failing since .* Error, `)

	up.Store(true)
	s.shows("#sink-main", `flowing since .* Past error, `+dated+`: .*503`)
	s.shows("#sink-backup", `standby since `+moment+`.* Past error, `+dated+`: .*connection refused.* in group g1`)
	s.shows("#verdict", `OK Nothing is stuck`)
	s.want(`!$("#problems")`, `!$(".component .badge")`)
}

func silentSources(t *testing.T, s *scene) {
	logs := t.TempDir()
	long := filepath.Join(logs, strings.Repeat("checkout", 20)+".log")
	rig.Append(t, long, strings.Repeat("a line of the log\n", 10000))
	tail := func(name, groups string) string {
		return "type = TAILDIR\npositionFile = " + filepath.Join(s.home, name+".json") + "\n" + groups
	}
	var conf topology
	conf.flow("none", tail("none", "filegroups = g\nfilegroups.g = "+logs+"/.*txt"), memory, null)
	conf.flow("quiet", rig.Listen("netcat", rig.FreePort(t)), memory, null)
	conf.flow("behind", tail("behind", "filegroups = app\nfilegroups.app = "+logs+"/.*log"), memory, rig.To("avro", rig.FreePort(t)))
	s.watch(conf.String())
	s.shows(problem("source-none"), `Warning Source none matches no file`)
	s.shows("#source-none .files", `g: no file matches`)
	s.shows(problem("source-quiet"), `Source quiet has read nothing.*Since `+moment)
	s.shows("#source-quiet", `idle since `+moment)
	s.shows("#source-behind .files", `app: 1 file, 180 kB behind /\S+checkout\.log 180 kB`)
	s.resize(390, 844)
	s.want(fitsItsWidth)
}

func seldomSender(t *testing.T, s *scene) {
	port := rig.FreePort(t)
	s.watch(rig.Flow(rig.Listen("netcat", port), memory, null))
	sender, err := net.Dial("tcp", rig.Address(port))
	rig.Must(t, err)
	defer sender.Close()
	var sending sync.WaitGroup
	t.Cleanup(sending.Wait)
	sending.Go(func() {
		for ok := true; ok; ok = routine.Sleep(t.Context(), 4*time.Second) {
			fmt.Fprintln(sender, "an event") // The totals show whether it arrives.
		}
	})
	s.shows("#source-r1 .totals", `^(1 event|[1-9]\d* events) in, [1-9]\d* B`)
	for range 5 {
		s.refreshes()
		if rate := s.text("#source-r1 .rate b"); !regexp.MustCompile(`^0\.\d+/s$`).MatchString(rate) {
			t.Errorf("the rate is %q", rate)
		}
	}
	s.await(`$("#source-r1 .chart .area")?.getBBox().height > 0`)
	s.want(`/last 5 minutes: at most 0\.\d/.test($("#source-r1 .chart title").textContent)`)
}

func reloadsAndDrain(t *testing.T, s *scene) {
	conf := rig.Flow(steady(100), memory, rig.To("avro", rig.FreePort(t)))
	s.watch(conf, "--drain-timeout=2m")
	s.reload(conf + "a1.sinks.k1.hostnme = x\n")
	s.shows("header", `reloaded at `+moment)
	s.shows("#problem-warnings", `has 1 warning.*Details \S*flume\.conf:\d+.*hostnme.*Run flume-agent check`)

	s.reload(conf + "a1.sinks.k1.type = avr\n")
	s.shows("header", `reload failed at `+moment)
	s.shows("#problem-reload", `previous configuration runs.*unknown type "avr"`)

	s.agent.Signal(syscall.SIGTERM)
	s.shows("#verdict", `The agent is stopping`)
	s.shows("#problem-stopping", `draining its channels.*Since `+moment+`.*Channel c1 still holds \d+ events`)
	s.shows("#channel-c1", `draining since `+moment)
}

func destinationsDown(t *testing.T, s *scene) {
	closed := rig.Address(rig.FreePort(t))
	busy := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":{"type":"cluster_block_exception","reason":"no master"}}`, http.StatusServiceUnavailable)
	}))
	docs := filepath.Join(t.TempDir(), "docs")
	var conf topology
	conf.flow("kafka", steady(20), memory, "type = kafka\nkafka.topic = logs\nkafka.bootstrap.servers = "+closed)
	conf.flow("hdfs", steady(20), memory, "type = hdfs\nhdfs.path = hdfs://"+closed+"/logs")
	conf.flow("search", steady(20), memory, "type = elasticsearch\nindex = logs\nusername = flume\npassword = hunter2\nendpoint = "+busy.String())
	conf.flow("docs", "type = traversal\nconnector = filesystem\nerrorDelay = 1000\nconnector.root = "+docs, memory, null)
	s.watch(conf.String())
	for card, cause := range map[string]string{
		"sink-kafka": "connection refused", "sink-hdfs": "connection refused", "sink-search": "503", "source-docs": "no such file",
	} {
		s.shows(problem(card), `Critical .*Cause .*`+cause+`.*Since `+moment)
		s.shows("#"+card, `failing since `+moment+`.* Error, `+dated+`: .*`+cause)
	}
	s.want(`!document.body.textContent.includes("hunter2")`)
	s.resize(390, 844)
	s.want(fitsItsWidth)

	rig.Must(t, os.Mkdir(docs, 0o700))
	s.shows("#source-docs", `Past error, `+dated)
}
