package avro

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Kind is one of Avro's types.
type Kind int

// The primitive kinds, and from Record on the complex ones.
const (
	Null Kind = iota
	Boolean
	Int
	Long
	Float
	Double
	Bytes
	String
	Record
	Enum
	Fixed
	Array
	Map
	Union
)

var kindNames = [...]string{
	"null", "boolean", "int", "long", "float", "double", "bytes", "string", "record", "enum", "fixed", "array", "map",
}

// Schema is as much of an Avro schema as decides how its values are encoded.
// goavro keeps this to itself, and values cannot be skipped without it.
type Schema struct {
	Kind Kind
	// Parts are a record's fields, a union's branches, or the element of an array or map.
	Parts []*Schema
	// Labels are a record's field names or an enum's symbols.
	Labels []string

	// name is the full name of a record, enum or fixed.
	name string
	size int64
}

// ParseSchema reads a schema's JSON. It refuses only what leaves the encoding
// in doubt, since Avro's libraries disagree about the rest: see Check.
func ParseSchema(text []byte) (*Schema, error) {
	var root node
	if err := decodeJSON(text, &root); err != nil {
		return nil, fmt.Errorf("the schema is malformed: %w", err)
	}
	return newResolver().resolve(root, "")
}

// maxNameBytes bounds a schema's full names together, since each repeats its namespace.
const maxNameBytes = 32 << 20

// resolver turns nodes into schemas.
type resolver struct {
	// known is the primitive types, and the named ones defined so far.
	known     map[string]*Schema
	nameBytes int
	// protocolTypes is nil except in a protocol. There names count without
	// their namespaces, and a type waits here until it is first used.
	protocolTypes map[string]node
}

func newResolver() *resolver {
	r := &resolver{known: map[string]*Schema{}}
	for k := range Record {
		r.known[kindNames[k]] = &Schema{Kind: k}
	}
	return r
}

func (r *resolver) resolve(n node, namespace string) (*Schema, error) {
	r.nameBytes += len(namespace)
	if r.nameBytes > maxNameBytes {
		return nil, fmt.Errorf("the schema's full names take over %d bytes", maxNameBytes)
	}
	switch n := n.(type) {
	case string:
		return r.find(n, namespace)
	case []node:
		return r.addParts(&Schema{Kind: Union}, namespace, n...)
	case object:
		return r.resolveObject(n, namespace)
	case nil:
		return nil, errors.New("the schema lacks a type")
	default:
		return nil, fmt.Errorf("the schema is malformed: %.60s is not a type", fmt.Sprint(n))
	}
}

func (r *resolver) resolveObject(o object, namespace string) (*Schema, error) {
	switch word, _ := o["type"].(string); word {
	case "array":
		return r.addParts(&Schema{Kind: Array}, namespace, o["items"])
	case "map":
		return r.addParts(&Schema{Kind: Map}, namespace, o["values"])
	case "record", "error":
		return r.define(Record, o, namespace)
	case "enum":
		return r.define(Enum, o, namespace)
	case "fixed":
		return r.define(Fixed, o, namespace)
	default:
		return r.resolve(o["type"], namespace)
	}
}

func (r *resolver) find(name, namespace string) (*Schema, error) {
	// Java tries the first two. goavro also takes a dotted name to be within the namespace.
	for _, candidate := range []string{qualify(name, namespace), name, namespace + "." + name} {
		if s, ok := r.known[r.key(candidate)]; ok {
			return s, nil
		}
	}
	if n, ok := r.protocolTypes[r.key(name)]; ok {
		delete(r.protocolTypes, r.key(name))
		return r.resolve(n, "")
	}
	return nil, fmt.Errorf("the schema uses the unknown type %.60q", name)
}

// define names a type before it resolves the fields, which may refer to it.
func (r *resolver) define(kind Kind, o object, namespace string) (*Schema, error) {
	if own, ok := o["namespace"].(string); ok {
		namespace = own
	}
	name, _ := o["name"].(string)
	if name == "" {
		return nil, fmt.Errorf("the schema has a malformed %s: it has no name", kindNames[kind])
	}
	s := &Schema{Kind: kind, name: qualify(name, namespace)}
	r.known[r.key(s.name)] = s
	var fieldTypes []node
	var ok bool
	switch kind {
	case Enum:
		s.Labels, ok = listAttribute[string](o, "symbols")
	case Fixed:
		s.size, ok = fixedSize(o)
	default:
		s.Labels, fieldTypes, ok = recordFields(o)
	}
	if !ok {
		return nil, fmt.Errorf("the schema has a malformed %s, %.60q", kindNames[kind], s.name)
	}
	return r.addParts(s, s.name[:max(0, strings.LastIndexByte(s.name, '.'))], fieldTypes...)
}

func fixedSize(o object) (int64, bool) {
	number, ok := attribute[json.Number](o, "size")
	size, err := cmp.Or(number, "0").Int64()
	return size, ok && err == nil && size >= 0
}

func recordFields(o object) (names []string, types []node, ok bool) {
	fields, ok := listAttribute[object](o, "fields")
	for _, field := range fields {
		name, _ := field["name"].(string)
		names, types = append(names, name), append(types, field["type"])
	}
	return names, types, ok
}

func (r *resolver) addParts(s *Schema, namespace string, parts ...node) (*Schema, error) {
	for _, n := range parts {
		part, err := r.resolve(n, namespace)
		if err != nil {
			return nil, err
		}
		s.Parts = append(s.Parts, part)
	}
	return s, nil
}

// key is what a full name is known by. A leading dot stands for no namespace.
func (r *resolver) key(name string) string {
	if r.protocolTypes != nil {
		return name[strings.LastIndexByte(name, '.')+1:]
	}
	return strings.TrimPrefix(name, ".")
}

func qualify(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}
