package interceptor

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"flume-agent/flume"
	"flume-agent/internal/format/fields"
	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/format/nocopy"
	"flume-agent/internal/java/javaregex"
)

type formatOptions struct {
	Name      string             `key:"format" required:"true" oneof:"access regex logfmt csv" help:"How a line is written. access is the common and combined formats of Apache and nginx."`
	Regex     *javaregex.Pattern `key:"regex" help:"For regex: what to look for, anywhere in the line. Each named group, such as (?<level>[A-Z]+), is a field."`
	Columns   string             `key:"columns" help:"For csv: the names of the fields, with spaces or else commas between them."`
	Delimiter delimiter          `key:"delimiter" default:"," help:"For csv: the character between values, or tab or space."`
}

// delimiter is an option that is one character. White space has names, since a config's values are trimmed.
type delimiter string

func (d *delimiter) UnmarshalText(text []byte) error {
	switch name := strings.ToLower(string(text)); {
	case name == "tab" || name == `\t`:
		*d = "\t"
	case name == "space":
		*d = " "
	case utf8.RuneCount(text) != 1 || strings.ContainsAny(name, "\"\r\n"):
		return errors.New("must be tab, space, or one character other than a quote or a line break")
	default:
		*d = delimiter(text)
	}
	return nil
}

// lineFormat splits lines into fields.
type lineFormat struct {
	// names has the fields of every line, in order. It is nil if each line names its own.
	names []string
	// regex is nil, or else what the matcher that read gets is for.
	regex *javaregex.Pattern
	read  func(line []byte, into *fields.Record, matcher *javaregex.Matcher) error
}

func newLineFormat(o formatOptions, keys flume.Config) (lineFormat, error) {
	for _, only := range []struct{ key, format string }{{"regex", "regex"}, {"columns", "csv"}, {"delimiter", "csv"}} {
		if o.Name != only.format && keys.Has(only.key) {
			keys.Warnf(only.key, "has no effect, because the format is not %s", only.format)
		}
	}
	switch o.Name {
	case "regex":
		return regexFormat(o.Regex)
	case "csv":
		return csvFormat(o.Columns, string(o.Delimiter))
	case "logfmt":
		return lineFormat{read: func(line []byte, r *fields.Record, _ *javaregex.Matcher) error {
			return r.ReadLogfmt(nocopy.String(line))
		}}, nil
	default:
		return lineFormat{names: fields.AccessNames(), read: func(line []byte, r *fields.Record, _ *javaregex.Matcher) error {
			return r.ReadAccess(nocopy.String(line))
		}}, nil
	}
}

func csvFormat(columns, delimiter string) (lineFormat, error) {
	names := strings.Fields(columns)
	if strings.Contains(columns, ",") {
		names = strings.Split(columns, ",")
	}
	if len(names) == 0 {
		return lineFormat{}, flume.Invalidf("columns", "is required for the format csv")
	}
	for i := range names {
		if names[i] = strings.TrimSpace(names[i]); names[i] == "" || slices.Contains(names[:i], names[i]) {
			return lineFormat{}, flume.Invalidf("columns", "column %d needs a name of its own", i+1)
		}
	}
	return lineFormat{names: names, read: func(line []byte, r *fields.Record, _ *javaregex.Matcher) error {
		return r.ReadCSV(nocopy.String(line), names, delimiter)
	}}, nil
}

var errNoMatch = errors.New("the regex does not match")

func regexFormat(regex *javaregex.Pattern) (lineFormat, error) {
	if regex == nil {
		return lineFormat{}, flume.Invalidf("regex", "is required for the format regex")
	}
	var names []string
	var groups []int
	for group, name := range regex.GroupNames() {
		if name != "" {
			names, groups = append(names, name), append(groups, group)
		}
	}
	if len(names) == 0 {
		return lineFormat{}, flume.Invalidf("regex", "has no named group, such as (?<level>[A-Z]+), so there would be no fields")
	}
	return lineFormat{names, regex, func(line []byte, r *fields.Record, matcher *javaregex.Matcher) error {
		if found, err := matcher.Find(line); err != nil {
			return err
		} else if !found {
			return errNoMatch
		}
		r.Reset()
		r.Fields = slices.Grow(r.Fields, len(groups))[:len(groups)]
		// text[plainFrom:plainTo] needs no escapes. One look along the line mostly covers several fields.
		text, plainFrom, plainTo := nocopy.String(line), 0, -1
		for i, group := range groups {
			f := &r.Fields[i]
			f.Name, f.Value, f.Kind = names[i], "", fields.Null
			start, end := matcher.Offsets(group)
			if end < 0 {
				continue
			}
			if start < plainFrom || start > plainTo {
				plainFrom, plainTo = start, start+jsontext.PlainPrefix(text[start:])
			}
			if f.Value, f.Kind = text[start:end], fields.Text; end <= plainTo {
				f.Kind = fields.Plain
			}
		}
		return nil
	}}, nil
}
