package advice

import (
	"slices"
	"strings"

	"flume-agent/flume"
	"flume-agent/internal/config"
)

// settings reads a component's keys without reporting on them again.
type settings struct{ config.Section }

func settingsOf(keys config.Section) settings { return settings{keys.Reporting(config.NewReport())} }

// get returns a name, number or switch, without any comment after it.
func (s settings) get(key string) string { return s.Sub(key).Value() }

// text returns free text, in which a # is part of the value.
func (s settings) text(key string) (value string) {
	s.Read(key, &value)
	return value
}

func (s settings) isTrue(key string) bool { return strings.EqualFold(s.get(key), "true") }

func (s settings) isFalse(key string) bool { return strings.EqualFold(s.get(key), "false") }

func (s settings) is(types ...flume.Info) bool {
	return slices.ContainsFunc(types, func(t flume.Info) bool { return t.Is(s.get("type")) })
}
