package journald

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"flume-agent/flume"
	"flume-agent/internal/format/journal"
	"flume-agent/internal/format/nocopy"
)

// filter chooses entries. journalctl could do that, but it expands wildcards only when it starts, and the
// position would stay behind at the last entry chosen, where nothing tells whether later ones were deleted unread.
type filter struct {
	Units    units    `key:"units" help:"Read only the entries from or about these units, such as nginx ssh.service app-*. Unset, all of them."`
	Excluded units    `key:"excludeUnits" default:"flume-agent" help:"Leave out the entries from or about these units. The default keeps the agent from reading its own log, and none leaves out nothing."`
	Priority priority `key:"priority" help:"Read only the entries of this priority or a more urgent one: emerg, alert, crit, err, warning, notice, info or debug, or 0 to 7."`
}

func (f filter) check(keys flume.Config) {
	for _, unit := range f.Units {
		if f.Excluded.match([]byte(unit)) {
			keys.Warnf("units", "%s is left out by excludeUnits", unit)
		}
	}
}

func (f filter) passes(e *journal.Entry) bool {
	return f.Priority.admits(e.Get(journal.Priority)) && (len(f.Units) == 0 || f.Units.cover(e)) && !f.Excluded.cover(e)
}

// units is patterns for path.Match.
type units []string

var unitTypes = []string{".service", ".socket", ".target", ".device", ".mount", ".automount", ".swap", ".timer", ".path", ".slice", ".scope"}

func (u *units) UnmarshalText(text []byte) error {
	*u = nil
	for name := range strings.FieldsSeq(strings.ReplaceAll(string(text), ",", " ")) {
		// In a unit's name a backslash is a plain character.
		pattern := strings.ReplaceAll(name, `\`, `\\`)
		if _, err := path.Match(pattern, ""); err != nil || strings.ContainsAny(name, `/"'#`) {
			return fmt.Errorf("%q is not the name of a unit, or a pattern such as app-*", name)
		}
		if !strings.ContainsAny(name, "*?[") && !slices.Contains(unitTypes, path.Ext(name)) {
			pattern += ".service"
		}
		*u = append(*u, pattern)
	}
	return nil
}

func (u units) cover(e *journal.Entry) bool {
	if u.match(e.Writer()) || u.match(e.Unit()) {
		return true
	}
	return slices.ContainsFunc(u, func(pattern string) bool {
		return strings.HasSuffix(pattern, ".slice") && matches(pattern, e.Get(journal.Slice))
	})
}

func (u units) match(name []byte) bool {
	return slices.ContainsFunc(u, func(pattern string) bool { return matches(pattern, name) })
}

func matches(pattern string, name []byte) bool {
	matched, _ := path.Match(pattern, nocopy.String(name)) // The pattern has been checked.
	return matched && len(name) > 0
}

// priority is the digit of the least urgent priority to read, or 0 to read entries without one too.
type priority byte

var priorities = [...]string{"emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"}

func (p *priority) UnmarshalText(text []byte) error {
	for i, name := range priorities {
		if digit := byte('0' + i); strings.EqualFold(string(text), name) || string(text) == string(digit) {
			*p = priority(digit)
			return nil
		}
	}
	return fmt.Errorf("%q is not one of %s, or 0 to 7", text, strings.Join(priorities[:], ", "))
}

func (p priority) admits(value []byte) bool {
	return p == 0 || len(value) == 1 && '0' <= value[0] && value[0] <= byte(p)
}
