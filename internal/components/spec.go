package components

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"flume-agent/internal/config"
	"flume-agent/internal/routine"
)

// Info is how a type is named and described.
type Info struct {
	// Name is the type's alias in a config. Letter case never matters.
	Name string
	// Aliases are its other names, Java classes among them.
	Aliases []string
	// Help is a few sentences for the reference.
	Help string
	// Replayable says that a source can read its input again, from a position that it moves only as its receipts become safe.
	Replayable bool
}

// Spec is one type of component.
type Spec[T any] struct {
	Info
	options reflect.Type
	build   func(*Env) (T, error)
}

// Define declares a type. O is its options struct, as config.Section.Decode
// reads it. build runs only on options that decoded; it returns an error, or
// reports several through env.Config, for what the tags cannot express.
func Define[T, O any](info Info, build func(options O, env *Env) (T, error)) Spec[T] {
	return Spec[T]{info, reflect.TypeFor[O](), func(env *Env) (T, error) {
		var options O
		if !env.Config.Decode(&options) {
			var none T
			return none, nil
		}
		return build(options, env)
	}}
}

// Options describes the type's keys.
func (s Spec[T]) Options() []config.Option { return config.Describe(s.options) }

// Build makes a component from env.Config, where it also reports any problem.
func (s Spec[T]) Build(env *Env) (component T, ok bool) {
	before := env.Config.ErrorCount()
	err := routine.Guard(func() (err error) {
		component, err = s.build(env)
		return err
	})
	routine.LogPanic(env.Log, err)
	if err != nil {
		env.Config.Fail(err)
	}
	return component, env.Config.ErrorCount() == before
}

// Specs is the types of one kind of component.
type Specs[T any] []Spec[T]

// Find returns the type that name stands for.
func (specs Specs[T]) Find(name string) (Spec[T], error) {
	names := make([]string, len(specs))
	for i, spec := range specs {
		if spec.Is(name) {
			return spec, nil
		}
		names[i] = spec.Name
	}
	hint := "the types are " + strings.Join(names, ", ")
	if nearest, ok := config.Nearest(name, names); ok {
		hint = fmt.Sprintf("did you mean %q?", nearest)
	} else if strings.Contains(name, ".") {
		if reflect.TypeFor[T]() == reflect.TypeFor[Interceptor]() {
			hint = "the json and expr interceptors do what most such classes do; docs/migrating.md has recipes"
		}
		hint = "Java classes cannot be loaded; " + hint
	}
	return Spec[T]{}, fmt.Errorf("unknown type %q; %s", name, hint)
}

// Is reports whether name is one of the type's names.
func (i Info) Is(name string) bool {
	matches := func(known string) bool { return strings.EqualFold(known, name) }
	return matches(i.Name) || slices.ContainsFunc(i.Aliases, matches)
}

// Catalog is every type that an agent can build.
type Catalog struct {
	Sources       Specs[Source]
	Channels      Specs[Channel]
	Sinks         Specs[Sink]
	Interceptors  Specs[Interceptor]
	Selectors     Specs[Selector]
	Serializers   Specs[Serializer]
	ConfigFilters Specs[config.Filter]
}
