//go:build torture

package torture

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"flume-agent/internal/format/compress"
	"flume-agent/internal/format/jsontext"
	"flume-agent/test/rig"
)

// pod is a container whose two streams a runtime writes in pieces, and whose log is rotated between any two of those.
type pod struct {
	*trial
	path     string
	isDocker bool
	// ends holds, for each rotation, a number above all in the rotated file.
	ends []int

	mu sync.Mutex
	// unwritten is what is left of each stream's text.
	unwritten [2][]byte
}

func containerLog(style logStyle) func(*trial) string {
	return func(t *trial) string {
		keys := style(t.audit)
		p := &pod{trial: t, path: t.path("pods", "shop_web_1", "api", "0.log"), isDocker: pick(t.dice, false, true)}
		rig.Must(t, errors.Join(os.MkdirAll(filepath.Dir(p.path), 0o700), os.Mkdir(t.path("containers"), 0o700),
			os.WriteFile(p.path, nil, 0o600), os.Symlink(p.path, t.path("containers", "web_shop_api-1.log"))))
		files := pick(t.dice, t.path("containers", ".*log"), t.path("containers", ".*log"), t.path("pods", "*", "*", ".*"))
		t.note("Docker writes: %t; the source reads %s", p.isDocker, files)
		t.feed(p.write)
		t.feed(p.rotate)
		return keys + fmt.Sprintf(`type = TAILDIR
			format = container
			positionFile = disk/taildir/position.json
			writePosInterval = %d
			filegroups = pods
			filegroups.pods = %s`, pick(t.dice, 50, 50, 3000), files)
	}
}

// write lets go of the lock between its pieces, and leaves no line unfinished.
func (p *pod) write(dice *rand.Rand) (err error) {
	for stream := range p.unwritten {
		_ = p.writeLines(1+dice.IntN(50), func(text []byte) error { p.unwritten[stream] = text; return nil })
	}
	for err == nil && len(p.unwritten[0])+len(p.unwritten[1]) > 0 {
		var lines []byte
		for range 1 + dice.IntN(100) {
			lines = p.appendPiece(lines, dice.IntN(2), pick(dice, 20, 100, 16<<10))
		}
		err = p.append(lines, dice.IntN(len(lines)+1))
		pause(dice, 2*time.Millisecond)
	}
	return err
}

// appendPiece adds a line of the file with up to n bytes of a stream's text.
func (p *pod) appendPiece(lines []byte, stream, n int) []byte {
	text := p.unwritten[stream]
	n = min(n, bytes.IndexByte(text, '\n')+1)
	text, p.unwritten[stream] = text[:n], text[n:]
	now, name := time.Now().UTC().Format(time.RFC3339Nano), []string{"stdout", "stderr"}[stream]
	switch {
	case n == 0:
		return lines
	case p.isDocker:
		return fmt.Appendf(lines, `{"log":%s,"stream":%q,"time":%q}`+"\n", jsontext.AppendString(nil, text), name, now)
	case text[n-1] == '\n':
		return fmt.Appendf(lines, "%s %s F %s", now, name, text)
	}
	return fmt.Appendf(lines, "%s %s P %s\n", now, name, text)
}

// append writes in two parts, so that a reader sees half a line.
func (p *pod) append(lines []byte, cut int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	log, err := os.OpenFile(p.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, first := log.Write(lines[:cut])
	_, second := log.Write(lines[cut:])
	return errors.Join(first, second, log.Close())
}

// rotate never deletes a file that is not delivered.
func (p *pod) rotate(dice *rand.Rand) error {
	pause(dice, time.Second)
	doomed := len(p.ends) - rotatedFiles
	if info, err := os.Stat(p.path); err != nil || info.Size() == 0 || doomed >= 0 && !p.caughtUp(p.ends[doomed]) {
		return err
	}
	if p.isDocker {
		return p.rotateAsDocker()
	}
	return p.rotateAsKubelet()
}

func (p *pod) rotateAsKubelet() error {
	rotated := func(n int) string { return fmt.Sprintf("%s.20261225-%06d", p.path, n) }
	n := len(p.ends)
	if n >= rotatedFiles {
		if err := os.Remove(rotated(n-rotatedFiles) + ".gz"); err != nil {
			return err
		}
	}
	if last := rotated(n - 1); n > 0 {
		text, err := os.ReadFile(last)
		if err := errors.Join(err, os.WriteFile(last+".tmp", compress.Gzip(nil, text), 0o600), os.Rename(last+".tmp", last+".gz"), os.Remove(last)); err != nil {
			return err
		}
	}
	return p.reopen(rotated(n))
}

func (p *pod) rotateAsDocker() error {
	for n := min(len(p.ends), rotatedFiles-1); n > 0; n-- {
		if err := os.Rename(fmt.Sprint(p.path, ".", n), fmt.Sprint(p.path, ".", n+1)); err != nil {
			return err
		}
	}
	return p.reopen(p.path + ".1")
}

func (p *pod) reopen(rotated string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ends = append(p.ends, p.issued())
	return errors.Join(os.Rename(p.path, rotated), os.WriteFile(p.path, nil, 0o600))
}
