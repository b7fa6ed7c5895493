package e2e

import (
	"bufio"
	"compress/gzip"
	"fmt"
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

func TestHDFSSinkLosesNothingToKillsAndReloads(t *testing.T) {
	t.Parallel()
	const lines, hours = 100_000, 3
	home, out := t.TempDir(), t.TempDir()
	hdfsLog(t, home+"/app.log", lines, hours)
	conf := hdfsFlow(home, hdfsTimeFromLine, hdfsNoRolling+"hdfs.path = file://"+out+"/%H\nhdfs.fileType = CompressedStream\nhdfs.codeC = gzip")
	for range 3 {
		before := rig.Size(out)
		agent := rig.Start(t, home, conf)
		for deadline := time.Now().Add(time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
			if rig.Size(out) > before {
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
	agent.Await("every file to be renamed", func() bool { return !strings.Contains(strings.Join(rig.Files(out), "\n"), ".tmp") })

	seen := map[string]bool{}
	for _, path := range rig.Files(out) {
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
