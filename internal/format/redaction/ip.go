package redaction

import (
	"bytes"
	"net/netip"

	"flume-agent/internal/format/nocopy"
)

// addIP hashes the usual spelling of an address.
func (r *Redactor) addIP(start, end int, address netip.Addr) {
	if r.mac != nil {
		r.value = address.Unmap().AppendTo(r.value[:0])
	}
	r.add(start, end, ipRule, r.value)
}

// findIPv4 takes each chain of numbers and dots as a whole, so that part of a version such as 1.2.3.4.5 is no address.
func (r *Redactor) findIPv4(text []byte) {
	for i := 0; ; {
		dot := bytes.IndexByte(text[i:], '.')
		if dot < 0 {
			return
		}
		if i += dot + 1; !isDigit(at(text, i-2)) || !isDigit(at(text, i)) {
			continue
		}
		start, end := runStart(text, i-1, isDigit), 0
		var parts [4]byte
		count, valid := 0, true
		for i = start - 1; count == 0 || at(text, i) == '.' && isDigit(at(text, i+1)); count++ {
			digits := text[i+1 : runEnd(text, i+1, isDigit)]
			i += 1 + len(digits)
			if n := number(digits[:min(len(digits), 6)]); count < len(parts) {
				valid, parts[count], end = valid && len(digits) <= 3 && n <= 255, byte(n), i //nolint:gosec // Checked here.
			} else {
				// tcpdump and netstat write a port after a dot.
				valid = valid && count == len(parts) && n > 255 && n <= 65535
			}
		}
		if valid && count >= len(parts) && !isVersion(text, start, parts) {
			r.addIP(start, end, netip.AddrFrom4(parts))
		}
	}
}

// isVersion knows v1.2.3.4, and a browser's Chrome/120.0.0.0.
func isVersion(text []byte, start int, parts [4]byte) bool {
	before, earlier := at(text, start-1), at(text, start-2)
	return before|0x20 == 'v' && !isWord(earlier) && earlier != '\\' || before == '/' && isLetter(earlier) && parts[1]|parts[2]|parts[3] == 0
}

func inIPv6(c byte) bool { return isHex(c) || c == ':' || c == '.' }

func (r *Redactor) findIPv6(text []byte) {
	for i := 0; ; {
		colon := bytes.IndexByte(text[i:], ':')
		if colon < 0 {
			return
		}
		start := runStart(text, i+colon, isHex)
		// A full stop or an ellipsis ends the run, so that the next address can start after it.
		for i += colon; inIPv6(at(text, i)) && (text[i] != '.' || isDigit(at(text, i+1))); {
			i++
		}
		if run := text[start:i]; len(run) >= len("::1") && (bytes.Contains(run, []byte("::")) || bytes.Count(run, []byte(":")) >= 6) {
			start, end := trimWords(text, start, i)
			r.findIPv6In(text[start:end], start)
		}
	}
}

func hasDigit(text []byte) bool {
	return runEnd(text, 0, func(c byte) bool { return !isDigit(c) }) < len(text)
}

// trimWords takes off a run of hex digits and colons what belongs to the words beside it, as in src:2001:db8::1:error.
func trimWords(text []byte, start, end int) (from, to int) {
	first := text[start:runEnd(text, start, isHex)]
	if isWord(at(text, start-1)) && (len(first) != 4 || !hasDigit(first)) {
		start += len(first) + 1
	}
	if last := runStart(text, end, isHex); isWord(at(text, end)) && !hasDigit(text[last:end]) {
		end = last - 1
		if at(text, end-1) == ':' {
			return start, start // It is a name, such as ::acos.
		}
	}
	if bytes.HasPrefix(text[start:], []byte(":::")) || at(text, start) == ':' && at(text, start+1) != ':' && at(text, start-1) != ':' {
		start++
	}
	if at(text, end-1) == ':' && (at(text, end-2) != ':' || at(text, end-3) == ':') {
		end--
	}
	return start, max(start, end)
}

// findIPv6In adds the address that run is, perhaps but for a port after it or a number before it.
func (r *Redactor) findIPv6In(run []byte, offset int) {
	port := max(runStart(run, len(run), isDigit)-1, 0)
	for _, start := range []int{0, bytes.IndexByte(run, ':') + 1} {
		for _, end := range []int{len(run), port} {
			if start >= end || end == port && isHex(run[port]) || !looksLikeIPv6(run[start:end]) {
				continue
			}
			if address, err := netip.ParseAddr(nocopy.String(run[start:end])); err == nil {
				r.addIP(offset+start, offset+end, address)
				return
			}
		}
	}
}

// looksLikeIPv6 refuses what is valid and yet most likely something else. It also refuses most that is not valid, since the parser's errors allocate.
func looksLikeIPv6(text []byte) bool {
	const longest = len("ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255")
	if len(text) > longest || text[0] == ':' && at(text, 1) != ':' || text[len(text)-1] == ':' && at(text, len(text)-2) != ':' {
		return false
	}
	groups, pairs, gaps := 0, 0, bytes.Count(text, []byte("::"))
	for group := range bytes.SplitSeq(text, []byte(":")) {
		switch dots := bytes.Count(group, []byte(".")); {
		case dots == 3:
			groups += 2
		case dots > 0 || len(group) > 4:
			return false
		case len(group) == 2:
			groups, pairs = groups+1, pairs+1
		case len(group) > 0:
			groups++
		}
	}
	first := runEnd(text, 0, isHex)
	switch {
	case gaps == 0:
		return groups == 8 && pairs < 8 // Eight pairs are a hardware address.
	case gaps > 1 || groups > 7:
		return false
	case groups <= 2 && !hasDigit(text):
		return false // As in Face::add.
	default:
		// Every network in use starts with four digits or with 0, but for 64:ff9b. So f64::E and 10:00:01:: are no addresses.
		return groups > 3 || first == 4 || first == 0 || first == 1 && text[0] == '0' || bytes.HasPrefix(text, []byte("64:ff9b:"))
	}
}
