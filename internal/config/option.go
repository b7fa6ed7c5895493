package config

import (
	"reflect"
	"slices"
	"strings"
	"time"
)

// NoEffect is an option that is accepted and does nothing, such as a thread count. Its help says why.
type NoEffect struct{}

// Unsupported is an option that is an error when set to anything but its default. Its help is the message.
type Unsupported struct{}

// Option describes one key, from the tags of a field in an options struct:
//
//	key       its name; "prefix.*" for a map, or for a family of NoEffect or Unsupported keys
//	help      one line for the reference
//	default   its value when unset, as a user would write it
//	required  "true" if it must be set
//	min, max  limits of a number or duration; both are at least 0 unless min says otherwise
//	unit      of a duration: "ms" or "s"; of a number, for the reference only
//	oneof     the values allowed, in any letter case; the field gets the spelling listed
//	sep       of a []string: "," for commas in place of white space
//	alias     other spellings of the key
//	old       outdated spellings, which draw a warning
//
// A field is a string, Secret, bool, integer, float64, time.Duration, []string,
// []int, an encoding.TextUnmarshaler, or a pointer to one of those that stays
// nil when unset. A map from string to one of those takes the rest of each key
// below its prefix; a map of structs takes one name, and decodes what is below
// that. A struct adds its key, if it has one, to those of its fields. A Section
// is left for the constructor to decode.
type Option struct {
	Key, Type, Default, Help string
	Required                 bool
	Min, Max, Unit, Sep      string
	OneOf, Aliases, Old      []string
}

func optionOf(field reflect.StructField) Option {
	tag := field.Tag.Get
	return Option{
		Key: tag("key"), Type: typeLabel(field.Type), Default: tag("default"), Help: tag("help"),
		Required: tag("required") == "true", Min: tag("min"), Max: tag("max"), Unit: tag("unit"), Sep: tag("sep"),
		OneOf: strings.Fields(tag("oneof")), Aliases: strings.Fields(tag("alias")), Old: strings.Fields(tag("old")),
	}
}

// Describe lists the keys of an options struct.
func Describe(options reflect.Type) []Option { return describe(options, "") }

func describe(options reflect.Type, prefix string) []Option {
	var all []Option
	for field := range options.Fields() {
		o := optionOf(field)
		switch {
		case !field.IsExported() && !field.Anonymous:
		case isGroup(field.Type) && o.Key == "":
			all = append(all, describe(field.Type, prefix)...)
		case isGroup(field.Type):
			all = append(all, describe(field.Type, prefix+o.Key+".")...)
		case field.Type.Kind() == reflect.Map && isGroup(field.Type.Elem()):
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
	secretType      = reflect.TypeFor[Secret]()
	durationType    = reflect.TypeFor[time.Duration]()
	sectionType     = reflect.TypeFor[Section]()
	noEffectType    = reflect.TypeFor[NoEffect]()
	unsupportedType = reflect.TypeFor[Unsupported]()
)

// isGroup reports whether t is a struct of further options.
func isGroup(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !parsesItself(t) &&
		!slices.Contains([]reflect.Type{sectionType, noEffectType, unsupportedType}, t)
}

func typeLabel(t reflect.Type) string {
	switch {
	case t == secretType:
		return "secret"
	case t == noEffectType:
		return "no effect"
	case t == unsupportedType:
		return "refused"
	case parsesItself(t):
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
