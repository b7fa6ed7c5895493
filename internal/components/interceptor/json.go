package interceptor

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/tidwall/gjson"
	"go.uber.org/zap"

	"flume-agent/internal/compat/javatime"
	"flume-agent/internal/components"
	"flume-agent/internal/event"
)

type jsonOptions struct {
	Invalid   string            `key:"invalid" default:"drop" oneof:"drop keep" help:"What becomes of an event that is not JSON or lacks a required path. One that is kept passes unchanged."`
	Required  []string          `key:"required" help:"Paths that must be there, and not null."`
	Headers   map[string]string `key:"headers.*" help:"The path whose value goes into the header of this name. A missing or null one sets nothing."`
	Timestamp string            `key:"timestamp" help:"The path of the time that goes into the timestamp header, in milliseconds since 1970."`
	Format    timeFormat        `key:"timestampFormat" default:"millis" help:"How that time is written: millis, seconds, or a SimpleDateFormat pattern."`
	Zone      javatime.Zone     `key:"timeZone" help:"The zone of a time whose pattern has none. Unset, the local zone."`
}

// JSON is the json interceptor.
var JSON = components.Define(components.Info{
	Name: "json",
	Help: "Drops events whose body is not JSON, and copies fields and the event's own time into headers. " +
		"Paths are gjson's, such as user.id or items.0.price. The body is never changed.",
}, func(o jsonOptions, env *components.Env) (components.Interceptor, error) {
	if o.Timestamp == "" && env.Config.Has("timestampFormat") {
		env.Config.Warnf("timestampFormat", "has no effect, because %s is not set", env.Config.FullKey("timestamp"))
	}
	return &jsonReader{
		jsonOptions: o, names: slices.Sorted(maps.Keys(o.Headers)), failures: newFailures(env),
		invalid: env.Metrics.Counter("InvalidJsonCount", "Events that a json interceptor found invalid, whether dropped or kept."),
	}, nil
})

const timestampHeader = "timestamp"

type jsonReader struct {
	jsonOptions
	names    []string
	invalid  *atomic.Int64
	failures failures
}

func (j *jsonReader) Intercept(batch *event.Batch) {
	var invalid int64
	var reason error
	headers := make(event.Headers, 0, usualHeaders)
	retain(batch, func(e *event.Event) bool {
		// The first line of a file may start with a byte order mark.
		body := bytes.TrimPrefix(e.Body, []byte("\ufeff"))
		if err := j.check(body); err != nil {
			invalid, reason = invalid+1, err
			return j.Invalid == "keep"
		}
		setHeaders(batch, e, j.extract(headers, borrow(body), batch))
		return true
	})
	if j.invalid.Add(invalid); invalid > 0 && j.Invalid == "drop" {
		j.failures.log.Warn("dropped events with invalid JSON", zap.Int64("events", invalid), zap.Error(reason))
	}
}

var errNotJSON = errors.New("the body is not JSON")

func (j *jsonReader) check(body []byte) error {
	// gjson is the faster, but recurses as deep as a body nests. encoding/json stops at this depth.
	const maxDepth = 10_000
	valid := gjson.ValidBytes
	if len(body) > maxDepth && bytes.Count(body, []byte("["))+bytes.Count(body, []byte("{")) > maxDepth {
		valid = json.Valid
	}
	if !valid(body) {
		return errNotJSON
	}
	for _, path := range j.Required {
		if gjson.Get(borrow(body), path).Type == gjson.Null {
			return fmt.Errorf("the required path %s is missing or null", path)
		}
	}
	return nil
}

func (j *jsonReader) extract(headers event.Headers, body string, batch *event.Batch) event.Headers {
	for _, name := range j.names {
		if text, ok := textAt(body, j.Headers[name]); ok {
			headers = append(headers, event.Header{Key: name, Value: batch.Text([]byte(text))})
		}
	}
	if j.Timestamp == "" {
		return headers
	}
	text, ok := textAt(body, j.Timestamp)
	if !ok {
		j.failures.report(fmt.Errorf("the time at %s is missing or null", j.Timestamp))
		return headers
	}
	t, err := j.Format.parse(text, j.Zone.Location())
	if err != nil {
		j.failures.report(fmt.Errorf("at %s: %w", j.Timestamp, err))
		return headers
	}
	if j.Format.looksLikeSeconds(t) {
		j.failures.log.Warn("an event's time is in 1970; if it is written in seconds, set timestampFormat = seconds", zap.String("path", j.Timestamp))
	}
	return append(headers, millisHeader(batch, timestampHeader, t))
}

// textAt returns a string without its quotes, and any other value as it is written, so that a number keeps its digits.
func textAt(body, path string) (string, bool) {
	value := gjson.Get(body, path)
	if value.Type == gjson.String {
		return value.Str, true
	}
	return value.Raw, value.Type != gjson.Null
}

// Overwrites reports whether the header may be set.
func (j *jsonReader) Overwrites(header string) bool {
	return slices.Contains(j.names, header) || header == timestampHeader && j.Timestamp != ""
}
