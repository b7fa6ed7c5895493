//go:build torture

// Package torture kills, reloads and stops the agent again and again under load, and audits
// its output from outside. docs/reliability.md has the method and a long run's figures.
package torture

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"

	"flume-agent/test/rig"
)

var (
	crashes  = flag.Int("crashes", 0, "how many kills or power cuts each test shares among its flows; 0 for a short run")
	seed     = flag.Uint64("seed", 1, "the seed of every choice; timing still varies")
	onlyFlow = flag.String("flow", "", "the one flow that gets all the crashes")
)

const (
	// crashesInTrial bounds what a trial leaves to audit. A longer run has more trials, each with the next seed.
	crashesInTrial = 50
	// crashesInShortRun is for each flow.
	crashesInShortRun = 14
)

// flow is a way from an input to destinations, and what befalls it.
type flow struct {
	// source returns the source's keys, and starts feeding it.
	source func(*trial) string
	// first is how the source fills its channels.
	first spread
	// hop, if set, is the type of the sinks that send to a second agent, and second is how that fills its channels.
	hop    string
	second spread
	// channel returns a channel's keys for one run. If it is not set, that is a file channel.
	channel func(t *trial, dir string) string
	// destination makes one for each sink of the last agent, which has this many more than one on each channel.
	destination func(t *trial, dir string) destination
	extraSinks  int
	// mishap, if set, happens between the recovery and the next kill.
	mishap func(*trial)
}

var exactFlows = map[string]flow{
	"taildir-rename":       {source: rotatedLog("create", plainLines), destination: fileRoll},
	"taildir-copytruncate": {source: rotatedLog("copytruncate", plainLines), destination: hdfs},
	"taildir-multiline":    {source: rotatedLog("create", stackTraces), destination: anyFiles, extraSinks: 1},
	"taildir-identical":    {source: rotatedLog("create", identicalLines), destination: anyFiles},
	"taildir-replicated":   {source: rotatedLog("create", plainLines), first: replicated, destination: anyFiles},
	"taildir-balanced":     {source: rotatedLog("create", plainLines), first: balanced, destination: anyFiles},
	"taildir-index":        {source: rotatedLog("create", identicalLines), destination: searchIndex, extraSinks: 1},
	"taildir-parquet":      {source: rotatedLog("create", plainLines), destination: parquetFiles, extraSinks: 1},
	"container":            {source: containerLog(plainLines), destination: anyFiles},
	"container-multiline":  {source: containerLog(stackTraces), first: replicated, destination: anyFiles},
	"spooldir-parquet":     {source: spooledFiles, destination: parquetFiles},
	"spooldir":             {source: spooledFiles, destination: hdfs},
	"spooldir-balanced":    {source: spooledFiles, first: balanced, destination: anyFiles},
	"kafka":                {source: kafkaTopic, destination: hdfs},
	"kafka-balanced":       {source: kafkaTopic, first: balanced, destination: anyFiles},
	"traversal":            {source: documents, destination: anyFiles},
	"traversal-balanced":   {source: documents, first: balanced, destination: anyFiles},
	"avro-hop":             {source: rotatedLog("create", identicalLines), hop: "avro", destination: anyFiles},
	"avro-hop-balanced":    {source: spooledFiles, first: balanced, hop: "avro", second: balanced, destination: anyFiles},
	"thrift-hop":           {source: kafkaTopic, hop: "thrift", destination: anyFiles},
	"thrift-hop-replicated": {
		source: rotatedLog("create", plainLines), hop: "thrift", second: replicated, destination: anyFiles,
	},
}

// TestExactlyOnce checks that kills neither lose nor repeat an event.
func TestExactlyOnce(t *testing.T) { torture(t, exactFlows, rules{}) }

// TestAtLeastOnce checks that kills lose no event, where a client or a memory channel may repeat some.
func TestAtLeastOnce(t *testing.T) {
	torture(t, map[string]flow{
		"avro-clients":           {source: avroClients, destination: fileRollWithHeaders},
		"avro-clients-full-disk": {source: avroClients, channel: fileChannelOnSmallDisk, destination: fileRollWithHeaders, mishap: fillDisk},
		"taildir-memory":         {source: rotatedLog("create", plainLines), channel: memoryChannel, destination: fileRoll},
		"container-memory":       {source: containerLog(plainLines), channel: memoryChannel, destination: fileRoll},
		"spooldir-memory":        {source: spooledFiles, channel: memoryChannel, destination: fileRoll},
	}, rules{mayRepeat: true})
}

// TestPowerCuts checks that power cuts lose no event, and repeat at most the write that each sink had in progress.
func TestPowerCuts(t *testing.T) { torture(t, exactFlows, rules{powerCuts: true}) }

// TestPowerCutsNoticeAMissingSync has the disk answer some syncs without saving anything.
func TestPowerCutsNoticeAMissingSync(t *testing.T) {
	cases := []struct{ unsynced, want string }{{"/data-", "lost"}, {"/out-", "lost"}, {"/checkpoint", "repeated"}}
	sideBySide(t, len(cases), func(i int) string { return strings.Trim(cases[i].unsynced, "/-") }, func(t *testing.T, i int) {
		f := flow{source: rotatedLog("create", plainLines), destination: fileRoll}
		for attempt := range uint64(10) {
			v := newTrial(t, "missing-sync", f, rules{powerCuts: true, unsynced: cases[i].unsynced}, *seed+attempt).run(8)
			if problems := strings.Join(v.problems, "; "); strings.Contains(problems, cases[i].want) {
				t.Logf("noticed: %.150s", problems)
				return
			}
		}
		t.Errorf("no event was found %s", cases[i].want)
	})
}

// torture shares the crashes among trials of the flows, and prints the figures.
func torture(t *testing.T, flows map[string]flow, r rules) {
	names := slices.Sorted(maps.Keys(flows))
	if *onlyFlow != "" {
		if names = slices.DeleteFunc(names, func(name string) bool { return name != *onlyFlow }); len(names) == 0 {
			t.Skipf("it has no flow %s", *onlyFlow)
		}
	}
	each := crashesInShortRun
	if *crashes > 0 {
		each = (*crashes + len(names) - 1) / len(names)
	}
	var mu sync.Mutex
	sums, test := map[string]*tally{}, strings.TrimPrefix(t.Name(), "Test")
	for _, name := range names {
		sums[name] = new(tally)
	}
	title := func(i int) string { return fmt.Sprint(names[i%len(names)], ",seed=", *seed+uint64(i/len(names))) }
	sideBySide(t, len(names)*((each+crashesInTrial-1)/crashesInTrial), title, func(t *testing.T, i int) {
		name, turn := names[i%len(names)], i/len(names)
		count := min(crashesInTrial, each-turn*crashesInTrial)
		t.Cleanup(func() {
			if t.Failed() {
				t.Logf("repeat with -run '%s$' -flow %s -seed %d -crashes %d", test, name, *seed+uint64(turn), count)
			}
		})
		v := newTrial(t, name, flows[name], r, *seed+uint64(turn)).run(count)
		for _, problem := range v.problems {
			t.Error(problem)
		}
		mu.Lock()
		defer mu.Unlock()
		sums[name].add(v.tally)
	})

	var text strings.Builder
	var all tally
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "flow\tkills\tpower cuts\tevents\tlost\trepeated\trepeats dropped\ttorn files\t\n")
	for _, name := range names {
		sums[name].print(table, name)
		all.add(*sums[name])
	}
	all.print(table, "all")
	rig.Must(t, table.Flush())
	t.Logf("the figures:\n%s", &text)
}

// sideBySide runs subtests, more at once than there may be cores, since each mostly waits.
func sideBySide(t *testing.T, count int, name func(i int) string, test func(t *testing.T, i int)) {
	rig.Binary(t)
	var running sync.WaitGroup
	slots := make(chan struct{}, 6)
	for i := range count {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			t.Run(name(i), func(t *testing.T) { test(t, i) })
		})
	}
	running.Wait()
}
