// Package option reads the tags of an options struct, which flume.Define describes.
package option

import (
	"encoding"
	"reflect"
	"slices"
	"strings"

	"flume-agent/flume"
)

// Option describes one key.
type Option struct {
	Key, Type, Default, Help string
	Required, NonBlank       bool
	Min, Max, Unit, Sep      string
	OneOf, Aliases, Old      []string
}

// Of describes the key of one field.
func Of(field reflect.StructField) Option {
	tag := field.Tag.Get
	return Option{
		Key: tag("key"), Type: typeLabel(field.Type), Default: tag("default"), Help: tag("help"),
		Required: tag("required") == "true", NonBlank: tag("nonblank") == "true",
		Min: tag("min"), Max: tag("max"), Unit: tag("unit"), Sep: tag("sep"),
		OneOf: strings.Fields(tag("oneof")), Aliases: strings.Fields(tag("alias")), Old: strings.Fields(tag("old")),
	}
}

// Describe lists the keys of an options struct.
func Describe(options reflect.Type) []Option { return describe(options, "") }

func describe(options reflect.Type, prefix string) []Option {
	var all []Option
	for field := range options.Fields() {
		o := Of(field)
		switch {
		case !field.IsExported() && !field.Anonymous:
		case IsGroup(field.Type) && o.Key == "":
			all = append(all, describe(field.Type, prefix)...)
		case IsGroup(field.Type):
			all = append(all, describe(field.Type, prefix+o.Key+".")...)
		case field.Type.Kind() == reflect.Map && IsGroup(field.Type.Elem()):
			all = append(all, describe(field.Type.Elem(), prefix+o.Key+".")...)
		default:
			o.Key = prefix + o.Key
			for _, spellings := range [][]string{o.Aliases, o.Old} {
				for i := range spellings {
					spellings[i] = prefix + spellings[i]
				}
			}
			all = append(all, o)
		}
	}
	return all
}

var (
	secretType      = reflect.TypeFor[flume.Secret]()
	noEffectType    = reflect.TypeFor[flume.NoEffect]()
	unsupportedType = reflect.TypeFor[flume.Unsupported]()
)

// IsGroup reports whether t is a struct of further options.
func IsGroup(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !ParsesItself(t) &&
		!slices.Contains([]reflect.Type{noEffectType, unsupportedType}, t)
}

func typeLabel(t reflect.Type) string {
	switch {
	case t == secretType:
		return "secret"
	case t == noEffectType:
		return "no effect"
	case t == unsupportedType:
		return "refused"
	case ParsesItself(t):
		return "text"
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Map:
		return typeLabel(t.Elem())
	case reflect.Bool:
		return "boolean"
	case reflect.Int, reflect.Int32, reflect.Int64, reflect.Float64:
		return "number"
	case reflect.Slice:
		return "list"
	default:
		return "text"
	}
}

// ParsesItself reports whether a t reads its own text.
func ParsesItself(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}
