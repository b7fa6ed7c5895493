package interceptor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/tidwall/gjson"
	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/java/javatime"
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
var JSON = flume.Define(flume.Info{
	Name: "json",
	Help: "Drops events whose body is not JSON, and copies fields and the event's own time into headers. " +
		"Paths are gjson's, such as user.id or items.0.price. The body is never changed.",
}, func(o jsonOptions, env *flume.Env) (flume.Interceptor, error) {
	if o.Timestamp == "" && env.Config.Has("timestampFormat") {
		env.Config.Warnf("timestampFormat", "has no effect, because %s is not set", env.Config.FullKey("timestamp"))
	}
	j := &jsonReader{
		jsonOptions: o, names: slices.Sorted(maps.Keys(o.Headers)), log: namedLog(env),
		invalid: env.Metrics.Counter("InvalidJsonCount", "Events that a json interceptor found invalid, whether dropped or kept."),
	}
	env.ForgetOrigins(j.overwrites)
	return j, nil
})

const timestampHeader = "timestamp"

type jsonReader struct {
	flume.Stateless
	jsonOptions
	names   []string
	invalid *atomic.Int64
	log     *zap.Logger
}

func (j *jsonReader) Intercept(_ context.Context, batch *flume.Batch) error {
	var invalid int64
	var reason error
	headers := make(flume.Headers, 0, usualHeaders)
	failed := retain(batch, func(e *flume.Event) (bool, error) {
		// The first line of a file may start with a byte order mark.
		body := bytes.TrimPrefix(e.Body, []byte("\ufeff"))
		if err := j.check(body); err != nil {
			invalid, reason = invalid+1, err
			return j.Invalid == "keep", nil
		}
		found, err := j.extract(headers, unsafeString(body), batch)
		setHeaders(batch, e, found)
		return true, err
	})
	j.invalid.Add(invalid)
	if invalid > 0 && j.Invalid == "drop" {
		j.log.Warn("dropped events with invalid JSON", zap.Int64("events", invalid), zap.Error(reason))
	}
	return failed
}

var errNotJSON = errors.New("the body is not JSON")

func (j *jsonReader) check(body []byte) error {
	if !jsontext.Valid(body) {
		return errNotJSON
	}
	for _, path := range j.Required {
		if gjson.Get(unsafeString(body), path).Type == gjson.Null {
			return fmt.Errorf("the required path %s is missing or null", path)
		}
	}
	return nil
}

func (j *jsonReader) extract(headers flume.Headers, body string, batch *flume.Batch) (flume.Headers, error) {
	for _, name := range j.names {
		if text, ok := textAt(body, j.Headers[name]); ok {
			headers = append(headers, flume.Header{Key: name, Value: batch.Text([]byte(text))})
		}
	}
	if j.Timestamp == "" {
		return headers, nil
	}
	text, ok := textAt(body, j.Timestamp)
	if !ok {
		return headers, fmt.Errorf("the time at %s is missing or null", j.Timestamp)
	}
	t, err := j.Format.parse(text, j.Zone.Location())
	if err != nil {
		return headers, fmt.Errorf("at %s: %w", j.Timestamp, err)
	}
	if j.Format.looksLikeSeconds(t) {
		j.log.Warn("an event's time is in 1970; if it is written in seconds, set timestampFormat = seconds", zap.String("path", j.Timestamp))
	}
	return append(headers, millisHeader(batch, timestampHeader, t)), nil
}

// textAt returns a string without its quotes, and any other value as it is written, so that a number keeps its digits.
func textAt(body, path string) (string, bool) {
	value := gjson.Get(body, path)
	if value.Type == gjson.String {
		return value.Str, true
	}
	return value.Raw, value.Type != gjson.Null
}

// overwrites reports whether the header may be set.
func (j *jsonReader) overwrites(header string) bool {
	return slices.Contains(j.names, header) || header == timestampHeader && j.Timestamp != ""
}
