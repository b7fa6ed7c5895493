// Package inspect shows people what a channel holds, in its files or in a running agent.
package inspect

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"flume-agent/internal/components/channel/file"
	"flume-agent/internal/observe/mend"
	"flume-agent/internal/store/wal"
)

// Summarize lists the channel's files and counts its events. It reads only the oldest.
func Summarize(out io.Writer, c *file.Stopped) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	var files []mend.File
	for _, s := range c.Segments {
		files = append(files, mend.File{Path: s.Path, Bytes: s.Bytes, Events: s.Events, Queued: s.Queued})
	}
	listFiles(table, files)
	for _, s := range c.Segments {
		if s.Torn > 0 {
			fmt.Fprintf(table, "%s ends in an unfinished write of %d bytes, which the next start cuts off\n", s.Path, s.Torn)
		}
	}
	for _, path := range c.DamagedCopies {
		fmt.Fprintf(table, "%s is the copy of a damaged file, kept until you delete it\n", path)
	}
	if !c.HasCheckpoint && len(c.Segments) > 0 {
		fmt.Fprintln(table, "there is no usable checkpoint, so events that were delivered count as queued")
	}
	if len(c.FlumeLogs) > 0 {
		fmt.Fprintf(table, "%d events are in Flume's log-N files, which the next start adopts\n", c.FlumeBacklog.Len())
	}
	var oldest time.Time
	if i := slices.IndexFunc(c.Segments, func(s wal.Segment) bool { return s.Queued > 0 }); i >= 0 {
		oldest = c.Segments[i].OldestPut()
	}
	sumUp(table, oldest, c.Queued())
	return table.Flush()
}
