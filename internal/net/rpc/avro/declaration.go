package avro

import (
	"errors"
	"fmt"
	"slices"

	"flume-agent/internal/format/avro"
)

// maxDeclaration is far above any real protocol, and keeps parsing cheap.
const maxDeclaration = 64 << 10

func isEvent(s *avro.Schema) bool {
	if s.Kind != avro.Record || len(s.Parts) != 2 {
		return false
	}
	headers, body := s.Parts[0], s.Parts[1]
	return headers.Kind == avro.Map && headers.Parts[0].Kind == avro.String && body.Kind == avro.Bytes
}

func isEvents(s *avro.Schema) bool { return s.Kind == avro.Array && isEvent(s.Parts[0]) }

func isStatus(s *avro.Schema) bool {
	return s.Kind == avro.Enum && slices.Index(s.Labels, "OK") == statusOK
}

// checkDeclaration makes sure that a peer's protocol is encoded as Flume's is.
// Names, docs, properties, white space and further messages may differ.
func checkDeclaration(text []byte) error {
	if len(text) > maxDeclaration {
		return fmt.Errorf("the peer's Avro protocol is %d bytes long, which is not Flume's", len(text))
	}
	messages, err := avro.ParseMessages(text, "append", "appendBatch")
	switch {
	case err != nil:
		return fmt.Errorf("the peer's Avro protocol cannot be read: %w", err)
	case len(messages) == 0:
		return errors.New("the peer's Avro protocol is not Flume's: it has neither append nor appendBatch")
	}
	for name, m := range messages {
		isArgument := isEvent
		if name == "appendBatch" {
			isArgument = isEvents
		}
		if len(m.Request) != 1 || !isArgument(m.Request[0]) || !isStatus(m.Response) {
			return errors.New("the peer's Avro protocol is not Flume's: an event must be a map of strings and then bytes, and the answer Flume's Status")
		}
	}
	return nil
}
