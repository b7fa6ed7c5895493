// Package reference describes the component types from their option structs, for the terminal and for the manual.
package reference

import (
	"slices"
	"strings"

	"flume-agent/internal/agent"
	"flume-agent/internal/components"
	"flume-agent/internal/config"
)

// Reference is every type, by kind.
type Reference []kind

type kind struct {
	// name is singular; prefix is where a config puts the keys.
	name, prefix string
	types        []entry
}

type entry struct {
	components.Info
	options []config.Option
}

// Of describes a catalog.
func Of(c *components.Catalog) Reference {
	return Reference{
		kindOf("source", "a1.sources.r1.", c.Sources),
		kindOf("channel", "a1.channels.c1.", c.Channels),
		kindOf("sink", "a1.sinks.k1.", c.Sinks),
		kindOf("interceptor", "a1.sources.r1.interceptors.i1.", c.Interceptors),
		kindOf("selector", "a1.sources.r1.selector.", c.Selectors),
		kindOf("sink processor", "a1.sinkgroups.g1.processor.", agent.SinkProcessors),
		kindOf("serializer", "a1.sinks.k1.serializer.", c.Serializers),
		kindOf("config filter", "a1.configfilters.f1.", c.ConfigFilters),
	}
}

func kindOf[T any](name, prefix string, specs components.Specs[T]) kind {
	k := kind{name: name, prefix: prefix}
	for _, spec := range specs {
		k.types = append(k.types, entry{spec.Info, spec.Options()})
	}
	slices.SortFunc(k.types, func(a, b entry) int { return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
	return k
}

func (e entry) summary() string {
	sentence, _, _ := strings.Cut(e.Help, ". ")
	return strings.TrimSuffix(sentence, ".") + "."
}

// shape says what an option's value may be.
func shape(o config.Option) string {
	parts := []string{o.Type}
	switch {
	case len(o.OneOf) > 0:
		parts[0] = strings.Join(o.OneOf, ", ")
	case o.Unit != "":
		parts[0] = o.Unit
	case o.Sep == ",":
		parts[0] = "list, with commas"
	}
	switch {
	case o.Min != "" && o.Max != "":
		parts = append(parts, o.Min+" to "+o.Max)
	case o.Max != "":
		parts = append(parts, "up to "+o.Max)
	case o.Min != "" && !strings.HasPrefix(o.Min, "-"):
		parts = append(parts, "from "+o.Min)
	}
	return strings.Join(parts, ", ")
}

// meaning is an option's help, with its other spellings passed through quote.
func meaning(o config.Option, help string, quote func([]string) string) string {
	if len(o.Aliases) > 0 {
		help += " Also spelt " + quote(o.Aliases) + "."
	}
	if len(o.Old) > 0 {
		help += " Formerly " + quote(o.Old) + "."
	}
	return help
}
