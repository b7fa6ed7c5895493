package rolling

import "flume-agent/flume"

// Unsettled returns what the journals of a stopped file channel's sinks say of its events, given its Queue.Dir. Those
// delivered are in files. The others were being written in a crash, and only a start can tell. It changes nothing.
func Unsettled(channel string) (delivered, inDoubt flume.Ranges) {
	paths := filesIn(journalsOf(channel), ".journal")
	for _, l := range linksOf(channel) {
		paths = append(paths, l.Journal)
	}
	for _, path := range paths {
		c, _ := readJournal(path) // What a journal cannot say is repeated.
		delivered = append(delivered, c.delivered...)
		for _, e := range c.entries {
			if e.Fate == undecided {
				inDoubt = append(inDoubt, e.Events...)
			}
		}
	}
	return delivered, inDoubt
}
