package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"flume-agent/internal/format/compress"
	"flume-agent/test/rig"
)

// killedSource is a source into two file channels. They have sinks only in the last run, so that any repeat is the source's.
type killedSource struct {
	t       *testing.T
	home    string
	keys    string
	written []string
}

func (k *killedSource) lines(n int) string {
	for range n {
		k.written = append(k.written, fmt.Sprint("line ", len(k.written)))
	}
	return strings.Join(k.written[len(k.written)-n:], "\n") + "\n"
}

func (k *killedSource) conf() string {
	channel := func(c string) string {
		return rig.Keys("a1.channels."+c, fmt.Sprintf("type = file\ncheckpointDir = %s\ndataDirs = %[1]s-data", c))
	}
	return "a1.sources = r1\na1.channels = c1 c2\n" +
		rig.Keys("a1.sources.r1", k.keys+"\nchannels = c1 c2\nbatchSize = 7") + channel("c1") + channel("c2")
}

// run gives input before each start, and up to each kill.
func (k *killedSource) run(input func()) {
	for range 12 {
		input()
		agent := rig.Start(k.t, k.home, k.conf())
		for range rand.IntN(12) {
			input()
			time.Sleep(rand.N(20 * time.Millisecond))
		}
		agent.Kill()
	}
	sink := func(c string) string {
		return rig.Keys("a1.sinks."+c, rig.FileRoll(filepath.Join(k.home, c+"-out"))+"\nchannel = "+c)
	}
	agent := rig.Start(k.t, k.home, k.conf()+"a1.sinks = c1 c2\n"+sink("c1")+sink("c2"))
	delivered := func(c string) []string {
		return slices.Sorted(slices.Values(strings.Split(strings.TrimSuffix(rig.Written(filepath.Join(k.home, c+"-out")), "\n"), "\n")))
	}
	slices.Sort(k.written)
	agent.Await("every line", func() bool {
		return slices.Equal(slices.Compact(delivered("c1")), k.written) && slices.Equal(slices.Compact(delivered("c2")), k.written)
	})
	tailStop(k.t, agent)
	if repeats := len(delivered("c1")) + len(delivered("c2")) - 2*len(k.written); repeats != 0 {
		k.t.Fatalf("%d lines were repeated", repeats)
	}
}

func TestKilledTaildirRepeatsNothing(t *testing.T) {
	t.Parallel()
	logs, rotations := t.TempDir(), 0
	k := &killedSource{t: t, home: t.TempDir(), keys: tailSource(logs+"/.*") + "writePosInterval = 100"}
	k.run(func() {
		kind := []string{"rename", "copy", "gzip"}[rand.IntN(3)]
		path := filepath.Join(logs, kind+".log")
		rig.Append(t, path, k.lines(2+rand.IntN(500)))
		if rand.IntN(3) > 0 {
			return
		}
		rotations++
		rotated := fmt.Sprint(path, ".", rotations)
		text, err := os.ReadFile(path)
		rig.Must(t, err)
		if kind == "copy" {
			rig.Append(t, rotated, string(text))
			rig.Must(t, os.Truncate(path, 0))
			return
		}
		rig.Must(t, os.Rename(path, rotated))
		if kind == "gzip" {
			rig.Append(t, rotated+".gz", string(compress.Gzip(nil, text)))
			rig.Must(t, os.Remove(rotated))
		}
	})
}

func TestKilledSpooldirRepeatsNothing(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"deletePolicy = never", "deletePolicy = immediate", "trackingPolicy = tracker_dir"} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			spool := t.TempDir()
			k := &killedSource{t: t, home: t.TempDir(), keys: "type = spooldir\npollDelay = 5\nspoolDir = " + spool + "\n" + policy}
			k.run(func() {
				draft := filepath.Join(spool, ".new")
				rig.Append(t, draft, k.lines(1+rand.IntN(500)))
				rig.Must(t, os.Chtimes(draft, time.Time{}, time.Now().Add(-time.Hour)))
				// The first free name, so that names are used again.
				for i := 0; os.Link(draft, filepath.Join(spool, fmt.Sprint(i))) != nil; i++ {
					continue
				}
				rig.Must(t, os.Remove(draft))
			})
		})
	}
}
