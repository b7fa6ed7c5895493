package interceptor

import (
	"fmt"
	"maps"
	"slices"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/java/javatime"
)

const timestampHeader = "timestamp"

// headerOptions are the keys by which json and parse copy fields into headers.
type headerOptions struct {
	Headers   map[string]string `key:"headers.*" help:"The field whose value goes into the header of this name. A missing or null one sets nothing."`
	Timestamp string            `key:"timestamp" help:"The field whose time goes into the timestamp header, in milliseconds since 1970."`
	Format    timeFormat        `key:"timestampFormat" default:"millis" help:"How that time is written: millis, seconds, iso8601, or a SimpleDateFormat pattern."`
	Zone      javatime.Zone     `key:"timeZone" help:"The zone of a time that names none. Unset, the local zone."`
}

// headerCopier copies fields into headers.
type headerCopier struct {
	headerOptions
	copies []headerCopy
	log    *zap.Logger
}

type headerCopy struct{ header, field string }

// A fieldReader returns a field as text, unless it is missing or null.
type fieldReader func(field string) (text string, ok bool)

func newHeaderCopier(o headerOptions, env *flume.Env) *headerCopier {
	if o.Timestamp == "" && env.Config.Has("timestampFormat") {
		env.Config.Warnf("timestampFormat", "has no effect, because %s is not set", env.Config.FullKey("timestamp"))
	}
	c := &headerCopier{headerOptions: o, log: namedLog(env)}
	for _, header := range slices.Sorted(maps.Keys(o.Headers)) {
		c.copies = append(c.copies, headerCopy{header, o.Headers[header]})
	}
	env.ForgetOrigins(func(header string) bool {
		_, copied := o.Headers[header]
		return copied || header == timestampHeader && o.Timestamp != ""
	})
	return c
}

// appendHeaders appends the headers of one event. A time that cannot be read is an error, and is left out.
func (c *headerCopier) appendHeaders(headers flume.Headers, batch *flume.Batch, read fieldReader) (flume.Headers, error) {
	for _, wanted := range c.copies {
		if text, ok := read(wanted.field); ok {
			headers = append(headers, flume.Header{Key: wanted.header, Value: batch.Text([]byte(text))})
		}
	}
	if c.Timestamp == "" {
		return headers, nil
	}
	text, ok := read(c.Timestamp)
	if !ok {
		return headers, fmt.Errorf("the time at %s is missing or null", c.Timestamp)
	}
	t, err := c.Format.parse(text, c.Zone.Location())
	if err != nil {
		return headers, fmt.Errorf("at %s: %w", c.Timestamp, err)
	}
	if c.Format.looksLikeSeconds(t) {
		c.log.Warn("an event's time is in 1970; if it is written in seconds, set timestampFormat = seconds", zap.String("path", c.Timestamp))
	}
	return append(headers, millisHeader(batch, timestampHeader, t)), nil
}
