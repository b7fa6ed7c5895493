package syslog

import (
	"strings"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/format/isotime"
	"flume-agent/internal/java/javaregex"
	"flume-agent/internal/java/javatime"
)

type formatOptions struct {
	Regex      *javaregex.Pattern `key:"regex" help:"A format to try before the RFCs'. It matches the whole message, and its groups are priority, version, timestamp, host and text."`
	Search     *javaregex.Pattern `key:"search" help:"A regex to replace in the timestamp before it is read."`
	Replace    string             `key:"replace" help:"What format.search is replaced with."`
	DateFormat dateFormat         `key:"dateFormat" help:"The timestamp's pattern, as SimpleDateFormat takes it, or iso8601."`
}

// dateFormat is an option that reads a time.
type dateFormat func(text string, zone *time.Location) (time.Time, error)

func (f *dateFormat) UnmarshalText(pattern []byte) error {
	if strings.EqualFold(string(pattern), isotime.Name) {
		*f = isotime.Parse
		return nil
	}
	layout, err := javatime.CompileLayout(string(pattern))
	if err == nil {
		*f = layout.Parse
	}
	return err
}

// customFormat is a header format of the user's own.
type customFormat struct {
	formatOptions
	replacement javaregex.Replacement
}

// compile returns nil if there is no such format.
func (o formatOptions) compile() (format *customFormat, err error) {
	if o.Regex == nil {
		return nil, nil
	}
	format = &customFormat{formatOptions: o}
	if o.Search != nil {
		format.replacement, err = o.Search.Replacement(o.Replace)
		if err != nil {
			return nil, flume.Invalidf("format.replace", "%w", err)
		}
	}
	return format, nil
}

func (f *customFormat) read(m *message, data []byte) bool {
	matcher := f.Regex.Matcher()
	defer matcher.Release()
	if matched, _ := matcher.Matches(data); !matched { // A search that is given up leaves the message to the RFCs.
		return false
	}
	parts := []*[]byte{&m.priority, &m.version, &m.stamp, &m.host, &m.text}
	for i, part := range parts[:min(len(parts), f.Regex.Groups())] {
		*part, _ = matcher.Group(i + 1)
	}
	if f.DateFormat != nil {
		if t, err := f.DateFormat(string(f.rewrite(m.stamp)), time.Local); err == nil {
			m.time = t
		}
	}
	return true
}

func (f *customFormat) rewrite(stamp []byte) []byte {
	if f.Search == nil {
		return stamp
	}
	matcher := f.Search.Matcher()
	defer matcher.Release()
	if rewritten, found, err := matcher.ReplaceAll(nil, stamp, f.replacement); found && err == nil {
		return rewritten
	}
	return stamp
}
