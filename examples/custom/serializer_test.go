package main

import (
	"bytes"
	"encoding/csv"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
)

func TestCSVKeepsTheContract(t *testing.T) {
	samples := append(flumetest.Samples("user", "ada"), flumetest.Event("this one is rejected"))
	flumetest.TestSerializer(t, flumetest.NewRig(t, "columns = user sample"), csvSerializer, samples, func(file []byte) (events []flume.Event) {
		rows, err := csv.NewReader(bytes.NewReader(file)).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range rows {
			events = append(events, flumetest.Event(row[2], "user", row[0], "sample", row[1]))
		}
		return events
	})
}
