// Package registry finds component types by name, and builds them from their keys.
package registry

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"flume-agent/flume"
	"flume-agent/internal/config"
	"flume-agent/internal/format/spelling"
	"flume-agent/internal/routine"
)

// Of returns the types whose instances are a T.
func Of[T any](types []flume.Type) (specs []flume.Spec[T]) {
	for _, t := range types {
		if spec, ok := t.(flume.Spec[T]); ok {
			specs = append(specs, spec)
		}
	}
	return specs
}

// Find returns the type that name stands for. For a Java class, the type's name is java:NAME.
func Find[T any](types []flume.Type, name string) (flume.Spec[T], error) {
	native, java := split[T](types)
	var names []string
	for _, spec := range native {
		if spec.Is(name) {
			return spec, nil
		}
		names = append(names, spec.Name)
	}
	if java != nil {
		names = append(names, java.Aliases...)
	}
	class, forced := JavaClass(name)
	hint := "the types are " + strings.Join(names, ", ")
	switch nearest, near := spelling.Nearest(name, names); {
	case java != nil && (java.Is(name) || MayBeJava(name, names)):
		java.Name = Java + ":" + class
		return *java, nil
	case near:
		hint = fmt.Sprintf("did you mean %q?", nearest)
	case forced || strings.Contains(name, "."):
		hint = "a channel or a sink processor cannot be a Java class; " + hint
	}
	return flume.Spec[T]{}, fmt.Errorf("unknown type %q; %s", name, hint)
}

// Build makes a component from keys, where it also reports any problem, a panic
// included. It completes env with the keys, and with the serializers among types.
func Build[T any](spec flume.Spec[T], env *flume.Env, keys config.Section, types []flume.Type) (T, bool) {
	env.Config = keys.View()
	env.Serializer = func(option flume.Config) (flume.Serializer, bool) {
		serializer, err := Find[flume.Serializer](types, option.Value())
		if err != nil {
			option.Fail(err)
			option.Skip()
			return flume.Serializer{}, false
		}
		inner := *env
		inner.Config = option
		defer func() { env.Guarantee.Note = inner.Guarantee.Note }() // A serializer may set a condition on its sink's.
		return construct(serializer, &inner, keys.ErrorCount)
	}
	return construct(spec, env, keys.ErrorCount)
}

func construct[T any](spec flume.Spec[T], env *flume.Env, errorCount func() int) (component T, ok bool) {
	before := errorCount()
	err := routine.Guard(func() error {
		component, ok = spec.New(env)
		return nil
	})
	if err != nil {
		routine.LogPanic(env.Log, err)
		env.Config.Fail(err)
	}
	if ok && errorCount() == before && isNil(component) {
		env.Config.Errorf("", "the constructor of the type %s returned neither a component nor an error", spec.Name)
	}
	return component, ok && errorCount() == before
}

func isNil[T any](component T) bool {
	if serializer, ok := any(component).(flume.Serializer); ok {
		return serializer.NewEncoder == nil
	}
	v := reflect.ValueOf(component)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}

// Extend adds another module's types. Each must be of a public kind,
// and have options that can be decoded and names that no other of its kind has.
func Extend(types, extra []flume.Type) ([]flume.Type, error) {
	types = slices.Clone(types)
	for _, t := range extra {
		var err error
		switch spec := t.(type) {
		case flume.Spec[flume.Source]:
			err = checkSpec(spec, types)
		case flume.Spec[flume.Sink]:
			err = checkSpec(spec, types)
		case flume.Spec[flume.Interceptor]:
			err = checkSpec(spec, types)
		case flume.Spec[flume.Selector]:
			err = checkSpec(spec, types)
		case flume.Spec[flume.Serializer]:
			err = checkSpec(spec, types)
		default:
			err = errors.New("its constructor must return flume.Source, Sink, Interceptor, Selector or Serializer")
		}
		if err != nil {
			return nil, fmt.Errorf("cannot add a %T: %w", t, err)
		}
		types = append(types, t)
	}
	return types, nil
}

func checkSpec[T any](spec flume.Spec[T], types []flume.Type) error {
	if spec.Name == "" {
		return errors.New("it has no name")
	}
	if err := config.CheckOptions(spec.Options()); err != nil {
		return fmt.Errorf("the options of %s: %w", spec.Name, err)
	}
	for _, name := range append([]string{spec.Name}, spec.Aliases...) {
		// A type may take the place of one that Flume has in Java.
		if other, err := Find[T](types, name); err == nil && (!IsJava(other.Info) || strings.EqualFold(name, Java)) {
			return fmt.Errorf("the name %q is taken by the type %s", name, other.Name)
		}
	}
	return nil
}
