package inspect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/observe/mend"
)

// Summarize lists the channel's files and counts its events.
func (l *Live) Summarize(ctx context.Context, out io.Writer) error {
	s, err := l.Inspect(ctx, l.Channel)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s is a %s channel of the running agent %s, with a capacity of %d\n", l.Channel, s.Type, l.Name, s.Capacity)
	listFiles(table, s.Files)
	if s.Rejected > 0 {
		fmt.Fprintf(table, "%d events were rejected by a sink, and are not yet safe in a dead-letter channel\n", s.Rejected)
	}
	sumUp(table, s.Oldest, s.Queued)
	return table.Flush()
}

func listFiles(table io.Writer, files []mend.File) {
	if len(files) > 0 {
		fmt.Fprintln(table, "FILE\tBYTES\tEVENTS\tQUEUED")
	}
	for _, f := range files {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\n", f.Path, f.Bytes, f.Events, f.Queued)
	}
}

func sumUp(out io.Writer, oldest time.Time, queued int) {
	if !oldest.IsZero() {
		fmt.Fprintf(out, "the oldest queued event was put at %s\n", oldest.Local().Format(time.RFC3339))
	}
	fmt.Fprintf(out, "%d events are queued\n", queued)
}

var errUnreadable = errors.New("some events cannot be read; the agent counts them as lost when it comes to them, and delivers the rest")

// Dump writes the queued events to out, one to a line, and damage to notes.
func (l *Live) Dump(ctx context.Context, out, notes io.Writer, how Dumping) error {
	return dump(out, how, func(visit func([]flume.Event) error) error {
		var verdict error
		err := l.Running.Dump(ctx, l.Channel, func(page mend.Page) error {
			if page.Unreadable > 0 {
				verdict = errUnreadable
				fmt.Fprintf(notes, "%d queued events are in a data file that is damaged or gone\n", page.Unreadable)
			}
			return visit(page.Events)
		})
		return outcome(err, verdict)
	})
}
