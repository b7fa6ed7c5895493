//go:build torture

package torture

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"flume-agent/test/rig"
)

// spread is how a source fills its channels.
type spread int

const (
	oneChannel spread = iota
	replicated
	// balanced sends an event that is read again to either of two channels.
	balanced
)

func (s spread) channels() []string {
	if s == oneChannel {
		return []string{"c1"}
	}
	return []string{"c1", "c2"}
}

// outlet is a sink. Its destination is nil if it sends to the next agent.
type outlet struct {
	name, channel, keys string
	destination         destination
}

// build lays out the agents, and starts feeding the first.
func (t *trial) build() {
	first := newNode(t, "first", t.first)
	t.nodes = []*node{first}
	last := first
	if t.hop != "" {
		last = newNode(t, "second", t.second)
		t.nodes = append(t.nodes, last)
		port, wire := rig.FreePort(t), pick(t.dice, "", "", map[string]string{"avro": "compression-type = deflate\n", "thrift": "protocol = binary\n"}[t.hop])
		last.source = rig.Listen(t.hop, port) + wire
		to := rig.To(t.hop, startRelay(t, port)) + wire + "request-timeout = 1000\n"
		for _, channel := range t.first.channels() {
			for range 3 {
				first.addSink(channel, to+fmt.Sprint("batch-size = ", pick(t.dice, 30, 100, 1000)), nil)
			}
		}
	}
	for i, channel := range last.spread.channels() {
		if i == 0 || last.spread == replicated {
			t.copies = append(t.copies, &arrivals{newest: -1})
		}
		for range 1 + t.extraSinks {
			d := t.destination(t, filepath.Join(last.disk, fmt.Sprint("out-k", len(last.sinks)+1)))
			last.addSink(channel, d.keys(), d)
			if c := t.copies[len(t.copies)-1]; !slices.Contains(c.destinations, d) {
				c.destinations = append(c.destinations, d)
			}
		}
	}
	first.source = t.source(t)
	for _, n := range t.nodes {
		n.check()
	}
}

// check holds the agent to its word: it promises exactly once where the trial asks for that.
func (n *node) check() {
	t := n.trial
	rig.Must(t, os.WriteFile(rig.ConfPath(n.home), []byte(n.config(true)), 0o600))
	output, err := rig.Command(t, n.home, "check", "-f", rig.ConfPath(n.home)).Output()
	rig.Must(t, err)
	if promises := bytes.Count(output, []byte(": exactly once")); promises != len(n.sinks) && !t.mayRepeat {
		t.Errorf("check makes %d promises for %d paths:\n%s", promises, len(n.sinks), output)
	}
}

func (n *node) addSink(channel, keys string, d destination) {
	n.sinks = append(n.sinks, outlet{fmt.Sprint("k", len(n.sinks)+1), channel, keys, d})
}

// config returns the agent's config for one run.
func (n *node) config(withSinks bool) string {
	channels := strings.Join(n.spread.channels(), " ")
	source := n.source + "\nchannels = " + channels
	if n.spread == balanced {
		source += "\nselector.type = load_balancing\nselector.policy = random"
	}
	text := "a1.sources = r1\na1.channels = " + channels + "\n" + rig.Keys("a1.sources.r1", source)
	keys := n.trial.channel
	if keys == nil {
		keys = fileChannel
	}
	for _, name := range n.spread.channels() {
		text += rig.Keys("a1.channels."+name, keys(n.trial, filepath.Join(n.disk, name)))
	}
	if !withSinks {
		return text
	}
	var names []string
	for _, s := range n.sinks {
		names = append(names, s.name)
		text += rig.Keys("a1.sinks."+s.name, s.keys+"\nchannel = "+s.channel)
	}
	return text + "a1.sinks = " + strings.Join(names, " ") + "\n"
}
