package traversal

import (
	"strconv"
	"time"

	"flume-agent/flume"
)

// The headers of a document's event.
const (
	HeaderID        = "docid"
	HeaderAction    = "action"
	HeaderURL       = "url"
	HeaderMIMEType  = "mimetype"
	HeaderTimestamp = "timestamp"
)

// The values of the action header.
const (
	ActionAdd    = "add"
	ActionDelete = "delete"
)

// Document is one item of a repository that is new, changed or deleted.
type Document struct {
	ID      string
	Deleted bool
	Body    []byte
	// The rest is left zero where it is not known.
	URL, MIMEType string
	Modified      time.Time
}

// DocumentOf reads an event as a document. Its body is shared with the event.
func DocumentOf(e flume.Event) Document {
	d := Document{Body: e.Body}
	for _, h := range e.Headers {
		switch h.Key {
		case HeaderID:
			d.ID = h.Value
		case HeaderAction:
			d.Deleted = h.Value == ActionDelete
		case HeaderURL:
			d.URL = h.Value
		case HeaderMIMEType:
			d.MIMEType = h.Value
		case HeaderTimestamp:
			if millis, err := strconv.ParseInt(h.Value, 10, 64); err == nil {
				d.Modified = time.UnixMilli(millis).UTC()
			}
		}
	}
	return d
}

func eventsOf(documents []Document) *flume.Batch {
	batch := flume.NewBatch(len(documents))
	for _, d := range documents {
		action := ActionAdd
		if d.Deleted {
			action = ActionDelete
		}
		headers := append(batch.NewHeaders(5), flume.Header{Key: HeaderID, Value: d.ID}, flume.Header{Key: HeaderAction, Value: action})
		if d.URL != "" {
			headers = append(headers, flume.Header{Key: HeaderURL, Value: d.URL})
		}
		if d.MIMEType != "" {
			headers = append(headers, flume.Header{Key: HeaderMIMEType, Value: d.MIMEType})
		}
		if !d.Modified.IsZero() {
			headers = append(headers, flume.Header{Key: HeaderTimestamp, Value: strconv.FormatInt(d.Modified.UnixMilli(), 10)})
		}
		batch.Add(headers, d.Body)
	}
	return batch
}
