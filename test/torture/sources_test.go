//go:build torture

package torture

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"flume-agent/flume"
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
		text = append(append(text, body(n)...), '\n')
	}
	t.acknowledge(first, count)
	return write(text)
}

func spooledFiles(t *trial) string {
	spool, draft := filepath.Join(t.home, "spool"), filepath.Join(t.home, "draft")
	rig.Must(t, os.Mkdir(spool, 0o700))
	t.feed(func(dice *rand.Rand) error {
		defer pause(dice, 40*time.Millisecond)
		return t.writeLines(1+dice.IntN(1000), func(text []byte) error {
			return errors.Join(os.WriteFile(draft, text, 0o600), os.Rename(draft, filepath.Join(spool, strconv.Itoa(t.issued()))))
		})
	})
	return "type = spooldir\ndeletePolicy = immediate\ndeserializer.maxLineLength = 100000\npollDelay = 20\nspoolDir = " + spool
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

func rotatedLog(mode string) func(*trial) string {
	return func(t *trial) string {
		a := &application{trial: t, mode: mode, path: filepath.Join(t.home, "logs", "app.log"), conf: filepath.Join(t.home, "logrotate.conf")}
		rig.Must(t, os.Mkdir(filepath.Dir(a.path), 0o700))
		rig.Must(t, os.WriteFile(a.conf, fmt.Appendf(nil, "%s {\nrotate %d\n%s\n}\n", a.path, rotatedFiles, mode), 0o600))
		rig.Must(t, a.reopen())
		t.Cleanup(func() { t.Logf("%d rotations", len(a.ends)) })
		t.feed(a.write)
		t.feed(a.rotate)
		return "type = TAILDIR\npositionFile = position.json\nwritePosInterval = 50\nfilegroups = logs\nfilegroups.logs = " + a.path + ".*"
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
	t.withHeader = true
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
