// Package parquet writes events as Parquet files, in two steps. A Parquet file
// cannot be read before its footer is written, so a serializer first checks each
// event and writes it as a staged row, and [Convert] later turns a whole file of
// those into Parquet. docs/formats/parquet-rows.md describes the staged rows.
package parquet

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"flume-agent/flume"
	"flume-agent/internal/format/spelling"
)

// Options are the keys below a sink's key parquet.
type Options struct {
	Columns []string          `key:"columns" help:"A Parquet file's columns, each as NAME:TYPE. The types are string, long, double, boolean, timestamp and json. Unset, the columns are timestamp, headers and body."`
	Sources map[string]string `key:"columns.*" help:"Where the column of this name gets its value: %{header}, a path in the JSON body, or @body for the whole body as text. Unset, the JSON body's field of the column's name."`
}

const columnsKey = "parquet.columns"

// kind is a column's type. The staged rows store its name.
type kind string

const (
	kindString    kind = "string"
	kindLong      kind = "long"
	kindDouble    kind = "double"
	kindBoolean   kind = "boolean"
	kindTimestamp kind = "timestamp"
	kindJSON      kind = "json"
	// kindMap is for the default column of headers only.
	kindMap kind = "map"
)

var kindNames = []string{"string", "long", "double", "boolean", "timestamp", "json"}

const (
	// maxColumns and maxName bound the memory of a conversion.
	maxColumns = 1000
	maxName    = 255
)

type column struct {
	name string
	kind kind
}

// origin is the part of an event that a column's value comes from.
type origin int

const (
	// fromField is a path of plain names, which the pass that checks the body finds.
	fromField origin = iota
	// fromPath is any other path, which gjson finds in a pass of its own.
	fromPath
	fromHeader
	fromBody
)

// input is a column with the place of its value.
type input struct {
	column
	origin origin
	// key is the path, or the header's name.
	key string
	// names leads to a field.
	names []string
}

// inputs reports every mistake to keys.
func (o Options) inputs(keys flume.Config) []input {
	if len(o.Columns) > maxColumns {
		keys.Errorf(columnsKey, "names %d columns, and a file can have at most %d", len(o.Columns), maxColumns)
		return nil
	}
	var inputs []input
	var names []string
	for _, text := range o.Columns {
		c, err := parseColumn(text)
		if err != nil {
			keys.Errorf(columnsKey, "%v", err)
		} else if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, c.name) }) {
			keys.Errorf(columnsKey, "names the column %s twice; most readers ignore letter case", c.name)
		}
		names = append(names, c.name)
		if in, err := parseSource(c, o.Sources[c.name]); err != nil {
			keys.Errorf(columnsKey+"."+c.name, "%v", err)
		} else {
			inputs = append(inputs, in)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o.Sources)) {
		if !slices.Contains(names, name) {
			// The column that was meant would be filled with nulls, and its values lost.
			keys.Errorf(columnsKey+"."+name, "%s lists no column %s%s", keys.FullKey(columnsKey), name, spelling.DidYouMean(name, names))
		}
	}
	if len(inputs) > 0 && len(inputs) == len(names) && !slices.ContainsFunc(inputs, func(in input) bool { return in.origin != fromHeader }) {
		keys.Warnf(columnsKey, "every column comes from a header, so the bodies are not stored; a column from @body would keep them")
	}
	return inputs
}

func parseColumn(text string) (column, error) {
	colon := strings.LastIndexByte(text, ':')
	if colon <= 0 {
		return column{name: text}, fmt.Errorf("%q is not NAME:TYPE, such as status:long", text)
	}
	name, typeName := text[:colon], strings.ToLower(text[colon+1:])
	c := column{name, kind(typeName)}
	switch {
	case strings.Contains(text, ","):
		return c, fmt.Errorf("%q has a comma; separate the columns with spaces", text)
	case !slices.Contains(kindNames, typeName):
		return c, fmt.Errorf("the type of %q is not one of %s%s", text, strings.Join(kindNames, ", "), spelling.DidYouMean(typeName, kindNames))
	case len(name) > maxName || !utf8.ValidString(name):
		return c, fmt.Errorf("the name %.40q is not UTF-8 of at most %d bytes", name, maxName)
	}
	return c, nil
}

func parseSource(c column, text string) (input, error) {
	switch {
	case text == "":
		return input{column: c, origin: fromField, names: []string{c.name}}, nil
	case text == "@body":
		return input{column: c, origin: fromBody}, nil
	case strings.HasPrefix(text, "%{") && strings.IndexByte(text, '}') == len(text)-1 && len(text) > len("%{}"):
		return input{column: c, origin: fromHeader, key: text[2 : len(text)-1]}, nil
	case strings.HasPrefix(text, "%") || strings.Contains(text, "%{"):
		return input{}, fmt.Errorf("%q is neither one %%{header} nor a JSON path", text)
	case strings.HasPrefix(text, "$.") || strings.HasPrefix(text, "."):
		return input{}, fmt.Errorf("a path starts with a field's name, as in %s", strings.TrimLeft(text, "$."))
	case bracketedIndex.MatchString(text):
		return input{}, fmt.Errorf("an index follows a dot, as in %s", bracketedIndex.ReplaceAllString(text, "$1.$2"))
	case strings.HasSuffix(text, ".") && !strings.HasSuffix(text, `\.`):
		return input{}, fmt.Errorf("the path %q ends in a dot", text)
	}
	names := strings.Split(text, ".")
	// The body is a JSON object, so only a later name can be the index of an array.
	if strings.ContainsAny(text, `|#@*?\!([{`) || slices.ContainsFunc(names[1:], isIndex) {
		return input{column: c, origin: fromPath, key: text}, nil
	}
	return input{column: c, origin: fromField, names: names}, nil
}

func isIndex(name string) bool { return strings.Trim(name, "0123456789") == "" }

var bracketedIndex = regexp.MustCompile(`(\w)\[(\d+)\]`)
