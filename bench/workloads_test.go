//go:build interop

package bench

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/net/rpc"
	"flume-agent/internal/net/rpc/avro"
	"flume-agent/internal/net/tlsconf/tlstest"
	"flume-agent/internal/observe/metrics"
	"flume-agent/test/rig"
)

// workload is an input and the agents that move it. Both contenders get the same configs.
type workload struct {
	name  string
	line  shape
	lines int
	start func(*site)
}

var headline = []workload{
	{"tail", accessLog, 5_000_000, tailThrough("", memory)},
	{"durable", accessLog, 5_000_000, tailThrough("", "type = file")},
	{"hop", accessLog, 5_000_000, hop{kind: "avro"}.start},
	{"thrift", accessLog, 5_000_000, hop{kind: "thrift"}.start},
	{"route", accessLog, 5_000_000, route},
	{"syslog", syslogLine, 5_000_000, syslog},
}

var everyday = []workload{
	{"defaults-memory", accessLog, 3_000_000, defaultSizes("type = memory")},
	{"defaults-file", accessLog, 1_000_000, defaultSizes("type = file")},
	{"defaults-file-100", accessLog, 2000, defaultSizes("type = file\ncapacity = 100\ntransactionCapacity = 100")},
	{"distant", accessLog, 3_000_000, distantHop("type = memory\ncapacity = 100000")},
	{"distant-file", accessLog, 1_000_000, distantHop("type = file")},
	{"clients-100", accessLog, 2_000_000, avroClients(100)},
	{"clients-1000", accessLog, 2_000_000, avroClients(1000)},
	{"deflate", accessLog, 2_000_000, hop{kind: "avro", both: "compression-type = deflate\n"}.start},
	{"tls", accessLog, 3_000_000, hop{kind: "avro", tls: true}.start},
	{"bodies-50B", bodyOf(50), 10_000_000, hop{kind: "avro"}.start},
	{"bodies-100KiB", bodyOf(100 << 10), 10_000, hop{kind: "avro", batch: 100}.start},
	{"headers-10", accessLog, 3_000_000, hop{kind: "avro", source: staticHeaders(10)}.start},
	{"regex-access-log", accessLog, 3_000_000, tailThrough(extractor(accessLogRegex, 11), memory)},
	{"regex-words", accessLog, 3_000_000, tailThrough(extractor(`(ERROR|WARN|FATAL)`, 1), memory)},
	{"json", jsonLine, 3_000_000, jsonFields},
}

const (
	memory         = "type = memory\ncapacity = 100000\ntransactionCapacity = 1000"
	accessLogRegex = `^(\S+) (\S+) (\S+) \[([^\]]+)\] "(\w+) (\S+) ([^"]*)" (\d{3}) (\d+|-) "([^"]*)" "([^"]*)"`
)

// taildir polls often, so that Flume's sleeps do not count against it.
func (s *site) taildir(batch int) string {
	return fmt.Sprintf("type = TAILDIR\nfilegroups = g\nfilegroups.g = %s/.*log\nbatchSize = %d\nmaxBackoffSleep = 20\nbackoffSleepIncrement = 10\n", s.logs, batch)
}

func (s *site) fileRoll(name string, batch int) string {
	dir := filepath.Join(s.out, name)
	rig.Must(s, os.MkdirAll(dir, 0o700))
	return rig.FileRoll(dir) + fmt.Sprintf("sink.batchSize = %d\n", batch)
}

func tailThrough(interceptors, channel string) func(*site) {
	return func(s *site) { s.start(rig.Flow(s.taildir(1000)+interceptors, channel, s.fileRoll("k1", 1000))) }
}

func defaultSizes(channel string) func(*site) {
	return func(s *site) { s.start(rig.Flow(s.taildir(100), channel, s.fileRoll("k1", 100))) }
}

// hop is a sender that tails, and a collector that writes.
type hop struct {
	kind, source, both string
	tls                bool
	batch              int
}

func (h hop) start(s *site) {
	port, batch, channel := rig.FreePort(s), 1000, memory
	if h.batch != 0 {
		batch, channel = h.batch, fmt.Sprintf("type = memory\ncapacity = %d\ntransactionCapacity = %d", 10*h.batch, h.batch)
	}
	listen, send := rig.Listen(h.kind, port)+h.both, rig.To(h.kind, port)+h.both+fmt.Sprintf("batch-size = %d\n", batch)
	if h.tls {
		authority := tlstest.NewAuthority(s)
		listen += "ssl = true\n" + authority.Issue("127.0.0.1").KeystoreKeys()
		send += "ssl = true\n" + authority.TruststoreKeys()
	}
	s.start(rig.Flow(listen, channel, s.fileRoll("k1", batch)), port)
	s.start(rig.Flow(s.taildir(batch)+h.source, channel, send))
}

// distantHop has default batches cross a link that adds 50 ms to the round trip.
func distantHop(channel string) func(*site) {
	return func(s *site) {
		port := rig.FreePort(s)
		s.start(rig.Flow(rig.Listen("avro", port), channel, s.fileRoll("k1", 100)), port)
		s.start(rig.Flow(s.taildir(100), channel, rig.To("avro", rig.Delay(s, port, 50*time.Millisecond))))
	}
}

func staticHeaders(count int) string {
	names, keys := "interceptors =", ""
	for i := range count {
		names += fmt.Sprint(" i", i)
		keys += rig.Keys(fmt.Sprint("interceptors.i", i), fmt.Sprintf("type = static\nkey = header%d\nvalue = some value %[1]d", i))
	}
	return names + "\n" + keys
}

// extractor returns an interceptor that puts a regex's groups into the headers h0, h1 and so on.
func extractor(regex string, groups int) string {
	names, keys := "serializers =", ""
	for i := range groups {
		names += fmt.Sprint(" s", i)
		keys += fmt.Sprintf("serializers.s%d.name = h%[1]d\n", i)
	}
	return "interceptors = regex\n" + rig.Keys("interceptors.regex",
		"type = regex_extractor\nregex = "+strings.ReplaceAll(regex, `\`, `\\`)+"\n"+names+"\n"+keys)
}

// jsonFields takes two fields from each line. Flume has no json interceptor, so it gets a regex, which does not validate.
func jsonFields(s *site) {
	interceptor := "interceptors = i\ninterceptors.i.type = json\ninterceptors.i.headers.app = app\ninterceptors.i.timestamp = ts\n"
	if s.isFlume {
		interceptor = extractor(`"app":"([^"]*)","ts":(\d+)`, 2)
	}
	tailThrough(interceptor, memory)(s)
}

func route(s *site) {
	source := s.taildir(1000) + extractor(`HTTP/1\.\d" (\d{3})`, 1) + `interceptors = now regex
		interceptors.now.type = timestamp
		selector.type = multiplexing
		selector.header = h0
		selector.mapping.200 = c1
		selector.default = c2
		channels = c1 c2`
	s.start("a1.sources = r1\na1.channels = c1 c2\na1.sinks = k1 k2\n" + rig.Keys("a1.sources.r1", source) +
		rig.Keys("a1.channels.c1", memory) + rig.Keys("a1.sinks.k1", s.fileRoll("k1", 1000)+"channel = c1") +
		rig.Keys("a1.channels.c2", memory) + rig.Keys("a1.sinks.k2", s.fileRoll("k2", 1000)+"channel = c2"))
}

func syslog(s *site) {
	port := rig.FreePort(s)
	source := fmt.Sprintf("type = multiport_syslogtcp\nhost = 127.0.0.1\nports = %d\nbatchSize = 1000\nreadBufferBytes = 65536\nkeepFields = all", port)
	s.start(rig.Flow(source, memory, s.fileRoll("k1", 1000)), port)
	conn, err := net.Dial("tcp", rig.Address(port))
	rig.Must(s, err)
	s.Cleanup(func() { _ = conn.Close() })
	s.feeder = func(in input) func() {
		return func() {
			file, err := os.Open(in.path)
			rig.Must(s, err)
			defer file.Close()
			_, err = io.Copy(conn, file)
			rig.Must(s, err)
		}
	}
}

// avroClients has that many connections send batches of 100 into one file channel.
func avroClients(clients int) func(*site) {
	return func(s *site) {
		port := rig.FreePort(s)
		s.start(rig.Flow(rig.Listen("avro", port), "type = file\ncapacity = 10000000", s.fileRoll("k1", 1000)), port)
		host := avroHost(s, port, clients)
		s.feeder = func(in input) func() {
			batches := readBatches(s, in, 100)
			return func() {
				var senders sync.WaitGroup
				for range clients {
					senders.Go(func() {
						for batch := range batches {
							if err := host.Send(s.Context(), batch); err != nil {
								s.Error(err)
								return
							}
						}
					})
				}
				senders.Wait()
			}
		}
	}
}

func avroHost(s *site, port, connections int) *rpc.Host {
	host := rpc.NewHost(rig.Address(port), &rpc.Dialer{
		Protocol: new(avro.Protocol), ConnectTimeout: rig.Patience, RequestTimeout: rig.Patience, Counters: metrics.SinkOf(metrics.NewSet()),
	}, connections)
	s.Cleanup(host.Reset)
	return host
}

func readBatches(s *site, in input, size int) <-chan []flume.Event {
	text, err := os.ReadFile(in.path)
	rig.Must(s, err)
	events := make([]flume.Event, 0, in.lines)
	for line := range bytes.Lines(text) {
		events = append(events, flume.Event{Body: line[:len(line)-1]})
	}
	batches := make(chan []flume.Event, in.lines/size+1)
	defer close(batches)
	for batch := range slices.Chunk(events, size) {
		batches <- batch
	}
	return batches
}
