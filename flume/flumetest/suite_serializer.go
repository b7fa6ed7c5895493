package flumetest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"flume-agent/flume"
)

// TestSerializer writes events, such as [Samples], into several files at once. It checks that
//
//   - the constructor starts no goroutine and makes no file in the test's temporary folders;
//   - after each Encode, and after Close, the file holds the events that were not
//     rejected, in order and unchanged;
//   - Encode neither changes nor keeps the events, and its verdicts are valid;
//   - Encode reports a write that fails, and Close works after that;
//   - Close leaves no goroutine.
//
// decode returns the events in a file, which may lack its trailer. Run the test with -race.
func TestSerializer(t testing.TB, rig *Rig, spec flume.Spec[flume.Serializer], events []flume.Event, decode func(file []byte) []flume.Event) {
	t.Helper()
	s := newSuite(t, rig, spec)
	serializer := s.checkConstructor()
	var stages [callers][]fileStage
	s.concurrently("encoding", func(caller int) error {
		for _, group := range byRecordType(serializer, events) {
			file, err := encodeFile(serializer, group, caller+1)
			if err != nil {
				return err
			}
			stages[caller] = append(stages[caller], file...)
		}
		return nil
	})
	var accepted []flume.Event
	for _, stage := range slices.Concat(stages[:]...) {
		// A file of no events need not be one that can be read.
		if len(stage.want) == 0 {
			continue
		}
		accepted = stage.want
		got, want := Texts(decode(stage.file)), Texts(stage.want)
		if err := difference(got, want); err != nil {
			t.Fatalf("in the file after %s: %v", stage.after, err)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("in the file after %s: the events are out of order", stage.after)
		}
	}
	if len(accepted) == 0 {
		t.Fatalf("the serializer took none of the %d events, so nothing was tested", len(events))
	}
	s.must("encoding on a full disk", func() error { return encodeOnFullDisk(serializer, accepted) })
	s.checkGoroutines("Close")
}

func byRecordType(serializer flume.Serializer, events []flume.Event) map[string][]flume.Event {
	groups := map[string][]flume.Event{}
	for _, e := range events {
		recordType := ""
		if serializer.RecordType != nil {
			recordType = serializer.RecordType(&Clone([]flume.Event{e})[0])
		}
		groups[recordType] = append(groups[recordType], e)
	}
	return groups
}

// fileStage is a file as it was after one call, and the events that it must hold.
type fileStage struct {
	after string
	file  []byte
	want  []flume.Event
}

func encodeFile(serializer flume.Serializer, events []flume.Event, batchSize int) (stages []fileStage, err error) {
	var file bytes.Buffer
	encoder, err := serializer.NewEncoder(&file)
	if err != nil {
		return nil, fmt.Errorf("NewEncoder: %w", err)
	}
	var want []flume.Event
	for batch := range slices.Chunk(events, batchSize) {
		written, verdicts, breach := writeWatched(batch, encoder.Encode)
		if err := errors.Join(breach, firstRetry(verdicts)); err != nil {
			return nil, errors.Join(fmt.Errorf("Encode: %w", err), encoder.Close())
		}
		want = append(want, written...)
		stages = append(stages, fileStage{"Encode", bytes.Clone(file.Bytes()), want})
	}
	if err := encoder.Close(); err != nil {
		return nil, fmt.Errorf("Close: %w", err)
	}
	return append(stages, fileStage{"Close", file.Bytes(), want}), nil
}

type disk struct{ full bool }

func (d *disk) Write(p []byte) (int, error) {
	if d.full {
		return 0, errors.New("the disk is full")
	}
	return len(p), nil
}

func encodeOnFullDisk(serializer flume.Serializer, events []flume.Event) error {
	var d disk
	encoder, err := serializer.NewEncoder(&d)
	if err != nil {
		return fmt.Errorf("NewEncoder: %w", err)
	}
	d.full = true
	written, verdicts, breach := writeWatched(events, encoder.Encode)
	_ = encoder.Close() // It may fail too, but must return.
	switch {
	case breach != nil:
		return breach
	case len(written) > 0:
		return errors.New("Encode hid a failed write, which loses events")
	case slices.ContainsFunc(verdicts, func(v flume.EventError) bool { return v.Rejected }):
		return errors.New("Encode rejected events for a failed write, which a retry may get past")
	}
	return nil
}
