package avro

import "fmt"

// Message is one call of an RPC protocol.
type Message struct {
	Request  []*Schema
	Response *Schema
}

// ParseMessages returns those of the named messages that a protocol's JSON
// declares. Types that they do not use need not be sound.
func ParseMessages(text []byte, names ...string) (map[string]Message, error) {
	var protocol struct {
		Types    []node
		Messages map[string]struct {
			Request  []object
			Response node
		}
	}
	if err := decodeJSON(text, &protocol); err != nil {
		return nil, err
	}
	r := newResolver()
	r.protocolTypes = map[string]node{}
	for _, n := range protocol.Types {
		o, _ := n.(object)
		if name, ok := o["name"].(string); ok {
			r.protocolTypes[r.key(name)] = n
		}
	}
	messages := map[string]Message{}
	for _, name := range names {
		declared, ok := protocol.Messages[name]
		if !ok {
			continue
		}
		var types []node
		for _, parameter := range declared.Request {
			types = append(types, parameter["type"])
		}
		all, err := r.addParts(new(Schema), "", append(types, declared.Response)...)
		if err != nil {
			return nil, fmt.Errorf("the message %s: %w", name, err)
		}
		messages[name] = Message{Request: all.Parts[:len(types)], Response: all.Parts[len(types)]}
	}
	return messages, nil
}
