package trial

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
)

// expectation is one object of an expect file. What is nil is not compared.
type expectation struct {
	line               int
	channels, optional []string
	// headers has nil for a header that must be absent.
	headers map[string]*string
	body    *string
	// bodyFields is for a body that is written as an object. It names some of the body's fields.
	bodyFields        json.RawMessage
	bodyBytes         []byte
	droppedBy, reason *string
}

func readExpectations(path string) (all []expectation, _ error) {
	err := readObjects(path, func(line int, object fields) error {
		e, err := expectationOf(object)
		e.line = line
		all = append(all, e)
		return err
	})
	switch {
	case errors.As(err, new(*fs.PathError)):
		return nil, fmt.Errorf("--expect: %w", err)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	case all == nil:
		return nil, fmt.Errorf("%s is empty, so it would test nothing", path)
	}
	return all, nil
}

func expectationOf(object fields) (e expectation, _ error) {
	if bytes.HasPrefix(object["body"], []byte{'{'}) {
		e.bodyFields = object["body"]
	} else if decode(object, "body", &e.body) != nil {
		return e, errors.New("body must be a string, or an object with some of the fields of a JSON body")
	}
	err := cmp.Or(
		decode(object, "channels", &e.channels), decode(object, "optional", &e.optional), decode(object, "headers", &e.headers),
		decode(object, "bodyBase64", &e.bodyBytes), decode(object, "droppedBy", &e.droppedBy), decode(object, "reason", &e.reason))
	kept := e.channels != nil || e.optional != nil || len(e.headers) > 0 || object["body"] != nil || e.bodyBytes != nil
	switch {
	case err != nil:
		return e, err
	case e.reason != nil && e.droppedBy == nil:
		return e, errors.New("reason needs droppedBy")
	case kept && e.droppedBy != nil:
		return e, errors.New("a dropped event has only droppedBy and reason")
	case !kept && e.droppedBy == nil:
		return e, errors.New("this object would match any event; give it channels, a header, a body or droppedBy")
	}
	return e, nil
}
