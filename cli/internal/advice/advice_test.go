package advice

import (
	"strings"
	"testing"

	"go.uber.org/goleak"
	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/agent"
	"flume-agent/internal/components/catalog"
	"flume-agent/internal/config"
	"flume-agent/internal/config/registry"
	"flume-agent/test/rig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// foreignTypes stand for Java classes and the types of another module. They are never opened.
var foreignTypes = []flume.Type{
	flume.Define(flume.Info{Name: "com.acme.Source"}, func(struct{}, *flume.Env) (flume.Source, error) { return struct{ flume.Source }{}, nil }),
	flume.Define(flume.Info{Name: "com.acme.Etl"}, func(struct{}, *flume.Env) (flume.Interceptor, error) { return struct{ flume.Interceptor }{}, nil }),
}

// wantAdvice checks that the advice is one line that holds want, or none if want is empty.
func wantAdvice(t *testing.T, conf string, system flume.System, want string) {
	t.Helper()
	t.Setenv("TZ", "UTC")
	advised := config.NewReport()
	a := agent.New(agent.Options{
		System: system, Types: append(catalog.All(nil), foreignTypes...), Log: zap.NewNop(),
		Advise: func(system flume.System, outline agent.Outline, _ *config.Report) {
			for i, flow := range outline.Flows {
				outline.Flows[i].Sink = flow.Sink.Reporting(advised)
			}
			for _, all := range [][]config.Section{outline.Sources, outline.Channels} {
				for i, keys := range all {
					all[i] = keys.Reporting(advised)
				}
			}
			Give(system, outline, advised)
		},
	})
	if plan, report := a.Plan(t.Context(), []config.Document{{Name: "f", Text: []byte(conf)}}); plan == nil {
		t.Fatal(report.Err())
	}
	got := advised.Diagnostics()
	if want == "" && len(got) > 0 || want != "" && (len(got) != 1 || !strings.Contains(got[0].String(), want)) {
		t.Errorf("%s%v\n got %v\nwant %s", conf, system, got, want)
	}
}

const (
	memory    = "type = memory"
	seqSource = "type = seq"
	byDay     = "type = hdfs\nhdfs.path = file:///lake/%Y%m%d"
	brokers   = "type = kafka\nkafka.bootstrap.servers = 127.0.0.1:1"
	rejected  = "warning: a1.sinks.k1.hdfs.path: has time escapes, but nothing sets a timestamp header on the events from r1"
	senders   = "note: a1.sinks.k1.hdfs.path: has time escapes, so whoever sends to "
)

func intercepted(source string, interceptors ...string) string {
	source += "\ninterceptors = " + strings.Join([]string{"i", "j"}[:len(interceptors)], " ") + "\n"
	for n, keys := range interceptors {
		source += rig.Keys("interceptors."+"ij"[n:n+1], keys)
	}
	return source
}

func TestWhatSuppliesATimestamp(t *testing.T) {
	const taildirSource, avroSource = "type = TAILDIR\nfilegroups = g\nfilegroups.g = /logs/.*", "type = avro\nbind = 127.0.0.1\nport = 1"
	for _, c := range [][2]string{
		{seqSource, rejected},
		{taildirSource, rejected},
		{taildirSource + "\nheaders.g.timestamp = 1", ""},
		{taildirSource + "\nformat = container", ""},
		{avroSource, senders + "r1"},
		{"type = http\nport = 1", senders + "r1"},
		{"type = syslogudp\nport = 1", ""},
		{brokers + "\nkafka.topics = t", ""},
		{"type = com.acme.Source", ""},
		{intercepted(avroSource, "type = timestamp"), ""},
		{intercepted(avroSource, "type = com.acme.Etl"), ""},
		{intercepted(seqSource, "type = timestamp\nwhen = body == 'a'"), "an interceptor's when or onError"},
		{intercepted(avroSource, "type = timestamp\nwhen = body == 'a'"), senders + "r1"},
		{intercepted(avroSource, "type = timestamp\nwhen = headers.timestamp == ''"), ""},
		{intercepted(seqSource, "type = timestamp", "type = remove_header\nwithName = timestamp\nwhen = body == 'a'"), "an interceptor's when or onError"},
		{intercepted(seqSource, "type = timestamp\nonError = tag"), ""},
		{intercepted(seqSource, "type = json\ntimestamp = at\nonError = tag"), "an interceptor's when or onError"},
		{intercepted(seqSource, "type = json\ntimestamp = at\nonError = tag", "type = timestamp\npreserveExisting = true"), ""},
		{intercepted(seqSource+"\nselector.type = multiplexing\nselector.header = flume.error\nselector.default = c1", "type = json\ntimestamp = at\nonError = tag"), ""},
		{intercepted(seqSource, "type = com.acme.Etl", "type = host"), ""},
		{intercepted(seqSource, "type = org.apache.flume.interceptor.TimestampInterceptor$Builder"), ""},
		{intercepted(seqSource, "type = timestamp\nheaderName = ts"), rejected},
		{intercepted(seqSource, "type = timestamp", "type = remove_header\nwithName = timestamp"), rejected},
		{intercepted(seqSource, "type = timestamp", "type = remove_header\nfromList = a, timestamp"), rejected},
		{intercepted(seqSource, "type = timestamp", "type = remove_header\nmatching = time.*"), rejected},
		{intercepted(seqSource, "type = timestamp", "type = remove_header\nmatching = time"), ""},
		{intercepted(seqSource, "type = host", "type = static"), rejected},
		{intercepted(seqSource, "type = static\nkey = timestamp\nvalue = 1"), ""},
		{intercepted(seqSource, "type = json"), rejected},
		{intercepted(seqSource, "type = parse\nformat = logfmt"), rejected},
		{intercepted(seqSource, "type = parse\nformat = logfmt\ntimestamp = at\nonError = drop"), ""},
		{intercepted(seqSource, "type = parse\nformat = access"), "an interceptor's when or onError"},
		{intercepted(seqSource, "type = timestamp", "type = parse\nformat = access"), ""},
		{intercepted(seqSource, "type = json\ntimestamp = ts"), ""},
		{intercepted(seqSource, "type = expr\nheaders.timestamp = body"), ""},
		{intercepted(seqSource, "type = regex_extractor\nregex = (.*)\nserializers = s\nserializers.s.name = timestamp"), ""},
	} {
		wantAdvice(t, rig.Flow(c[0], memory, byDay), nil, c[1])
	}
}

func TestWhatNeedsATimestamp(t *testing.T) {
	const search = "type = elasticsearch\nendpoint = http://127.0.0.1:1\nindexName = logs-%Y"
	for sink, want := range map[string]string{
		byDay + "\nhdfs.useLocalTimeStamp = TRUE":                     "",
		"type = hdfs\nhdfs.path = file:///lake/%{host}/100%%d":        "",
		"type = hdfs\nhdfs.path = file:///lake\nhdfs.filePrefix = %H": "warning: a1.sinks.k1.hdfs.filePrefix: has time escapes",
		search: "or set useLocalTimeStamp = true",
		"type = file_roll\nsink.directory = /out/%Y": "file_roll has no escapes",
		search + "\nuseLocalTimeStamp = true":        "",
		brokers + "\nkafka.topic = logs-%Y%m":        "warning: a1.sinks.k1.kafka.topic: has time escapes",
	} {
		wantAdvice(t, rig.Flow(seqSource, memory, sink), nil, want)
	}
}

func TestEventsAreFollowedToTheirSink(t *testing.T) {
	const second = "a1.channels = c1 c2\na1.channels.c2.type = memory\na1.sinks = k1 k2\na1.sinks.k2.type = null\na1.sinks.k2.channel = c2\n"
	flow, stamped := rig.Flow(seqSource, memory, byDay), intercepted(seqSource, "type = timestamp")
	for _, c := range [][2]string{
		{flow + second + "a1.sources.r1.channels = c2", ""},
		{flow + second + "a1.sources.r1.channels = c2\na1.sinks.k2.deadLetterChannel = c1", rejected},
		{flow + second + "a1.sources.r1.channels = c1 c2\na1.sources.r1.selector.type = multiplexing\na1.sources.r1.selector.default = c2", ""},
		{flow + "a1.sources = r1 r2\n" + rig.Keys("a1.sources.r2", stamped+"channels = c1"), rejected},
		{rig.Flow(seqSource, brokers, byDay) + "a1.sources =", senders + "c1"},
		{rig.Flow(stamped, brokers+"\nparseAsFlumeEvent = false", byDay), "the Kafka channel c1 keeps no timestamp header"},
	} {
		wantAdvice(t, c[0], nil, c[1])
	}
}

func TestAKafkaSinkWithNoTopic(t *testing.T) {
	const mirrored = "type = kafka\nkafka.bootstrap.servers = 127.0.0.1:2\nkafka.topics = t"
	const warning = "warning: a1.sinks.k1.kafka.topic: is not set, so events without a topic header go to the topic default-flume-topic"
	for _, c := range [][3]string{
		{seqSource, "", warning},
		{seqSource, "kafka.topic = t", ""},
		{seqSource, "topic = t", ""},
		{mirrored, "", ""},
		{mirrored + "\nsetTopicHeader = false", "", warning},
		{mirrored, "allowTopicOverride = false", "every event goes to the topic default-flume-topic"},
		{intercepted(seqSource, "type = static\nkey = to\nvalue = t"), "topicHeader = to", ""},
	} {
		wantAdvice(t, rig.Flow(c[0], memory, brokers+"\n"+c[1]), nil, c[2])
	}
}

func TestWhatTwoComponentsCannotShare(t *testing.T) {
	const file, tail = "type = file\n", "type = TAILDIR\nfilegroups = g\nfilegroups.g = /logs/.*\n"
	const local, everywhere = "type = avro\nbind = 127.0.0.1\nport = 41", "type = http\nport = 41"
	for _, c := range [][3]string{
		{file + "dataDirs = /a", file + "dataDirs = /b", "error: a1.channels.c2.checkpointDir: the default checkpointDir is in use by a1.channels.c1 too"},
		{file + "checkpointDir = /a\ndataDirs = /a,/b", file + "dataDirs = /c, /b/", "dataDirs: /b is in use"},
		{file + "checkpointDir = /a\ndataDirs = /a", file, ""},
		{file + "dataDirs = /a", "type = SPILLABLEMEMORY", "the default checkpointDir"},
		{file, "type = SPILLABLEMEMORY\noverflowCapacity = 0", ""},
	} {
		wantAdvice(t, "a1.channels = c1 c2\n"+rig.Keys("a1.channels.c1", c[0])+rig.Keys("a1.channels.c2", c[1]), nil, c[2])
	}
	for _, c := range [][3]string{
		{tail, tail, "error: a1.sources.r2.positionFile: the default positionFile is in use by a1.sources.r1 too"},
		{tail, tail + "positionFile = /p.json", ""},
		{local, everywhere, "error: a1.sources.r2.port: port 41 is in use by a1.sources.r1 too"},
		{local, "type = multiport_syslogtcp\nhost = 127.0.0.1\nports = 40 41", "ports: port 41 is in use"},
		{local, everywhere + "\nbind = 127.0.0.2", ""},
		{local, "type = syslogudp\nport = 41", ""},
		{"type = http\nport = 0", "type = http\nport = 0", ""},
	} {
		wantAdvice(t, rig.Flow(c[0], memory, "type = null")+"a1.sources = r1 r2\n"+rig.Keys("a1.sources.r2", c[1]+"\nchannels = c1"), nil, c[2])
	}
}

func TestSystemProperties(t *testing.T) {
	for property, want := range map[string]string{
		"flume.root.logger=INFO,console":  "",
		"flume.root.logger=DEBUG,console": "command line: warning: -Dflume.root.logger: the built-in components ignore it; set up the log with --log-level",
		"file.encoding=UTF-8":             "",
		"file.encoding=GBK":               "warning: -Dfile.encoding",
		"flume.monitoring.type=HTTP":      "",
		"flume.monitoring.type=ganglia":   "warning: -Dflume.monitoring.type",
		"jdk.tls.client.protocols=TLSv1":  "warning: -Djdk.tls.client.protocols",
		"com.sun.management.jmxremote":    "warning: -Dcom.sun.management.jmxremote",
		"socksProxyHost=p":                "warning: -DsocksProxyHost",
		"http.proxyHost=p":                "",
		"http.proxyHost=p:3128":           "warning: -Dhttp.proxyHost: must be a bare host name",
		"user.timezone=GMT+8":             "",
		"user.timezone=UTC+8":             `-Duser.timezone: unknown time zone "UTC+8"; write a name such as UTC, Asia/Shanghai or GMT+8; local time is now UTC+00:00`,
		"our.own=1":                       "",
	} {
		key, value, _ := strings.Cut(property, "=")
		wantAdvice(t, rig.Flow(seqSource, memory, "type = null"), flume.System{key: value}, want)
	}
}

// A new built-in type would otherwise be taken for a foreign one, and silence the warnings.
func TestEveryBuiltInTypeIsKnown(t *testing.T) {
	ofType := func(name string) settings {
		report := config.NewReport()
		return settings{config.Parse([]config.Document{{Text: []byte("type = " + name)}}, report).Section("", report)}
	}
	for _, spec := range registry.Of[flume.Source](catalog.All(nil)) {
		if sourceSupply(timestampHeader, ofType(spec.Name)) == unknown && spec.Name != registry.Java {
			t.Errorf("sourceSupply does not know %s", spec.Name)
		}
	}
	for _, spec := range registry.Of[flume.Interceptor](catalog.All(nil)) {
		if interceptorSupply(timestampHeader, ofType(spec.Name), never) == unknown && spec.Name != registry.Java {
			t.Errorf("interceptorSupply does not know %s", spec.Name)
		}
	}
}
