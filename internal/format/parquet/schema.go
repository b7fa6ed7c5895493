package parquet

import (
	"slices"

	pq "github.com/parquet-go/parquet-go"
)

// leaves counts the columns as Parquet stores them. A map has one for its keys and one for its values.
func (l layout) leaves() int {
	n := len(l.columns)
	for _, c := range l.columns {
		if c.kind == kindMap {
			n++
		}
	}
	return n
}

// schema gives a dictionary to each leaf whose values repeat.
func (l layout) schema(repeats []bool) *pq.Schema {
	left := mostDictionaries
	leaf := func(node pq.Node) pq.Node {
		dictionary := repeats[0] && node.Type().Kind() != pq.Boolean && left > 0
		repeats = repeats[1:]
		if dictionary {
			left--
			return pq.Encoded(node, &pq.RLEDictionary)
		}
		// The library's own choice for strings is an encoding that older readers lack.
		return pq.Encoded(node, &pq.Plain)
	}
	root := orderedGroup{Group: pq.Group{}}
	for _, c := range l.columns {
		if c.kind == kindMap {
			root.Group[c.name] = pq.Map(leaf(pq.String()), leaf(pq.String()))
		} else {
			root.Group[c.name] = pq.Optional(leaf(c.kind.node()))
		}
	}
	sorted := root.Group.Fields()
	for _, c := range l.columns {
		root.fields = append(root.fields, sorted[slices.IndexFunc(sorted, func(f pq.Field) bool { return f.Name() == c.name })])
	}
	return pq.NewSchema("event", &root)
}

func (k kind) node() pq.Node {
	switch k {
	case kindLong:
		return pq.Int(64)
	case kindDouble:
		return pq.Leaf(pq.DoubleType)
	case kindBoolean:
		return pq.Leaf(pq.BooleanType)
	case kindTimestamp:
		return pq.Timestamp(pq.Microsecond)
	case kindJSON:
		return pq.JSON()
	}
	return pq.String()
}

// orderedGroup keeps the columns as they were written, where a Group sorts them by name.
type orderedGroup struct {
	pq.Group
	fields []pq.Field
}

func (g *orderedGroup) Fields() []pq.Field { return g.fields }
