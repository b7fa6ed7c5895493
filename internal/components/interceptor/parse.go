package interceptor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"flume-agent/flume"
	"flume-agent/internal/format/fields"
	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/format/nocopy"
	"flume-agent/internal/java/javaregex"
)

type parseOptions struct {
	formatOptions
	Types map[string]fields.Type `key:"types.*" help:"The type of the field of this name: int, long, double or boolean. Unset, it is text."`
	headerOptions
}

// Parse is the parse interceptor.
var Parse = flume.Define(flume.Info{
	Name: "parse", OnError: "tag", Parallel: true,
	Help: "Turns a line of an access log, of logfmt or CSV, or one that a regex matches, into a JSON object. " +
		"The format access also sets the timestamp header. A line that does not fit stays as it is, and gets the header flume.error.",
}, newParser)

type parser struct {
	flume.Stateless
	format lineFormat
	object fields.Object
	types  []fieldType
	copier *headerCopier
}

type fieldType struct {
	name string
	to   fields.Type
}

func newParser(o parseOptions, env *flume.Env) (flume.Interceptor, error) {
	format, err := newLineFormat(o.formatOptions, env.Config)
	if err != nil {
		return nil, err
	}
	p := &parser{format: format, object: fields.NewObject(format.names)}
	// field takes a name with its dots escaped too, as json would have it.
	field := func(key, name string, report func(key, format string, args ...any)) string {
		name = strings.ReplaceAll(name, `\.`, ".")
		if format.names != nil && !slices.Contains(format.names, name) {
			report(key, "there is no field %s; the fields are %s", name, strings.Join(format.names, ", "))
		}
		return name
	}
	for _, name := range slices.Sorted(maps.Keys(o.Types)) {
		p.types = append(p.types, fieldType{field("types."+name, name, env.Config.Warnf), o.Types[name]})
	}
	for header, name := range o.Headers {
		o.Headers[header] = field("headers."+header, name, env.Config.Warnf)
	}
	if o.Name == "access" && (o.Timestamp == "" || o.Timestamp == "time") {
		if o.Timestamp = "time"; !env.Config.Has("timestampFormat") {
			o.Format = timeFormat{read: fields.AccessTime}
		}
	} else if o.Timestamp != "" {
		o.Timestamp = field("timestamp", o.Timestamp, env.Config.Errorf)
	}
	p.copier = newHeaderCopier(o.headerOptions, env)
	return p, nil
}

// parsing is the working memory of one call of Intercept.
type parsing struct {
	fields.Record
	object []byte
}

var parsings scratchPool[parsing]

func (p *parser) Intercept(_ context.Context, batch *flume.Batch) error {
	work := parsings.borrow()
	defer parsings.giveBack(work, largestBody(batch))
	var matcher *javaregex.Matcher
	if p.format.regex != nil {
		matcher = p.format.regex.Matcher()
		defer matcher.Release()
	}
	headers, text := make(flume.Headers, 0, usualHeaders), work.text
	var failed flume.EventErrors
	for i := range batch.Events {
		e := &batch.Events[i]
		err := p.read(e.Body, &work.Record, matcher)
		if err == nil {
			headers, err = p.copier.appendHeaders(headers[:0], batch, text)
		}
		if err != nil {
			failed = append(failed, flume.EventError{Index: i, Err: err})
			continue
		}
		work.object = p.object.Append(work.object[:0], work.Fields)
		e.Body = batch.Copy(work.object)
		setHeaders(batch, e, headers)
	}
	return failed.OrNil()
}

func (p *parser) read(body []byte, into *fields.Record, matcher *javaregex.Matcher) error {
	line := body[len(body)-len(strings.TrimPrefix(nocopy.String(body), jsontext.ByteOrderMark)):]
	for n := len(line); n > 0 && (line[n-1] == '\n' || line[n-1] == '\r'); n-- {
		line = line[:n-1]
	}
	if err := p.format.read(line, into, matcher); err != nil {
		return err
	}
	for _, t := range p.types {
		if f := into.Named(t.name); f != nil {
			if err := into.Convert(f, t.to); err != nil {
				return fmt.Errorf("the field %s: %w", t.name, err)
			}
		}
	}
	return nil
}

// text is a fieldReader.
func (w *parsing) text(name string) (string, bool) {
	f := w.Named(name)
	switch {
	case f == nil || f.Kind == fields.Null:
		return "", false
	case f.Kind == fields.Text && !utf8.ValidString(f.Value):
		return string([]rune(f.Value)), true // As in the body.
	default:
		return f.Value, true
	}
}
