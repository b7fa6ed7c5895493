package interceptor

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/format/isotime"
	"flume-agent/internal/format/nocopy"
	"flume-agent/internal/java/javaregex"
	"flume-agent/internal/java/javatime"
)

type regexExtractorOptions struct {
	Regex       *javaregex.Pattern           `key:"regex" required:"true" help:"What to look for, anywhere in the body."`
	Order       []string                     `key:"serializers" required:"true" help:"A name of your choice for each group of the regex, in order."`
	Serializers map[string]serializerOptions `key:"serializers.*"`
}

type serializerOptions struct {
	Header  string `key:"name" help:"The header that gets the group. Required."`
	Type    string `key:"type" default:"default" help:"default copies the text. millis, or org.apache.flume.interceptor.RegexExtractorInterceptorMillisSerializer, reads it as a time and gives milliseconds since 1970."`
	Pattern string `key:"pattern" help:"For millis, the Joda-Time pattern of the time, or iso8601. One without a zone is local time."`
}

// RegexExtractor is the regex_extractor interceptor.
var RegexExtractor = flume.Define(flume.Info{
	Name: "regex_extractor", Aliases: builderClass("RegexExtractorInterceptor"), Parallel: true,
	Help: "Copies the groups of a regex's first match in the body into headers. An event without a match passes unchanged.",
}, newExtractor)

type extractor struct {
	flume.Stateless
	regex *javaregex.Pattern
	// groups starts with group 1.
	groups []extraction
}

// extraction is what becomes of one group. With readTime it is a time.
type extraction struct {
	header   string
	readTime func(text string, zone *time.Location) (time.Time, error)
}

func newExtractor(o regexExtractorOptions, env *flume.Env) (flume.Interceptor, error) {
	x := &extractor{regex: o.Regex}
	for i, name := range o.Order {
		keys := env.Config.Sub("serializers." + name)
		group, err := newExtraction(o.Serializers[name])
		switch {
		case err != nil:
			keys.Fail(err)
		case i >= o.Regex.Groups():
			env.Config.Warnf("serializers", "%s is never set, because the regex has no group %d", name, i+1)
		default:
			x.groups = append(x.groups, group)
		}
	}
	for name := range o.Serializers {
		if !slices.Contains(o.Order, name) {
			env.Config.Warnf("serializers", "%s is configured but not listed here, and is left out", name)
		}
	}
	env.ForgetOrigins(x.overwrites)
	return x, nil
}

func newExtraction(o serializerOptions) (extraction, error) {
	isType := func(name, class string) bool {
		return flume.Info{Name: name, Aliases: []string{flumePackage + class}}.Is(o.Type)
	}
	switch {
	case o.Header == "":
		return extraction{}, flume.Invalidf("name", "is required and not set")
	case isType("default", "RegexExtractorInterceptorPassThroughSerializer"):
		return extraction{header: o.Header}, nil
	case !isType("millis", "RegexExtractorInterceptorMillisSerializer"):
		return extraction{}, flume.Invalidf("type", "unknown type %q; the types are default and millis, and an expr interceptor can rework the header", o.Type)
	case o.Pattern == "":
		return extraction{}, flume.Invalidf("pattern", "is required and not set")
	case strings.EqualFold(o.Pattern, isotime.Name):
		return extraction{o.Header, isotime.Parse}, nil
	}
	layout, err := javatime.CompileJoda(o.Pattern)
	if err != nil {
		return extraction{}, flume.Invalidf("pattern", "%w", err)
	}
	return extraction{o.Header, layout.Parse}, nil
}

func (x *extractor) Intercept(_ context.Context, batch *flume.Batch) error {
	matcher := x.regex.Matcher()
	defer matcher.Release()
	headers := make(flume.Headers, 0, usualHeaders)
	var failed flume.EventErrors
	for i := range batch.Events {
		e := &batch.Events[i]
		found, err := matcher.Find(e.Body)
		if found {
			headers, err = x.extract(headers[:0], matcher, batch)
			setHeaders(batch, e, headers)
		}
		if err != nil {
			failed = append(failed, flume.EventError{Index: i, Err: err})
		}
	}
	return failed.OrNil()
}

// extract appends the headers of a match. A time that cannot be read costs only its own header.
func (x *extractor) extract(headers flume.Headers, match *javaregex.Matcher, batch *flume.Batch) (_ flume.Headers, failure error) {
	for i, group := range x.groups {
		text, tookPart := match.Group(i + 1)
		if !tookPart {
			continue
		}
		if group.readTime == nil {
			headers = append(headers, flume.Header{Key: group.header, Value: batch.Text(text)})
		} else if t, err := group.readTime(nocopy.String(text), time.Local); err == nil {
			headers = append(headers, millisHeader(batch, group.header, t))
		} else {
			failure = fmt.Errorf("header %s: %w", group.header, err)
		}
	}
	return headers, failure
}

func millisHeader(batch *flume.Batch, key string, t time.Time) flume.Header {
	return flume.Header{Key: key, Value: batch.Text(strconv.AppendInt(make([]byte, 0, 20), t.UnixMilli(), 10))}
}

// overwrites reports whether a match sets the header.
func (x *extractor) overwrites(header string) bool {
	return slices.ContainsFunc(x.groups, func(group extraction) bool { return group.header == header })
}
