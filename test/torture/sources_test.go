//go:build torture

package torture

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"flume-agent/flume"
	"flume-agent/internal/net/kafka/kafkatest"
	"flume-agent/internal/net/rpc"
	"flume-agent/internal/net/rpc/avro"
	"flume-agent/internal/observe/metrics"
	"flume-agent/test/rig"
)

// writeLines makes new events. For a file source, being in the file is the acknowledgement.
func (t *trial) writeLines(count int, write func([]byte) error) error {
	first := t.issue(count)
	var text []byte
	for n := first; n < first+count; n++ {
		text = append(text, bytes.Repeat(append(t.text(n), '\n'), t.times(n))...)
	}
	t.acknowledge(first, count)
	return write(text)
}

// spooledFiles has its folder on the agent's disk, since the source marks there which files are done.
func spooledFiles(t *trial) string {
	agent := t.nodes[0]
	spool, draft := filepath.Join(agent.disk, "spool"), t.path("draft")
	rig.Must(t, errors.Join(os.Mkdir(draft, 0o700), agent.add(draft, spool)))
	t.feed(func(dice *rand.Rand) error {
		defer pause(dice, 100*time.Millisecond)
		return t.writeLines(1+dice.IntN(1000), func(text []byte) error {
			// The source waits for a new file to settle, and most runs are over sooner.
			settled := time.Now().Add(-time.Minute)
			return errors.Join(os.WriteFile(draft, text, 0o600), os.Chtimes(draft, settled, settled), agent.add(draft, filepath.Join(spool, strconv.Itoa(t.issued()))))
		})
	})
	return fmt.Sprintf("type = spooldir\ndeserializer.maxLineLength = 100000\npollDelay = 20\nspoolDir = %s\n%s", spool,
		pick(t.dice, "deletePolicy = immediate", "trackingPolicy = rename", "trackingPolicy = tracker_dir"))
}

// documents adds files to a tree, each of which is one event.
func documents(t *trial) string {
	root, draft := t.path("documents"), t.path("draft")
	rig.Must(t, os.Mkdir(root, 0o700))
	t.feed(func(dice *rand.Rand) error {
		defer pause(dice, 10*time.Millisecond)
		n := t.issue(1)
		t.acknowledge(n, 1)
		dir := filepath.Join(root, strconv.Itoa(dice.IntN(4)))
		return errors.Join(os.WriteFile(draft, body(n), 0o600), os.MkdirAll(dir, 0o700), os.Rename(draft, filepath.Join(dir, fmt.Sprint(n, ".txt"))))
	})
	return fmt.Sprintf("type = traversal\nconnector = filesystem\nconnector.root = %s\nstateDir = disk/traversal\npollDelay = 30\nbatchSize = %d",
		root, pick(t.dice, 2, 500))
}

// kafkaTopic is read by a source that keeps its partitions: as fixed ones, or as the group's one lasting member.
func kafkaTopic(t *trial) string {
	const partitions = 3
	cluster := kafkatest.NewFake(t, kfake.SeedTopics(partitions, "logs"))
	producer, err := kgo.NewClient(kgo.SeedBrokers(cluster.Bootstrap), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	rig.Must(t, err)
	t.Cleanup(producer.Close)
	t.feed(func(dice *rand.Rand) error {
		records := make([]*kgo.Record, 1+dice.IntN(100))
		first := t.issue(len(records))
		for i := range records {
			records[i] = &kgo.Record{Topic: "logs", Partition: dice.Int32N(partitions), Value: body(first + i)}
		}
		t.acknowledge(first, len(records))
		return producer.ProduceSync(t.Context(), records...).FirstErr()
	})
	return cluster.Keys("type = kafka\nkafka.consumer.auto.offset.reset = earliest\n", "consumer") +
		pick(t.dice, "kafka.partitions = logs:0,1,2", "kafka.topics = logs\nkafka.consumer.group.instance.id = only")
}

// logStyle sets what an application writes, and returns the keys that it takes to read that.
type logStyle func(*audit) string

func plainLines(*audit) string { return "" }

// identicalLines writes some lines many times in a row, so that only their number shows a loss or a repeat.
func identicalLines(a *audit) string {
	a.times = func(n int) int { return 1 + when(n%10 == 1, 1) + when(n%500 == 2, 300) }
	return ""
}

// stackTraces has a timeout that no pause of the writer, in the middle of an event, comes near.
func stackTraces(a *audit) string {
	a.text = func(n int) []byte { return append(body(n), strings.Repeat("\n\tat frame", n%4)...) }
	return "multiline.startPattern = ^[0-9]\nmultiline.timeout = 2000\n"
}

// rotatedFiles is how many old logs logrotate keeps.
const rotatedFiles = 6

// application writes a log, which logrotate rotates whether or not the agent runs.
type application struct {
	*trial
	mode, path, conf string
	// ends holds, for each rotation, a number above all in the rotated file.
	ends []int

	mu  sync.Mutex
	log *os.File
}

func rotatedLog(mode string, style logStyle) func(*trial) string {
	return func(t *trial) string {
		keys := style(t.audit)
		a := &application{trial: t, mode: mode, path: t.path("logs", "app.log"), conf: t.path("logrotate.conf")}
		rig.Must(t, os.Mkdir(filepath.Dir(a.path), 0o700))
		rig.Must(t, os.WriteFile(a.conf, fmt.Appendf(nil, "%s {\nrotate %d\n%s\n}\n", a.path, rotatedFiles, mode), 0o600))
		rig.Must(t, a.reopen())
		t.Cleanup(func() { _ = a.log.Close() })
		interval := pick(t.dice, 50, 50, 3000)
		t.feed(a.write)
		t.feed(a.rotate)
		return keys + fmt.Sprintf("type = TAILDIR\npositionFile = disk/taildir/position.json\nwritePosInterval = %d\nfilegroups = logs\nfilegroups.logs = %s.*",
			interval, a.path)
	}
}

// write stops in the middle of a line, as a buffered logger does.
func (a *application) write(dice *rand.Rand) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.writeLines(1+dice.IntN(100), func(text []byte) error {
		cut := dice.IntN(len(text))
		_, first := a.log.Write(text[:cut])
		_, second := a.log.Write(text[cut:])
		return errors.Join(first, second)
	})
}

func (a *application) reopen() (err error) {
	_ = a.log.Close()
	a.log, err = os.OpenFile(a.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return err
}

// rotate never has logrotate itself lose a line: by deleting a file that is not
// delivered, or by truncating what was written after it made its copy.
func (a *application) rotate(dice *rand.Rand) error {
	pause(dice, 300*time.Millisecond)
	if doomed := len(a.ends) - rotatedFiles; doomed >= 0 && !a.caughtUp(a.ends[doomed+1]) {
		return nil
	}
	logrotate := exec.Command("logrotate", "--force", "--state", a.conf+".state", a.conf)
	if a.mode == "copytruncate" {
		a.mu.Lock()
	}
	output, err := logrotate.CombinedOutput()
	if a.mode != "copytruncate" {
		a.mu.Lock()
	}
	defer a.mu.Unlock()
	if err != nil {
		return fmt.Errorf("logrotate: %w: %s", err, output)
	}
	a.ends = append(a.ends, a.issued())
	return a.reopen()
}

func avroClients(t *trial) string {
	port := rig.FreePort(t)
	t.text = func(n int) []byte { return fmt.Appendf(nil, "{n=%d} %s", n, body(n)) }
	for range 4 {
		client := rpc.NewHost(rig.Address(port), &rpc.Dialer{
			Protocol: new(avro.Protocol), ConnectTimeout: rig.Patience, RequestTimeout: rig.Patience, Counters: metrics.SinkOf(metrics.NewSet()),
		}, 1)
		t.Cleanup(client.Reset)
		t.feed(func(dice *rand.Rand) error {
			events := make([]flume.Event, 1+dice.IntN(60))
			first := t.issue(len(events))
			for i := range events {
				events[i] = flume.Event{Headers: flume.Headers{{Key: "n", Value: strconv.Itoa(first + i)}}, Body: body(first + i)}
			}
			if client.Send(t.feeding, events) == nil {
				t.acknowledge(first, len(events))
			}
			return nil
		})
	}
	return rig.Listen("avro", port)
}
