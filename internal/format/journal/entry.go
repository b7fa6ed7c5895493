// Package journal reads the export format of systemd's journal.
package journal

import "strconv"

// Field is one of the fields of an entry that a Reader keeps.
type Field int

// The fields.
const (
	cursor Field = iota
	received
	sent
	Message
	Host
	Priority
	identifier
	command
	pid
	uid
	Slice
	ownUnit
	managedUnit
	objectUnit
	crashedUnit
	fieldCount
)

var names = [fieldCount]string{
	cursor: "__CURSOR", received: "__REALTIME_TIMESTAMP", sent: "_SOURCE_REALTIME_TIMESTAMP",
	Message: "MESSAGE", Host: "_HOSTNAME", Priority: "PRIORITY", identifier: "SYSLOG_IDENTIFIER", command: "_COMM",
	pid: "_PID", uid: "_UID", Slice: "_SYSTEMD_SLICE",
	ownUnit: "_SYSTEMD_UNIT", managedUnit: "UNIT", objectUnit: "OBJECT_SYSTEMD_UNIT", crashedUnit: "COREDUMP_UNIT",
}

// Names returns the fields to ask journalctl for. It prints the cursor and the time of receipt unasked.
func Names() []string { return names[sent:] }

// Entry is one entry of the journal.
type Entry struct {
	// Excess counts the bytes that were cut from the end of the message.
	Excess int64
	// Torn says that journalctl could not read all of the entry.
	Torn bool

	values  [fieldCount][]byte
	present [fieldCount]bool
}

// Get returns a field's value, which is empty if the entry lacks it.
func (e *Entry) Get(f Field) []byte { return e.values[f] }

// Cursor returns the entry's place in the journal.
func (e *Entry) Cursor() Cursor { return Cursor(e.values[cursor]) }

// Millis returns the time that journalctl shows: when the entry was sent, or else when it was received.
func (e *Entry) Millis() (millis int64, ok bool) {
	for _, f := range []Field{sent, received} {
		if len(e.values[f]) == 0 {
			continue
		}
		if micros, err := strconv.ParseInt(string(e.values[f]), 10, 64); err == nil && micros >= 0 {
			return micros / 1000, true
		}
	}
	return 0, false
}

// Identifier returns the name that journalctl shows: the one that the program gave, or else its own.
func (e *Entry) Identifier() []byte {
	if e.present[identifier] {
		return e.values[identifier]
	}
	return e.values[command]
}

// Writer returns the unit that wrote the entry.
func (e *Entry) Writer() []byte { return e.values[ownUnit] }

// Unit returns the unit that the entry is about. Any program can name another unit
// than its own, so that counts only from systemd itself and from root.
func (e *Entry) Unit() []byte {
	fromRoot := string(e.values[uid]) == "0"
	switch {
	case e.present[managedUnit] && string(e.values[pid]) == "1":
		return e.values[managedUnit]
	case e.present[objectUnit] && fromRoot:
		return e.values[objectUnit]
	case e.present[crashedUnit] && fromRoot:
		return e.values[crashedUnit]
	default:
		return e.Writer()
	}
}
