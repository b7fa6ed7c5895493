package main

import (
	"encoding/csv"
	"fmt"
	"io"

	"flume-agent/flume"
)

var csvSerializer = flume.Define(flume.Info{
	Name: "csv",
	Help: "Writes each event as a row: some of its headers, and then its body. It rejects an event that lacks one of them.",
}, func(o csvOptions, _ *flume.Env) (flume.Serializer, error) {
	return flume.Serializer{NewEncoder: func(w io.Writer) (flume.Encoder, error) {
		return csvEncoder{o, csv.NewWriter(w)}, nil
	}}, nil
})

type csvOptions struct {
	Columns []string `key:"columns" required:"true" help:"The headers to write before the body."`
}

type csvEncoder struct {
	csvOptions
	w *csv.Writer
}

func (c csvEncoder) Encode(events []flume.Event) error {
	var rows [][]string
	var rejected flume.EventErrors
	for i, e := range events {
		if row, err := c.row(e); err != nil {
			rejected = append(rejected, flume.EventError{Index: i, Err: err, Rejected: true})
		} else {
			rows = append(rows, row)
		}
	}
	// WriteAll flushes. An encoder must hold nothing back, since the sink commits after this call.
	if err := c.w.WriteAll(rows); err != nil {
		return err
	}
	return rejected.OrNil()
}

func (c csvEncoder) row(e flume.Event) (row []string, err error) {
	for _, column := range c.Columns {
		value, _ := e.Headers.Get(column)
		if value == "" {
			return nil, fmt.Errorf("the header %s is missing or empty", column)
		}
		row = append(row, value)
	}
	return append(row, string(e.Body)), nil
}

func (csvEncoder) Close() error { return nil }
