package avrofile

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

type kind int

const (
	nullKind kind = iota
	booleanKind
	intKind
	longKind
	floatKind
	doubleKind
	bytesKind
	stringKind
	recordKind
	enumKind
	fixedKind
	arrayKind
	mapKind
	unionKind
)

var kindNames = [...]string{
	"null", "boolean", "int", "long", "float", "double", "bytes", "string", "record", "enum", "fixed", "array", "map",
}

// Schema is as much of an Avro schema as decides how its values are encoded.
type Schema struct {
	kind kind
	// name is the full name of a record, enum or fixed.
	name string
	// parts are a record's fields, a union's branches, or the elements of an array or map.
	parts []*Schema
	// labels are a record's field names or an enum's symbols.
	labels []string
	size   int
}

// node is a schema as it is written: a name, a list of branches, or an object.
type node struct {
	reference string
	branches  []node
	object    *struct {
		Type          node
		Name          string
		Namespace     *string
		Items, Values node
		Symbols       []string
		Size          int
		Fields        []struct {
			Name string
			Type node
		}
	}
}

func (n *node) UnmarshalJSON(text []byte) error {
	switch text[0] {
	case '[':
		return json.Unmarshal(text, &n.branches)
	case '{':
		return json.Unmarshal(text, &n.object)
	default:
		return json.Unmarshal(text, &n.reference)
	}
}

// ParseSchema reads a schema's JSON.
func ParseSchema(text []byte) (*Schema, error) {
	var root node
	if err := json.Unmarshal(text, &root); err != nil {
		return nil, err
	}
	known := names{}
	for k := range recordKind {
		known[kindNames[k]] = &Schema{kind: k}
	}
	return known.resolve(root, "")
}

// names is the primitive types, and the named ones defined so far.
type names map[string]*Schema

func (known names) resolve(n node, namespace string) (*Schema, error) {
	switch o := n.object; {
	case n.branches != nil:
		return known.compose(&Schema{kind: unionKind}, namespace, n.branches...)
	case o == nil:
		for _, name := range []string{qualify(n.reference, namespace), n.reference} {
			if s, ok := known[name]; ok {
				return s, nil
			}
		}
		return nil, fmt.Errorf("unknown type %q", n.reference)
	case o.Type.reference == "array":
		return known.compose(&Schema{kind: arrayKind}, namespace, o.Items)
	case o.Type.reference == "map":
		return known.compose(&Schema{kind: mapKind}, namespace, o.Values)
	case o.Type.reference == "record", o.Type.reference == "error":
		return known.define(&Schema{kind: recordKind}, n, namespace)
	case o.Type.reference == "enum":
		return known.define(&Schema{kind: enumKind, labels: o.Symbols}, n, namespace)
	case o.Type.reference == "fixed":
		return known.define(&Schema{kind: fixedKind, size: o.Size}, n, namespace)
	default:
		return known.resolve(o.Type, namespace)
	}
}

// define names s before it resolves the fields, which may refer to it.
func (known names) define(s *Schema, n node, namespace string) (*Schema, error) {
	if n.object.Namespace != nil {
		namespace = *n.object.Namespace
	}
	s.name = qualify(n.object.Name, namespace)
	switch {
	case n.object.Name == "" || known[s.name] != nil:
		return nil, fmt.Errorf("the name %q is empty or taken", s.name)
	case s.size < 0:
		return nil, errors.New("a fixed has a negative size")
	}
	if known[s.name] = s; s.kind != recordKind {
		return s, nil
	}
	var types []node
	for _, field := range n.object.Fields {
		s.labels, types = append(s.labels, field.Name), append(types, field.Type)
	}
	return known.compose(s, s.name[:max(0, strings.LastIndexByte(s.name, '.'))], types...)
}

func (known names) compose(s *Schema, namespace string, parts ...node) (*Schema, error) {
	for _, n := range parts {
		part, err := known.resolve(n, namespace)
		if err != nil {
			return nil, err
		}
		s.parts = append(s.parts, part)
	}
	return s, nil
}

func qualify(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}
