//go:build torture

package torture

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"flume-agent/test/rig"
)

// body is the body of event n. Most are short, and a few span many pages.
func body(n int) []byte {
	repeats := n % 13
	if n%997 == 0 {
		repeats = 2000
	}
	return fmt.Appendf(nil, "%d %s.", n, strings.Repeat(strconv.FormatUint(uint64(n)*0x9e3779b97f4a7c15, 36), repeats))
}

// audit numbers events, and holds the sink's files to what was acknowledged.
type audit struct {
	out string
	// withHeader says that each event has its number in the header n.
	withHeader bool

	mu           sync.Mutex
	acknowledged []bool
	// seen follows the files as they grow, only to pace the test. The verdict reads them anew.
	seen            []bool
	offsets         map[string]int64
	newest, settled int
}

func newAudit(out string) *audit { return &audit{out: out, offsets: map[string]int64{}, newest: -1} }

// issue returns the first of count new numbers.
func (a *audit) issue(count int) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.acknowledged, a.seen = append(a.acknowledged, make([]bool, count)...), append(a.seen, make([]bool, count)...)
	return len(a.seen) - count
}

func (a *audit) issued() int { return a.issue(0) }

func (a *audit) acknowledge(first, count int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for i := range count {
		a.acknowledged[first+i] = true
	}
}

// parse returns the number of the event on an output line, if it is intact.
func (a *audit) parse(line []byte) (n int, intact bool) {
	headers, text, _ := bytes.Cut(line, []byte("} "))
	digits, _, _ := bytes.Cut(text, []byte(" "))
	n, err := strconv.Atoi(string(digits))
	want := "{"
	if a.withHeader {
		want = "{n=" + string(digits)
	}
	return n, err == nil && n >= 0 && n < len(a.seen) && string(headers) == want && bytes.Equal(text, append(body(n), '\n'))
}

func (a *audit) follow() {
	entries, _ := os.ReadDir(a.out)
	for _, entry := range entries {
		offset := a.offsets[entry.Name()]
		if info, err := entry.Info(); err != nil || info.Size() <= offset {
			continue
		}
		f, err := os.Open(filepath.Join(a.out, entry.Name()))
		if err != nil {
			continue
		}
		text, _ := io.ReadAll(io.NewSectionReader(f, offset, 1<<40))
		_ = f.Close()
		text = text[:bytes.LastIndexByte(text, '\n')+1]
		a.offsets[entry.Name()] += int64(len(text))
		for line := range bytes.Lines(text) {
			if n, intact := a.parse(line); intact {
				a.seen[n], a.newest = true, max(a.newest, n)
			}
		}
	}
}

func (a *audit) newestSeen() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.follow()
	return a.newest
}

// caughtUp reports whether all acknowledged events below end were seen. None of them may still await its answer.
func (a *audit) caughtUp(end int) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.follow()
	for a.settled < end && (a.seen[a.settled] || !a.acknowledged[a.settled]) {
		a.settled++
	}
	return a.settled >= end
}

type verdict struct {
	acknowledged, repeated int
	lost                   []int
	invented               []string
}

func (a *audit) verdict(t *testing.T) (v verdict) {
	arrived := make([]bool, len(a.seen))
	entries, err := os.ReadDir(a.out)
	rig.Must(t, err)
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(a.out, entry.Name()))
		rig.Must(t, err)
		for line := range bytes.Lines(text) {
			switch n, intact := a.parse(line); {
			case !intact:
				v.invented = append(v.invented, string(line))
			case arrived[n]:
				v.repeated++
			default:
				arrived[n] = true
			}
		}
	}
	for n, acknowledged := range a.acknowledged {
		if acknowledged {
			v.acknowledged++
		}
		if acknowledged && !arrived[n] {
			v.lost = append(v.lost, n)
		}
	}
	return v
}

func TestAuditNoticesEveryFault(t *testing.T) {
	a := newAudit(t.TempDir())
	a.acknowledge(a.issue(5), 4)
	output := fmt.Sprintf("{} %s\n{} %[1]s\n{} %sx\n{} %s\n{} %s", body(0), body(1), body(9), body(3))
	rig.Must(t, os.WriteFile(filepath.Join(a.out, "1"), []byte(output), 0o600))
	if v := a.verdict(t); fmt.Sprint(v.lost) != "[1 2 3]" || len(v.invented) != 3 || v.repeated != 1 {
		t.Fatalf("the verdict is %+v", v)
	}
}
