package overview

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"flume-agent/internal/observe/logging"
)

// Print writes the report for a terminal: the verdict, the problems, and a row for each component.
func (r Report) Print(w io.Writer) error {
	var out strings.Builder
	line := func(indent, text string) {
		if text != "" {
			out.WriteString(indent + logging.Printable([]byte(text)) + "\n")
		}
	}
	line("", fmt.Sprintf("%s: %s", strings.ToUpper(string(r.Level)), r.Verdict))
	line("", fmt.Sprintf("Agent %s, version %s, is up since %s.", r.Agent, r.Version, r.when(r.Started)))
	for _, p := range r.Problems {
		line("\n", fmt.Sprintf("[%s] %s", p.Level, p.Summary))
		line("  Cause: ", p.Cause)
		line("  Since: ", r.when(p.Since))
		line("  Last:  ", r.when(p.Last))
		for _, text := range append(append(p.Effects, p.Details...), p.Advice) {
			line("  ", text)
		}
		line("  $ ", p.Command)
	}
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nKIND\tNAME\tTYPE\tSTATE\tFOR\tIN\tOUT\t\n")
	for _, c := range r.Components {
		for _, cell := range []string{strings.ToLower(string(c.Kind)), c.Name, c.Type, c.StateText, duration(r.Now.Sub(c.Since)), c.In.rate(), c.Out.rate()} {
			fmt.Fprint(table, logging.Printable([]byte(cell)), "\t")
		}
		fmt.Fprintln(table, logging.Printable([]byte(strings.Join(r.remarks(c), "; "))))
	}
	_ = table.Flush() // A strings.Builder cannot fail.
	for text := range strings.Lines(out.String()) {
		if _, err := fmt.Fprintln(w, strings.TrimRight(text, " \n")); err != nil {
			return err
		}
	}
	return nil
}

func (f *Flow) rate() string {
	if f == nil {
		return ""
	}
	return rate(f.EventRate)
}

func (r Report) when(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return fmt.Sprintf("%s (%s ago)", t.Local().Format(time.DateTime), duration(r.Now.Sub(t)))
}

func (r Report) remarks(c Component) (remarks []string) {
	if b := c.Backlog; b != nil {
		remarks = append(remarks, "holds "+b.FillText)
		if !b.Oldest.IsZero() {
			remarks = append(remarks, "oldest "+duration(r.Now.Sub(b.Oldest)))
		}
		if b.Trend != "" {
			remarks = append(remarks, b.Trend)
		}
	}
	for _, g := range c.FileGroups {
		remarks = append(remarks, fmt.Sprintf("%s: %s, %s behind", g.Name, count(g.Matched, "file"), bytes(g.LagBytes)))
	}
	return append(remarks, c.Notes...)
}
