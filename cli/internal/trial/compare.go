package trial

import (
	"errors"
	"fmt"
	"io"
)

// ErrDiffers says that the results are not as expected, which has been printed.
var ErrDiffers = errors.New("the results are not as expected")

// mostShown is how many differing results are printed. One that is missing makes all later ones differ.
const mostShown = 20

// comparison holds results against the expectations, in order.
type comparison struct {
	file     string
	expected []expectation
	out      io.Writer

	results, differing int
}

// add leaves an error in writing for the writer's Flush to report.
func (c *comparison) add(r result) error {
	c.results++
	if c.results > len(c.expected) {
		c.show(fmt.Sprintf("%s: event %d is one more than expected", c.file, c.results), difference{"event", absent, r.summary()})
		return nil
	}
	e := c.expected[c.results-1]
	if found := e.differences(r); found != nil {
		c.show(fmt.Sprintf("%s:%d: event %d differs", c.file, e.line, c.results), found...)
	}
	return nil
}

func (c *comparison) show(title string, differences ...difference) {
	c.differing++
	if c.differing > mostShown {
		return
	}
	fmt.Fprintln(c.out, title)
	for _, d := range differences {
		fmt.Fprintf(c.out, "  %s\n    want %s\n    got  %s\n", d.field, d.want, d.got)
	}
}

// conclude comes after the last result.
func (c *comparison) conclude() error {
	for i := c.results; i < len(c.expected); i++ {
		c.show(fmt.Sprintf("%s:%d: event %d is missing", c.file, c.expected[i].line, i+1))
	}
	if c.differing == 0 {
		fmt.Fprintf(c.out, "ok: %s as expected\n", events(c.results))
		return nil
	}
	verdict := fmt.Sprintf("FAILED: %d of %s not as expected", c.differing, events(max(c.results, len(c.expected))))
	if c.results != len(c.expected) {
		verdict += fmt.Sprintf("; the sample gave %d, and the file has %d", c.results, len(c.expected))
	}
	if c.differing > mostShown {
		verdict += fmt.Sprintf("; the first %d are shown", mostShown)
	}
	fmt.Fprintln(c.out, verdict)
	return ErrDiffers
}

func events(n int) string {
	if n == 1 {
		return "1 event"
	}
	return fmt.Sprintf("%d events", n)
}
