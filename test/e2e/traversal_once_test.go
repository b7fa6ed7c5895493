package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"flume-agent/test/rig"
)

// killIntoFileChannels changes documents and kills the agent, by turns. Each of two channels must get
// no event twice, and every document's last state. Sinks come only at the end, so that they repeat nothing.
// set stores a document, or deletes it if content is empty.
func killIntoFileChannels(t *testing.T, source string, set func(id int, content string)) {
	home, random := t.TempDir(), rand.New(rand.NewPCG(7, 7))
	conf := "a1.sources = r1\na1.channels = c1 c2\n" + rig.Keys("a1.sources.r1", "type = traversal\nchannels = c1 c2\nbatchSize = 3\npollDelay = 5\n"+source) +
		rig.Keys("a1.channels", "c1.type = file\nc2.type = file\nc2.checkpointDir = c2/checkpoint\nc2.dataDirs = c2/data")
	const rounds, added = 25, 30
	last := map[int]string{}
	for round := range rounds {
		for id := round * added; id < (round+1)*added; id++ {
			last[id] = fmt.Sprintf("v%d.%d.", id, round)
			set(id, last[id])
		}
		for range 10 {
			if id := random.IntN((round + 1) * added); last[id] != "" {
				last[id] = []string{"", fmt.Sprintf("v%d.%d.again.", id, round)}[random.IntN(2)]
				set(id, last[id])
			}
		}
		time.Sleep(20 * time.Millisecond) // The folder connector waits for files that are newer.
		agent := rig.Start(t, home, conf)
		time.Sleep(time.Duration(random.IntN(15000)) * time.Microsecond)
		agent.Kill()
	}

	outs, port := []string{t.TempDir(), t.TempDir()}, rig.FreePort(t)
	sink := func(i int) string {
		return rig.Keys(fmt.Sprint("a1.sinks.k", i), fmt.Sprint(rig.FileRoll(outs[i-1]), "sink.serializer = header_and_text\nchannel = c", i))
	}
	agent := rig.Start(t, home, conf+"a1.sinks = k1 k2\n"+sink(1)+sink(2), rig.Monitoring(port)...)
	agent.Await("the source to catch up", func() bool { return rig.Metric(t, port, "flume_source_caught_up_time") > 0 })
	for _, name := range []string{"c1", "c2"} {
		agent.Await("the channel to drain", func() bool { return rig.Metric(t, port, `flume_channel_size{component="`+name) == 0 })
	}
	agent.Stop()
	docid := regexp.MustCompile(`docid=(\d+)`)
	for _, out := range outs {
		seen, latest := map[string]bool{}, map[string]string{}
		for line := range strings.Lines(rig.Written(out)) {
			if seen[line] {
				t.Errorf("twice: %s", line)
			}
			seen[line], latest[docid.FindStringSubmatch(line)[1]] = true, line
		}
		for id, content := range last {
			line := latest[fmt.Sprint(id)]
			if gone := line == "" || strings.Contains(line, "action=delete"); gone != (content == "") || !strings.Contains(line, content) {
				t.Errorf("document %d ends as %q, want %q", id, line, content)
			}
		}
	}
}

func TestTraversalOfAFolderIsExactlyOnce(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	killIntoFileChannels(t, "connector = filesystem\nconnector.root = "+root, func(id int, content string) {
		writeTraversed(t, root, fmt.Sprint(id), content)
		if content == "" {
			rig.Must(t, os.Remove(filepath.Join(root, fmt.Sprint(id))))
		}
	})
}

func TestTraversalOfATableIsExactlyOnce(t *testing.T) {
	t.Parallel()
	for _, lookBack := range []string{"0", "60"} {
		t.Run("lookBack="+lookBack, func(t *testing.T) {
			t.Parallel()
			path, exec := openTraversedDB(t)
			changes := 0
			killIntoFileChannels(t, "connector = sql\n"+rig.Keys("connector", "driver = sqlite\nquery = SELECT * FROM products\n"+
				"orderBy = updated_at id\ndeletedColumn = deleted\nlookBack = "+lookBack+"\ndsn = "+path), func(id int, content string) {
				changes++
				exec("REPLACE INTO products VALUES (?, ?, 0, ?, ?)", id, content, changes, content == "")
			})
		})
	}
}
