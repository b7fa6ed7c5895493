package syslog

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/format/framing"
)

// The header that marks a faulty message, and its values.
const (
	statusHeader = "flume.syslog.status"
	invalid      = "Invalid"
	incomplete   = "Incomplete"
)

// dialect is how one of Flume's two syslog parsers makes headers. Selectors and
// paths in users' configs depend on the difference.
type dialect struct {
	priorityHeader, versionHeader string
	// zone is for timestamps that name none. nil is the local zone, which is not known until the flags are read.
	zone *time.Location
	// strict gives a message either all its headers, with the time of arrival
	// for an absent timestamp, or only the status.
	strict bool
}

var (
	singlePort = dialect{priorityHeader: "priority", versionHeader: "version"}
	multiport  = dialect{priorityHeader: "Priority", versionHeader: "Version", zone: time.UTC, strict: true}
)

// parser turns the messages of one connection or socket into events.
type parser struct {
	dialect
	keep keptFields
	// custom may be nil.
	custom *customFormat
	text   textCheck
	// peer is the headers that say where the messages come from.
	peer flume.Headers
	// report is told the status of each faulty message.
	report func(status string)

	calendar calendar
	// last is the batch's last message, and lastHeader what came before its text, or nil.
	// In a burst that repeats, and the events then share their headers.
	last       message
	lastHeader []byte
}

func (p *parser) setPeer(peer flume.Headers) {
	if !slices.Equal(peer, p.peer) {
		p.peer, p.lastHeader = peer, nil
	}
}

// add adds the event for one message, unless it is blank.
func (p *parser) add(batch *flume.Batch, frame framing.Frame) {
	data := frame.Data
	if !frame.Incomplete {
		data = trimLast(trimLast(data, '\n'), '\r')
	}
	if len(data) == 0 {
		return
	}
	if len(batch.Events) == 0 {
		p.calendar, p.lastHeader = newCalendar(time.Now(), cmp.Or(p.zone, time.Local)), nil
	}
	status := ""
	switch {
	case frame.Continued:
		status = invalid
	case frame.Incomplete:
		status = incomplete
	case !p.text.passes(data):
		status = invalid
	case p.lastHeader != nil && bytes.HasPrefix(data, p.lastHeader):
		p.last.text = data[len(p.lastHeader):]
		batch.Add(batch.Events[len(batch.Events)-1].Headers, p.keep.body(batch, &p.last, data))
		return
	}
	p.addAfresh(batch, data, status)
}

// forget lets go of the last batch, which an idle connection would otherwise keep from being collected.
func (p *parser) forget() { p.last, p.lastHeader = message{}, nil }

func (p *parser) addAfresh(batch *flume.Batch, data []byte, status string) {
	p.forget()
	priority, length := readPriority(data)
	understood := false
	if status != invalid && length > 0 {
		understood = p.read(data, length)
	}
	if status == invalid || length == 0 || p.strict && !understood {
		status, priority = invalid, 0
	}

	const mostHeaders = 7
	var scratch [mostHeaders]flume.Header
	headers, body := scratch[:0], data
	if understood || !p.strict {
		headers = append(headers, flume.Header{Key: "Facility", Value: strconv.Itoa(priority / 8)},
			flume.Header{Key: "Severity", Value: strconv.Itoa(priority % 8)})
	}
	if understood {
		headers, body = p.appendFields(headers, batch), p.keep.body(batch, &p.last, data)
	}
	if status != "" {
		headers, p.lastHeader = append(headers, flume.Header{Key: statusHeader, Value: status}), nil
		p.report(status)
	}
	batch.Add(overlay(batch.NewHeaders(len(headers)+len(p.peer)), headers, p.peer), body)
}

// read fills p.last from a message whose priority has that length.
func (p *parser) read(data []byte, priorityLength int) bool {
	if p.custom != nil {
		matched := p.custom.read(&p.last, data)
		if matched {
			return true
		}
	}
	m := &p.last
	m.priority = data[1 : priorityLength-1]
	ok := m.readHeader(data[priorityLength:], &p.calendar)
	if !ok || !p.strict && !isHost(m.host) {
		return false
	}
	if p.custom == nil {
		p.lastHeader = data[:len(data)-len(m.text)]
	}
	return true
}

func (p *parser) appendFields(headers flume.Headers, batch *flume.Batch) flume.Headers {
	add := func(key string, value []byte) {
		if len(value) > 0 {
			headers = append(headers, flume.Header{Key: key, Value: batch.Text(value)})
		}
	}
	m := &p.last
	add(p.priorityHeader, m.priority)
	add(p.versionHeader, m.version)
	var digits [20]byte
	if !m.time.IsZero() {
		add("timestamp", strconv.AppendInt(digits[:0], m.time.UnixMilli(), 10))
	} else if p.strict {
		add("timestamp", strconv.AppendInt(digits[:0], p.calendar.now.UnixMilli(), 10))
	}
	if p.strict || string(m.host) != absent {
		add("host", m.host)
	}
	return headers
}

// overlay appends both sets of headers to dst. The upper one wins, as in clientHostnameHeader = host.
func overlay(dst, lower, upper flume.Headers) flume.Headers {
	for _, header := range lower {
		if _, replaced := upper.Get(header.Key); !replaced {
			dst = append(dst, header)
		}
	}
	return append(dst, upper...)
}

func trimLast(data []byte, c byte) []byte {
	if n := len(data) - 1; n >= 0 && data[n] == c {
		return data[:n]
	}
	return data
}
