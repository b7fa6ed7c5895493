package trial

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"flume-agent/flume"
)

// frameEvents reads a sample of whole events, in the form of the results and of channel dump.
func frameEvents(_ context.Context, sample flume.Sample, put func(*flume.Batch) error) error {
	var putErr error
	err := readObjects(sample.File, func(_ int, object fields) error {
		if object["droppedBy"] != nil {
			return nil // An earlier agent's test says that it never gets here.
		}
		e, err := eventOf(object)
		if err != nil {
			return err
		}
		batch := flume.NewBatch(1)
		batch.Add(e.Headers, e.Body)
		putErr = put(batch)
		return putErr
	})
	return cmp.Or(putErr, err)
}

func eventOf(object fields) (e flume.Event, _ error) {
	if object["body"] == nil && object["bodyBase64"] == nil {
		return e, errors.New("an event needs a body")
	}
	var headers map[string]string
	var body string
	err := cmp.Or(decode(object, "headers", &headers), decode(object, "body", &body), decode(object, "bodyBase64", &e.Body))
	if e.Body == nil {
		e.Body = []byte(body)
	}
	for _, key := range slices.Sorted(maps.Keys(headers)) {
		e.Headers = append(e.Headers, flume.Header{Key: key, Value: headers[key]})
	}
	return e, err
}
