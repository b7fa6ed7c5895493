// Package inspect shows people what a stopped file channel holds.
package inspect

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"flume-agent/internal/components/channel/file"
	"flume-agent/internal/store/wal"
)

// Summarize lists the channel's files and counts its events. It reads only the oldest.
func Summarize(out io.Writer, c *file.Stopped) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if len(c.Segments) > 0 {
		fmt.Fprintln(table, "FILE\tBYTES\tEVENTS\tQUEUED")
	}
	for _, s := range c.Segments {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\n", s.Path, s.Bytes, s.Events, s.Queued)
	}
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
	if i := slices.IndexFunc(c.Segments, func(s wal.Segment) bool { return s.Queued > 0 }); i >= 0 {
		if at := c.Segments[i].OldestPut(); !at.IsZero() {
			fmt.Fprintf(table, "the oldest queued event was put at %s\n", at.Format(time.RFC3339))
		}
	}
	fmt.Fprintf(table, "%d events are queued\n", c.Queued())
	return table.Flush()
}
