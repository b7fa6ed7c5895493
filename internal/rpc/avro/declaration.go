package avro

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxDeclaration is far above any real protocol, and keeps parsing cheap.
const maxDeclaration = 64 << 10

// schema is the part of an Avro schema that decides its encoding.
type schema struct {
	Type    *schema
	Name    string
	Fields  []schema
	Items   *schema
	Values  *schema
	Symbols []string

	// word is set, and nothing else, for a schema that is only a name.
	word string
}

func (s *schema) UnmarshalJSON(text []byte) error {
	type object schema
	switch text[0] {
	case '"':
		return json.Unmarshal(text, &s.word)
	case '{':
		return json.Unmarshal(text, (*object)(s))
	}
	return nil // A union, which matches nothing of Flume's.
}

// names finds a protocol's named types, whatever their namespace.
type names map[string]*schema

func shortName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// kind resolves a name, and returns the schema with the word for its type.
func (n names) kind(s *schema) (*schema, string) {
	if s == nil {
		return nil, ""
	}
	if named := n[shortName(s.word)]; named != nil {
		s = named
	}
	if s.Type != nil {
		return s, s.Type.word
	}
	return s, s.word
}

func (n names) is(s *schema, want string) bool {
	_, kind := n.kind(s)
	return kind == want
}

func (n names) isEvent(s *schema) bool {
	s, kind := n.kind(s)
	if kind != "record" || len(s.Fields) != 2 {
		return false
	}
	headers, kind := n.kind(s.Fields[0].Type)
	return kind == "map" && n.is(headers.Values, "string") && n.is(s.Fields[1].Type, "bytes")
}

func (n names) isEvents(s *schema) bool {
	s, kind := n.kind(s)
	return kind == "array" && n.isEvent(s.Items)
}

func (n names) isStatus(s *schema) bool {
	s, kind := n.kind(s)
	return kind == "enum" && slices.Index(s.Symbols, "OK") == statusOK
}

// checkDeclaration makes sure that a peer's protocol is encoded as Flume's is.
// Names, docs, properties, white space and further messages may differ.
func checkDeclaration(text []byte) error {
	if len(text) > maxDeclaration {
		return fmt.Errorf("the peer's Avro protocol is %d bytes long, which is not Flume's", len(text))
	}
	var protocol struct {
		Types    []schema
		Messages map[string]struct {
			Request  []schema
			Response *schema
		}
	}
	if err := json.Unmarshal(text, &protocol); err != nil {
		return fmt.Errorf("the peer's Avro protocol cannot be read: %w", err)
	}
	types := names{}
	for i, s := range protocol.Types {
		if s.Name != "" {
			types[shortName(s.Name)] = &protocol.Types[i]
		}
	}
	err := errors.New("the peer's Avro protocol is not Flume's: it has neither append nor appendBatch")
	for name, isArgument := range map[string]func(*schema) bool{"append": types.isEvent, "appendBatch": types.isEvents} {
		m, declared := protocol.Messages[name]
		if !declared {
			continue
		}
		if len(m.Request) != 1 || !isArgument(m.Request[0].Type) || !types.isStatus(m.Response) {
			return errors.New("the peer's Avro protocol is not Flume's: an event must be a map of strings and then bytes, and the answer Flume's Status")
		}
		err = nil
	}
	return err
}
