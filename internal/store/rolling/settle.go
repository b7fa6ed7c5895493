package rolling

import (
	"hash/crc32"

	"flume-agent/flume"
)

// settle tells the channel what these journals have delivered, and gives each
// write that a crash interrupted its fate. It never waits for a remote file system.
//
// A fate is decided once, before any take, and is then kept in the journal: by the time
// that a file can be cut, the channel has let go of the events, for having delivered them anew.
func (j *journal) settle(journals []*contents) {
	if j.queue == nil {
		return
	}
	// One journal may be an old copy of another, and take for undecided what that one has delivered.
	for _, c := range journals {
		j.queue.Commit(c.delivered)
	}
	for _, c := range journals {
		for id, e := range c.entries {
			if e.Fate != undecided || len(e.Events) == 0 {
				continue
			}
			if e.Fate = j.judge(e); e.Fate == delivered {
				j.queue.Commit(flume.Ranges(e.Events))
				c.delivered = append(c.delivered, e.Events...)
			}
			c.entries[id] = e
		}
	}
}

func (j *journal) judge(e entry) fate {
	switch {
	case j.started:
		return spared // The journal turned up while the sink ran, so the write may be one that another sink is still making.
	case j.isWhole(e):
		return delivered // A reader may have seen it already.
	case j.queue.Holds(flume.Ranges(e.Events)):
		return void
	case e.Channel == j.channel:
		return spared
	default:
		return undecided
	}
}

// isWhole reports whether a write is sure to be stored in full. Only one that was made in place has the checksum to tell.
func (j *journal) isWhole(e entry) bool {
	if e.Sum == nil {
		return false
	}
	system, err := j.config.FileSystem(e.Name.Root)
	if err != nil {
		return false
	}
	if size, err := system.Reclaim(e.Name.InUse); err != nil || size < e.End {
		return false
	}
	sum := crc32.New(castagnoli)
	return copyPart(sum, system, e.Name.InUse, e.Start, e.End) == nil && sum.Sum32() == *e.Sum
}
