package avrofile

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc64"
	"strings"
)

// Fingerprint returns the CRC-64-AVRO of the schema's Parsing Canonical Form, in little-endian hex.
func (s *Schema) Fingerprint() string {
	const polynomial = 0xc15d213aa4d7a795
	// Avro starts from the polynomial, and omits the inversions that Update makes on both sides.
	sum := ^crc64.Update(^uint64(polynomial), crc64.MakeTable(polynomial), []byte(s.canonical(map[*Schema]bool{})))
	return hex.EncodeToString(binary.LittleEndian.AppendUint64(nil, sum))
}

// canonical spells out a named type once, and refers to it by name after that.
func (s *Schema) canonical(written map[*Schema]bool) string {
	if written[s] {
		return `"` + s.name + `"`
	}
	written[s] = s.name != ""
	var items []string
	for i, part := range s.parts {
		item := part.canonical(written)
		if s.kind == recordKind {
			item = fmt.Sprintf(`{"name":"%s","type":%s}`, s.labels[i], item)
		}
		items = append(items, item)
	}
	if s.kind == enumKind {
		for _, symbol := range s.labels {
			items = append(items, `"`+symbol+`"`)
		}
	}
	switch list := strings.Join(items, ","); s.kind {
	case recordKind:
		return fmt.Sprintf(`{"name":"%s","type":"record","fields":[%s]}`, s.name, list)
	case enumKind:
		return fmt.Sprintf(`{"name":"%s","type":"enum","symbols":[%s]}`, s.name, list)
	case fixedKind:
		return fmt.Sprintf(`{"name":"%s","type":"fixed","size":%d}`, s.name, s.size)
	case arrayKind:
		return `{"type":"array","items":` + list + "}"
	case mapKind:
		return `{"type":"map","values":` + list + "}"
	case unionKind:
		return "[" + list + "]"
	default:
		return `"` + kindNames[s.kind] + `"`
	}
}
