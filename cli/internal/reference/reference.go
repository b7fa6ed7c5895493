// Package reference describes the component types from their option structs, for the terminal and for the manual.
package reference

import (
	"slices"
	"strings"

	"flume-agent/flume"
	"flume-agent/internal/agent"
	"flume-agent/internal/config"
	"flume-agent/internal/config/registry"
	"flume-agent/internal/format/option"
	"flume-agent/internal/store/queue"
)

// Reference is every type, by kind.
type Reference []kind

type kind struct {
	// name is singular; prefix is where a config puts the keys.
	name, prefix string
	types        []entry
}

type entry struct {
	flume.Info
	options []option.Option
}

// Of describes types.
func Of(types []flume.Type) Reference {
	return Reference{
		kindOf("source", "a1.sources.r1.", registry.Of[flume.Source](types)),
		kindOf("channel", "a1.channels.c1.", registry.Of[queue.Channel](types)),
		kindOf("sink", "a1.sinks.k1.", registry.Of[flume.Sink](types)),
		kindOf("interceptor", "a1.sources.r1.interceptors.i1.", registry.Of[flume.Interceptor](types)),
		kindOf("selector", "a1.sources.r1.selector.", registry.Of[flume.Selector](types)),
		kindOf("sink processor", "a1.sinkgroups.g1.processor.", registry.Of[agent.GroupPolicy](types)),
		kindOf("serializer", "a1.sinks.k1.serializer.", registry.Of[flume.Serializer](types)),
		kindOf("config filter", "a1.configfilters.f1.", registry.Of[config.Filter](types)),
	}
}

func kindOf[T any](name, prefix string, specs []flume.Spec[T]) kind {
	k := kind{name: name, prefix: prefix}
	for _, spec := range specs {
		k.types = append(k.types, entry{spec.Info, option.Describe(spec.Options())})
	}
	slices.SortFunc(k.types, func(a, b entry) int { return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
	return k
}

func (e entry) summary() string {
	sentence, _, _ := strings.Cut(e.Help, ". ")
	return strings.TrimSuffix(sentence, ".") + "."
}

// shape says what an option's value may be.
func shape(o option.Option) string {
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
func meaning(o option.Option, help string, quote func([]string) string) string {
	if len(o.Aliases) > 0 {
		help += " Also spelt " + quote(o.Aliases) + "."
	}
	if len(o.Old) > 0 {
		help += " Formerly " + quote(o.Old) + "."
	}
	return help
}
