package thrift

import (
	"errors"
	"fmt"

	"flume-agent/internal/wire"
)

// maxDepth is Thrift's own limit on nesting.
const maxDepth = 64

// skip reads past a value, as Thrift does with a field that it does not know.
func skip(e encoding, r *wire.Reader, k kind, depth int) {
	if depth > maxDepth {
		r.Fail(errors.New("its values are nested too deeply"))
		return
	}
	switch k {
	case kindFlag:
	case kindBool, kindByte:
		r.Byte()
	case kindI16:
		e.skipInteger(r, 2)
	case kindI32:
		e.skipInteger(r, 4)
	case kindI64:
		e.skipInteger(r, 8)
	case kindDouble:
		r.Take(8)
	case kindUUID:
		r.Take(16)
	case kindString:
		e.readBytes(r)
	case kindStruct:
		for f := e.readField(r, 0); f.kind != kindStop; f = e.readField(r, f.id) {
			skip(e, r, f.kind, depth+1)
		}
	case kindList, kindSet:
		item, n := e.readList(r)
		skipItems(e, r, n, depth, item)
	case kindMap:
		key, value, n := e.readMap(r)
		skipItems(e, r, n, depth, key, value)
	default:
		r.Fail(fmt.Errorf("%d is no type of Thrift's", k))
	}
}

func skipItems(e encoding, r *wire.Reader, n int64, depth int, parts ...kind) {
	for left := r.Count(n, 0); left > 0 && r.Err() == nil; left-- {
		for _, k := range parts {
			if k == kindFlag {
				k = kindUnknown // Only a field can be one. As an item it would take no bytes.
			}
			skip(e, r, k, depth+1)
		}
	}
}
