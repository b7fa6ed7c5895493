package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"flume-agent/flume"
	"flume-agent/internal/format/option"
)

// CheckOptions returns the first mistake in the declaration of an options struct, which Decode would meet only when a user did.
func CheckOptions(options reflect.Type) error {
	if options.Kind() != reflect.Struct {
		return fmt.Errorf("they are a %s, and must be a struct", options)
	}
	return checkStruct(options, nil)
}

func checkStruct(options reflect.Type, outer []reflect.Type) error {
	if slices.Contains(outer, options) {
		return fmt.Errorf("%s contains itself", options)
	}
	for field := range options.Fields() {
		if !field.IsExported() && !field.Anonymous {
			continue
		}
		if err := checkField(field, append(outer, options)); err != nil {
			return fmt.Errorf("field %s: %w", field.Name, err)
		}
	}
	return nil
}

func checkField(field reflect.StructField, outer []reflect.Type) error {
	t, o := field.Type, option.Of(field)
	_, hasKey := field.Tag.Lookup("key")
	isFamily := strings.HasSuffix(o.Key, ".*")
	isMap := t.Kind() == reflect.Map && !option.ParsesItself(t)
	switch {
	case option.IsGroup(t):
		return checkStruct(t, outer)
	case !hasKey:
		return errors.New("it has no key tag")
	case t == reflect.TypeFor[flume.Config](), t == reflect.TypeFor[flume.NoEffect](), t == reflect.TypeFor[flume.Unsupported]():
		return nil
	case isMap && !isFamily:
		return errors.New(`the key of a map must end in ".*"`)
	case isFamily && !isMap:
		return errors.New(`a key that ends in ".*" needs a map`)
	case !isMap, t.Key() != reflect.TypeFor[string]():
		return checkValue(t, o)
	case option.IsGroup(t.Elem()):
		return checkStruct(t.Elem(), outer)
	default:
		return checkValue(t.Elem(), o)
	}
}

func checkValue(t reflect.Type, o option.Option) error {
	if !canParse(t) {
		return fmt.Errorf("an option cannot be a %s", t)
	}
	for _, limit := range []string{o.Min, o.Max} {
		if _, err := strconv.ParseFloat(limit, 64); limit != "" && err != nil {
			return fmt.Errorf("the limit %q is not a number", limit)
		}
	}
	if o.Default == "" {
		return nil
	}
	if err := parse(reflect.New(t).Elem(), o.Default, o); err != nil {
		return fmt.Errorf("bad default: %w", err)
	}
	return nil
}

// canParse reports whether parse takes a t.
func canParse(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() == reflect.Slice && !option.ParsesItself(t) {
		t = t.Elem()
	}
	scalars := []reflect.Kind{reflect.String, reflect.Bool, reflect.Int, reflect.Int32, reflect.Int64, reflect.Float64}
	return option.ParsesItself(t) || slices.Contains(scalars, t.Kind())
}
