//go:build torture

package torture

import (
	"fmt"
	"path/filepath"
	"strings"

	"flume-agent/test/rig"
)

// sender is a source's type, and what feeds it.
type sender string

const (
	avroSender   sender = "avro"
	syslogSender sender = "syslogtcp"
	netcatSender sender = "netcat"
	logWriter    sender = "TAILDIR"
	spoolWriter  sender = "spooldir"
)

func (s sender) replayable() bool { return s == logWriter || s == spoolWriter }

// rejection is what a round does about events that the sink rejects.
type rejection string

const (
	noRejection   rejection = "none are rejected"
	noDeadLetters rejection = "no dead-letter channel"
	deadLetters   rejection = "a dead-letter channel"
	sharedLetters rejection = "a dead-letter channel that the sources feed"
)

// topology is what a config says. Each of its sources feeds one channel, which one sink drains.
type topology struct {
	senders     []sender
	sink        string
	rejection   rejection
	lettersFile bool

	// folder is the main channel's, or empty for a memory channel.
	folder                string
	capacity, segmentSize int
	// diverted puts an avro sink in place of one that writes files, so that it can have an outage.
	diverted bool
	// The rest count edits.
	sourceName, channelName, sinkName     int
	sourceEdit, interceptorEdit, sinkEdit int
}

func (t topology) hasLetters() bool {
	return t.rejection == deadLetters || t.rejection == sharedLetters
}

// inMemory reports whether a route begins with a memory channel.
func (t topology) inMemory(r route) bool {
	if r == archive {
		return t.rejection == sharedLetters && !t.lettersFile
	}
	return t.folder == ""
}

// config returns the text of a topology, with more sources if their keys are given.
func (r *round) config(t topology, more ...string) string {
	var text strings.Builder
	names := map[string][]string{}
	add := func(kind, name, keys string) {
		names[kind] = append(names[kind], name)
		text.WriteString(rig.Keys("a1."+kind+"."+name, keys))
	}

	channel := fmt.Sprint("channel-", t.channelName)
	add("channels", channel, channelKeys(t.folder, t.capacity, t.segmentSize))
	feeds, sink := "\nchannels = "+channel, r.sinkKeys(t)+"\nchannel = "+channel
	if t.hasLetters() {
		folder, capacity := "", 20
		if t.lettersFile {
			folder = "letters"
		}
		if t.rejection == sharedLetters {
			feeds, capacity = feeds+" channel-letters", 500
		}
		add("channels", "channel-letters", channelKeys(folder, capacity, 1<<20))
		add("sinks", "sink-letters", rig.To("avro", r.letters.port)+"channel = channel-letters")
		sink += "\ndeadLetterChannel = channel-letters"
	}
	add("sinks", fmt.Sprint("sink-", t.sinkName), sink)
	for _, s := range t.senders {
		add("sources", fmt.Sprintf("source-%s-%d", s, t.sourceName), r.sourceKeys(s, t.sourceEdit)+feeds+fmt.Sprintf(`
			interceptors = time edit
			interceptors.time.type = regex_extractor
			interceptors.time.regex = %s
			interceptors.time.serializers = s
			interceptors.time.serializers.s.name = timestamp
			interceptors.edit.type = static
			interceptors.edit.value = %d`, undatedPattern, t.interceptorEdit))
	}
	for i, keys := range more {
		add("sources", fmt.Sprint("source-more-", i), keys+feeds)
	}
	for _, kind := range []string{"sources", "channels", "sinks"} {
		fmt.Fprintf(&text, "a1.%s = %s\n", kind, strings.Join(names[kind], " "))
	}
	return text.String()
}

func channelKeys(folder string, capacity, segmentSize int) string {
	keys := fmt.Sprintf("capacity = %d\ntransactionCapacity = %d\nkeep-alive = 1\n", capacity, min(capacity, 100))
	if folder == "" {
		return keys + "type = memory"
	}
	return keys + fmt.Sprintf(`type = file
		checkpointDir = %s/checkpoint
		dataDirs = %[1]s/data
		minimumRequiredSpace = 0
		maxFileSize = %d`, folder, segmentSize)
}

func (r *round) sourceKeys(s sender, edit int) string {
	longest := 100_000 + edit
	switch s {
	case avroSender:
		return rig.Listen("avro", r.ports[s]) + fmt.Sprint("maxEventSize = ", longest)
	case netcatSender:
		return rig.Listen("netcat", r.ports[s]) + fmt.Sprint("ack-every-event = false\nmax-line-length = ", longest)
	case syslogSender:
		return fmt.Sprintf("type = syslogtcp\nhost = 127.0.0.1\nport = %d\neventSize = %d", r.ports[s], longest)
	case spoolWriter:
		return fmt.Sprintf(`type = spooldir
			spoolDir = %s
			deletePolicy = immediate
			pollDelay = 20
			deserializer.maxLineLength = %d`, r.path("spool"), longest)
	default:
		return fmt.Sprintf(`type = TAILDIR
			positionFile = position.json
			writePosInterval = 50
			maxBackoffSleep = 250
			maxOpenFiles = %d
			filegroups = logs
			filegroups.logs = %s.*
			maxEventSize = %d`, r.log.maxOpenFiles, r.path("logs", "app"), longest)
	}
}

func (r *round) sinkKeys(t topology) string {
	batch := 100 - t.sinkEdit%50
	switch {
	case t.sink == "avro" || t.diverted:
		return rig.To("avro", r.collector.port) + fmt.Sprint("request-timeout = 20000\nbatch-size = ", batch)
	case t.sink == "file_roll":
		return fmt.Sprintf("type = file_roll\nsink.directory = %s\nsink.rollInterval = %d\nsink.batchSize = %d", r.output.dir, t.sinkEdit%2, batch)
	default:
		return fmt.Sprintf(`type = hdfs
			hdfs.path = file://%s
			hdfs.useLocalTimeStamp = %t
			hdfs.fileType = DataStream
			hdfs.rollSize = 0
			hdfs.rollCount = %d
			hdfs.batchSize = %d`, filepath.Join(r.output.dir, "%S"), t.rejection == noRejection, t.sinkEdit%2*300, batch)
	}
}
