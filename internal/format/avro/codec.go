package avro

import (
	"fmt"
	"sync"

	"github.com/linkedin/goavro/v2"
)

// Fields is a record as goavro has it. Decode gives each field the Go type that its schema calls for.
type Fields = map[string]any

// MetadataSchema is encoded as a map of bytes is. Unlike a map, goavro writes
// it in order, and reads it with a key that comes twice, as Java does.
const MetadataSchema = `{"type":"array","items":{"type":"record","name":"Entry","fields":[` +
	`{"name":"key","type":"string"},{"name":"value","type":"bytes"}]}}`

// Codec is goavro's codec for a record of a constant schema, made safe for any
// input. It is built when it is first used.
type Codec struct {
	Schema string
	// MaxValues bounds the values in a record, each of which costs goavro some 150 bytes.
	MaxValues int

	once   sync.Once
	parsed *Schema
	goavro *goavro.Codec
}

func (c *Codec) build() {
	var err error
	c.parsed, err = ParseSchema([]byte(c.Schema))
	if err == nil {
		c.goavro, err = goavro.NewCodec(c.Schema)
	}
	if err != nil {
		panic(fmt.Errorf("a built-in Avro schema is wrong: %w", err))
	}
}

// Append appends a record to dst. Fields that do not fit the schema are a bug, and a panic.
func (c *Codec) Append(dst []byte, record Fields) []byte {
	c.once.Do(c.build)
	dst, err := c.goavro.BinaryFromNative(dst, record)
	if err != nil {
		panic(err)
	}
	return dst
}

// Decode returns the record that starts data, and its length. Bytes in it are
// slices of data. The error is wire.ErrTruncated if more data could help.
func (c *Codec) Decode(data []byte) (record Fields, n int, err error) {
	c.once.Do(c.build)
	// goavro allocates by a count before it reads the items. Its own limit is a
	// global, and holds for one block of many, so the counts are tried here first.
	check := skipper{rest: data, values: c.MaxValues, strict: true}
	if !check.value(c.parsed, maxMatchDepth) {
		return nil, 0, check.err
	}
	native, rest, err := c.goavro.NativeFromBinary(data)
	if err != nil {
		return nil, 0, err
	}
	return native.(Fields), len(data) - len(rest), nil
}
