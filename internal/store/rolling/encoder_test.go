package rolling

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

// reworded is lines with a trailer, and with its verdicts passed through a function.
type reworded struct {
	lines
	reword func(error) error
}

func (r reworded) Encode(events []flume.Event) error { return r.reword(r.lines.Encode(events)) }

func (r reworded) Close() error {
	_, err := io.WriteString(r, "END\n")
	return err
}

func rewording(reword func(error) error) func(*Config) {
	return func(c *Config) {
		c.Format.Serializer.NewEncoder = func(w io.Writer) (flume.Encoder, error) { return reworded{lines{w}, reword}, nil }
	}
}

var goodAndBad = []flume.Event{flumetest.Event("good"), flumetest.Event("bad")}

func TestVerdictsJoinedWithAnotherErrorFailTheWholeBatch(t *testing.T) {
	r := newSite(t).open(rewording(func(err error) error { return errors.Join(err, fs.ErrClosed) }))
	verdicts, err := flume.SplitError(r.Write(goodAndBad), len(goodAndBad))
	if err != nil || len(verdicts) != 2 || verdicts[0].Rejected {
		t.Errorf("got %v and %v", verdicts, err)
	}
	expect.NoError(t, r.Close(t.Context()))
}

func TestTwoVerdictsOnOneEventCostNoOtherAndTheTrailerFollows(t *testing.T) {
	at := newSite(t)
	r := at.open(rewording(func(err error) error {
		verdicts := flume.Verdicts(err, 0, len(goodAndBad))
		return append(verdicts, verdicts...)
	}))
	expect.Equal(t, []int{len(flume.Verdicts(r.Write(goodAndBad), 0, len(goodAndBad)))}, 1)
	expect.NoError(t, r.Close(t.Context()))
	text, err := os.ReadFile(at.name("", false).Stem + strconv.Itoa(firstNumber))
	expect.NoError(t, err)
	expect.Equal(t, []string{string(text)}, "good\nEND\n")
}
