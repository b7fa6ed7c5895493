//go:build torture

package torture

import (
	"compress/gzip"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"

	"flume-agent/test/rig"
)

// rotation is a way to rotate a log.
type rotation string

const (
	byRename       rotation = "rename"
	byCopyTruncate rotation = "copytruncate"
	byGzip         rotation = "rename and gzip"
	// byLinkTarget is kubelet's: TAILDIR's pattern takes only a link, whose target is renamed.
	byLinkTarget rotation = "rename of a link's target"
)

// rotatingLog is an application's log, which a round rotates when its schedule says so.
type rotatingLog struct {
	round        *round
	rotation     rotation
	path         string
	maxOpenFiles int
	rotations    int

	mu   sync.Mutex
	file *os.File
	// first is at most the number of the file's first event.
	first int
}

func newRotatingLog(r *round) *rotatingLog {
	l := &rotatingLog{
		round: r, path: r.path("logs", "app.log"),
		rotation: pick(r.dice, byRename, byCopyTruncate, byGzip, byLinkTarget), maxOpenFiles: pick(r.dice, 2, 512),
	}
	rig.Must(r, os.Mkdir(r.path("logs"), 0o700))
	if l.rotation == byLinkTarget {
		l.path = r.path("pod", "0.log")
		rig.Must(r, os.Mkdir(r.path("pod"), 0o700))
		rig.Must(r, os.Symlink(l.path, r.path("logs", "app.log")))
	}
	l.reopen()
	r.Cleanup(func() { _ = l.file.Close() })
	r.note("the log rotates by %s, and %d files may be open", l.rotation, l.maxOpenFiles)
	return l
}

// write stops in the middle of a line, as a buffered logger does.
func (l *rotatingLog) write(dice *rand.Rand) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	numbers := l.round.issue(logWriter, 1+dice.IntN(50))
	l.round.update(numbers, accept)
	text := lines("", numbers)
	cut := dice.IntN(len(text))
	_, first := l.file.Write(text[:cut])
	_, second := l.file.Write(text[cut:])
	return errors.Join(first, second)
}

func (l *rotatingLog) reopen() {
	_ = l.file.Close()
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	rig.Must(l.round, err)
	l.file, l.first = file, l.round.issued()
}

func (l *rotatingLog) rotate() {
	r := l.round
	l.mu.Lock()
	defer l.mu.Unlock()
	// A file that comes and goes outside the pattern before the agent reads from it is beyond the agent.
	if l.rotation == byLinkTarget && !r.hasArrived(logWriter, l.first) {
		r.note("  not rotated, since nothing in the link's target has arrived")
		return
	}
	l.rotations++
	rotated := fmt.Sprintf("%s.%d", l.path, l.rotations)
	text, err := os.ReadFile(l.path)
	rig.Must(r, err)
	if l.rotation == byCopyTruncate {
		rig.Must(r, os.WriteFile(rotated, text, 0o600))
		rig.Must(r, l.file.Truncate(0))
		return
	}
	rig.Must(r, os.Rename(l.path, rotated))
	l.reopen()
	if l.rotation == byGzip {
		file, err := os.Create(rotated + ".gz")
		rig.Must(r, err)
		packer := gzip.NewWriter(file)
		_, err = packer.Write(text)
		rig.Must(r, errors.Join(err, packer.Close(), file.Close(), os.Remove(rotated)))
	}
}
