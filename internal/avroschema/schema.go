// Package avroschema checks that bytes are one Avro datum of a schema, without
// decoding them. One bad record makes the rest of a container's block unreadable.
package avroschema

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

type kind int

const (
	fixed kind = iota // Also null, float and double.
	boolean
	integer
	long
	sized // string and bytes
	enum
	record
	union
	array // A map is an array of key and value records.
)

// Schema is the shape of a type's binary encoding.
type Schema struct {
	kind kind
	// size is a fixed's bytes or an enum's symbols.
	size  int64
	parts []*Schema
}

// declaration is a schema as JSON has it: a name, a union, or an object.
type declaration struct {
	reference string
	branches  []declaration
	object
}

type object struct {
	Type, Items, Values *declaration
	Name                string
	Namespace           *string
	Fields              []struct{ Type *declaration }
	Symbols             []string
	Size                int64
}

func (d *declaration) UnmarshalJSON(text []byte) error {
	switch text[0] {
	case '"':
		return json.Unmarshal(text, &d.reference)
	case '[':
		return json.Unmarshal(text, &d.branches)
	default:
		return json.Unmarshal(text, &d.object)
	}
}

// Parse reads a schema's JSON.
func Parse(text []byte) (*Schema, error) {
	var root declaration
	if err := json.Unmarshal(text, &root); err != nil {
		return nil, fmt.Errorf("the schema is malformed: %w", err)
	}
	known := scope{
		"null": {kind: fixed}, "float": {kind: fixed, size: 4}, "double": {kind: fixed, size: 8},
		"boolean": {kind: boolean}, "int": {kind: integer}, "long": {kind: long}, "string": {kind: sized}, "bytes": {kind: sized},
	}
	return known.compile(&root, "")
}

// scope is the types declared so far, by full name.
type scope map[string]*Schema

func (known scope) compile(d *declaration, namespace string) (*Schema, error) {
	switch {
	case d == nil || d.reference == "" && d.branches == nil && d.Type == nil:
		return nil, errors.New("the schema lacks a type")
	case d.reference != "":
		for _, name := range []string{namespace + "." + d.reference, d.reference} {
			if s, ok := known[name]; ok {
				return s, nil
			}
		}
		return nil, fmt.Errorf("the schema uses the unknown type %.60q", d.reference)
	case d.branches != nil:
		s := &Schema{kind: union}
		for i := range d.branches {
			if err := known.addPart(s, &d.branches[i], namespace); err != nil {
				return nil, err
			}
		}
		return s, nil
	}
	switch d.Type.reference {
	case "array":
		s := &Schema{kind: array}
		return s, known.addPart(s, d.Items, namespace)
	case "map":
		pair := &Schema{kind: record, parts: []*Schema{{kind: sized}}}
		return &Schema{kind: array, parts: []*Schema{pair}}, known.addPart(pair, d.Values, namespace)
	case "record", "error", "enum", "fixed":
		return known.declare(&d.object, namespace)
	default:
		return known.compile(d.Type, namespace)
	}
}

func (known scope) addPart(s *Schema, d *declaration, namespace string) error {
	part, err := known.compile(d, namespace)
	s.parts = append(s.parts, part)
	return err
}

// declare compiles a named type, which its own fields may refer to.
func (known scope) declare(o *object, namespace string) (*Schema, error) {
	name := o.Name
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		namespace, name = name[:dot], name[dot+1:]
	} else if o.Namespace != nil {
		namespace = *o.Namespace
	}
	if name == "" || o.Size < 0 {
		return nil, fmt.Errorf("the schema has a malformed %s", o.Type.reference)
	}
	s := &Schema{kind: record}
	known[strings.TrimPrefix(namespace+"."+name, ".")] = s
	switch o.Type.reference {
	case "enum":
		s.kind, s.size = enum, int64(len(o.Symbols))
	case "fixed":
		s.kind, s.size = fixed, o.Size
	default:
		for _, field := range o.Fields {
			if err := known.addPart(s, field.Type, namespace); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}
