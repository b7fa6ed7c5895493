package e2e

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"flume-agent/test/rig"
)

const hdfsNoRolling = "type = hdfs\nhdfs.timeZone = UTC\nhdfs.rollInterval = 0\nhdfs.rollSize = 0\nhdfs.rollCount = 0\nhdfs.batchSize = 1000\n"

// hdfsFlow tails home/app.log into a sink.
func hdfsFlow(home, interceptor, sink string) string {
	return rig.Flow("type = TAILDIR\nbatchSize = 1000\nfilegroups = g\nfilegroups.g = "+home+"/app.log\ninterceptors = i\n"+
		rig.Keys("interceptors.i", interceptor), "type = memory\ncapacity = 100000\ntransactionCapacity = 1000", sink)
}

const hdfsTimeFromLine = "type = regex_extractor\nregex = ^(\\\\d+)\nserializers = s\nserializers.s.name = timestamp"

// hdfsLog writes lines of 198 bytes that begin with a time, which goes round that many hours.
func hdfsLog(t testing.TB, path string, lines, hours int) {
	f, err := os.Create(path)
	rig.Must(t, err)
	w, filler := bufio.NewWriter(f), strings.Repeat("x", 174)
	for n := range lines {
		fmt.Fprintf(w, "%d %08d %s\n", 1707436800000+int64(n%hours)*3600_000, n, filler)
	}
	rig.Must(t, w.Flush())
	rig.Must(t, f.Close())
}

// hdfsFiles returns the files below dir, and the sum of their sizes.
func hdfsFiles(dir string) (paths []string, size int64) {
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			if info, err := d.Info(); err == nil {
				paths, size = append(paths, path), size+info.Size()
			}
		}
		return nil
	})
	return paths, size
}

func TestHDFSSinkLosesNothingToKillsAndReloads(t *testing.T) {
	t.Parallel()
	const lines, hours = 100_000, 3
	home, out := t.TempDir(), t.TempDir()
	hdfsLog(t, home+"/app.log", lines, hours)
	conf := hdfsFlow(home, hdfsTimeFromLine, hdfsNoRolling+"hdfs.path = file://"+out+"/%H\nhdfs.fileType = CompressedStream\nhdfs.codeC = gzip")
	for range 3 {
		_, before := hdfsFiles(out)
		agent := rig.Start(t, home, conf)
		for deadline := time.Now().Add(time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
			if _, size := hdfsFiles(out); size > before {
				break
			}
		}
		agent.Kill()
	}
	agent := rig.Start(t, home, conf)
	agent.Await("the whole log to be committed", func() bool {
		positions, _ := os.ReadFile(home + "/.flume/taildir_position.json")
		return strings.Contains(string(positions), fmt.Sprint(lines*198))
	})
	rig.Must(t, os.WriteFile(rig.ConfPath(home), []byte(conf+"a1.sinks.k1.hdfs.filePrefix = other\n"), 0o600))
	agent.Signal(syscall.SIGHUP)
	var paths []string
	agent.Await("every file to be renamed", func() bool {
		paths, _ = hdfsFiles(out)
		return !strings.Contains(strings.Join(paths, "\n"), ".tmp")
	})

	seen := map[string]bool{}
	paths, _ = hdfsFiles(out)
	for _, path := range paths {
		f, err := os.Open(path)
		rig.Must(t, err)
		plain, err := gzip.NewReader(f)
		rig.Must(t, err)
		scanner := bufio.NewScanner(plain)
		for scanner.Scan() {
			n, _ := strconv.Atoi(scanner.Text()[14:22])
			if len(scanner.Text()) != 197 || filepath.Base(filepath.Dir(path)) != fmt.Sprintf("%02d", n%hours) {
				t.Fatalf("%s has %q", path, scanner.Text())
			}
			seen[scanner.Text()] = true
		}
		rig.Must(t, scanner.Err())
		rig.Must(t, f.Close())
	}
	if len(seen) != lines {
		t.Errorf("%d of %d lines arrived", len(seen), lines)
	}
}

// BenchmarkHDFSSink runs the whole agent from a log to file://, beside file_roll behind the same source.
func BenchmarkHDFSSink(b *testing.B) {
	const lines = 5_000_000
	input := filepath.Join(b.TempDir(), "input")
	hdfsLog(b, input, lines, 1000)
	syscall.Sync()
	fileRoll := rig.FileRoll("OUT") + "sink.batchSize = 1000"
	bucketed := hdfsNoRolling + "hdfs.fileType = DataStream\nhdfs.path = file://OUT/%Y-%m-%d/%H"
	for _, c := range []struct{ name, interceptor, sink string }{
		{"now/file_roll", "type = timestamp", fileRoll},
		{"now/hdfs", "type = timestamp", bucketed},
		{"1000hours/file_roll", hdfsTimeFromLine, fileRoll},
		{"1000hours/hdfs", hdfsTimeFromLine, bucketed},
	} {
		b.Run(c.name, func(b *testing.B) {
			var peak float64
			for b.Loop() {
				b.StopTimer()
				home, out := b.TempDir(), b.TempDir()
				agent := rig.Start(b, home, hdfsFlow(home, c.interceptor, strings.ReplaceAll(c.sink, "OUT", out)))
				b.StartTimer()
				rig.Must(b, os.Link(input, home+"/app.log"))
				// Sizing a thousand files takes a core from the agent, so that waits until it has written enough.
				agent.Await("the output", func() bool {
					if agent.BytesWritten() < lines*198 {
						return false
					}
					_, size := hdfsFiles(out)
					return size == lines*198
				})
				b.StopTimer()
				peak = max(peak, agent.PeakMiB())
				agent.Stop()
				rig.Must(b, os.RemoveAll(out))
				b.StartTimer()
			}
			b.ReportMetric(float64(b.N*lines)/b.Elapsed().Seconds(), "events/s")
			b.ReportMetric(peak, "peak-MiB")
		})
	}
}
