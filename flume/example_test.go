package flume_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"flume-agent/flume"
)

type dropOptions struct {
	Prefix string `key:"prefix" default:"DEBUG" help:"Events whose body begins with this are dropped."`
}

type dropper struct {
	flume.Stateless
	prefix []byte
}

func (d dropper) Intercept(_ context.Context, batch *flume.Batch) error {
	batch.Events = slices.DeleteFunc(batch.Events, func(e flume.Event) bool { return bytes.HasPrefix(e.Body, d.prefix) })
	return nil
}

// A type is a struct of options and a constructor. Pass the result to cli.Main.
func ExampleDefine() {
	spec := flume.Define(flume.Info{
		Name: "drop_prefix",
		Help: "Drops events by the start of their body.",
	}, func(o dropOptions, _ *flume.Env) (flume.Interceptor, error) {
		if o.Prefix == "" {
			return nil, flume.Invalidf("prefix", "is empty, which would drop every event")
		}
		return dropper{prefix: []byte(o.Prefix)}, nil
	})
	fmt.Println(spec.Is("DROP_PREFIX"))
	// Output: true
}

// A source copies what it reads into a batch, and can then use its buffer again.
func ExampleBatch() {
	batch := flume.NewBatch(2)
	defer batch.Release() // A source leaves this to Output.Put.

	shared := flume.Headers{{Key: "host", Value: "web1"}}
	buffer := []byte("one two")
	for word := range bytes.FieldsSeq(buffer) {
		batch.Add(shared, batch.Copy(word))
	}
	clear(buffer)

	batch.SetHeader(&batch.Events[1], "level", "warn")
	for _, e := range batch.Events {
		fmt.Printf("%s %s\n", e.Headers.AppendText(nil), e.Body)
	}
	// Output:
	// {host=web1} one
	// {host=web1, level=warn} two
}

// A sink's Write says which events failed. The others count as delivered.
func ExampleEventErrors() {
	write := func(events []flume.Event) error {
		var failed flume.EventErrors
		for i, e := range events {
			if !utf8.Valid(e.Body) {
				failed = append(failed, flume.EventError{Index: i, Err: errors.New("it is not text"), Rejected: true})
			}
		}
		return failed.OrNil()
	}
	fmt.Println(write([]flume.Event{{Body: []byte("fine")}}))
	fmt.Println(write([]flume.Event{{Body: []byte("fine")}, {Body: []byte{0xff}}}))
	// Output:
	// <nil>
	// an event is not delivered: it is not text
}

// manualReceipt stands for one from Output.Put.
type manualReceipt struct {
	flume.Receipt
	safe bool
}

func (r *manualReceipt) IsSafe() bool { return r.safe }

// The position moves only when everything before it is safe.
func ExampleLedger() {
	var ledger flume.Ledger[int]
	first, second := &manualReceipt{}, &manualReceipt{}
	ledger.Add(first, 100)
	ledger.Add(second, 250)

	second.safe = true
	fmt.Println(ledger.Advance())
	first.safe = true
	fmt.Println(ledger.Advance())
	// Output:
	// 0 false
	// 250 true
}

// A source that fetches has Poll as its Run.
func ExamplePoll() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	pages := []string{"first", "", "second"}
	err := flume.Poll(ctx, flume.Backoff{}, func() (progress bool, err error) {
		page := pages[0]
		pages = pages[1:]
		if len(pages) == 0 {
			stop()
		}
		fmt.Printf("fetched %q\n", page)
		return page != "", nil
	})
	fmt.Println(err)
	// Output:
	// fetched "first"
	// fetched ""
	// fetched "second"
	// <nil>
}
