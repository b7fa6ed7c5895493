//go:build interop

package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"hash/maphash"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"flume-agent/internal/java/javaregex/regextest"
	"flume-agent/test/rig"
)

// shape appends line n of an input, without its newline. No two lines are the same.
type shape func(dst []byte, n int) []byte

var requests = regextest.AccessLog(4999)

// accessLog is a web server's line of about 200 bytes.
func accessLog(dst []byte, n int) []byte {
	request := requests[n%len(requests)]
	return fmt.Appendf(dst, "%s=%d", request[:bytes.LastIndexByte(request, '=')], n)
}

func syslogLine(dst []byte, n int) []byte {
	return accessLog(append(dst, "<134>Dec 25 10:00:00 web1 nginx: "...), n)
}

func jsonLine(dst []byte, n int) []byte {
	return fmt.Appendf(dst, `{"common":{"uid":"%d","os":"Android 14","channel":"web","version":"v2.1.134"},`+
		`"page":{"id":"detail","item":"%x","during":%d,"from":"list"},"app":"shop%d","ts":%d}`, n, n*7919, n%20000, n%7, 1707436800000+n)
}

func bodyOf(size int) shape {
	return func(dst []byte, n int) []byte {
		end := len(dst) + size
		for dst = fmt.Appendf(dst, "%d ", n); len(dst) < end; n++ {
			dst = append(dst, requests[n%len(requests)]...)
		}
		return dst[:end]
	}
}

// input is a log file, with what it takes to recognise its lines.
type input struct {
	path string
	tally
}

// tally sums up lines, whatever their order and their split between files.
type tally struct {
	lines, bytes int
	hash         uint64
}

var seed = maphash.MakeSeed()

func (t *tally) add(line []byte) {
	t.lines, t.bytes, t.hash = t.lines+1, t.bytes+len(line)+1, t.hash+maphash.Bytes(seed, line)
}

func (t tally) plus(o tally) tally {
	return tally{t.lines + o.lines, t.bytes + o.bytes, t.hash + o.hash}
}

// more returns the next lines after those counted, and counts them.
func (t *tally) more(line shape, count int) string {
	var text []byte
	for range count {
		start := len(text)
		text = line(text, t.lines)
		t.add(text[start:])
		text = append(text, '\n')
	}
	return string(text)
}

// writeInput writes the lines from first up to end, and syncs them so that no writeback falls into a measurement.
func writeInput(t testing.TB, line shape, first, end int) input {
	in := input{path: filepath.Join(t.TempDir(), fmt.Sprintf("from%d.log", first))}
	file, err := os.Create(in.path)
	rig.Must(t, err)
	defer file.Close()
	w := bufio.NewWriterSize(file, 1<<20)
	var text []byte
	for n := first; n < end; n++ {
		text = line(text[:0], n)
		in.add(text)
		_, _ = w.Write(append(text, '\n')) // Flush returns the error.
	}
	rig.Must(t, w.Flush())
	syscall.Sync()
	return in
}

func tallyFiles(t testing.TB, paths []string) (sum tally) {
	for _, path := range paths {
		file, err := os.Open(path)
		rig.Must(t, err)
		lines := bufio.NewScanner(file)
		for lines.Buffer(make([]byte, 1<<20), 0); lines.Scan(); {
			sum.add(lines.Bytes())
		}
		rig.Must(t, lines.Err())
		rig.Must(t, file.Close())
	}
	return sum
}
