package config

import (
	"reflect"
	"slices"
	"strings"

	"flume-agent/flume"
	"flume-agent/internal/format/option"
)

// Decode fills the struct that options points to, by the tags that flume.Define
// describes. It reports every problem, and returns false if one was an error.
func (s Section) Decode(options any) bool {
	before := s.ErrorCount()
	s.decodeStruct(reflect.ValueOf(options).Elem())
	return s.ErrorCount() == before
}

// Read decodes one key into what target points to, and reports whether it was set and well formed.
func (s Section) Read(key string, target any) bool {
	return s.decodeValue(reflect.ValueOf(target).Elem(), option.Option{Key: key})
}

func (s Section) decodeStruct(options reflect.Value) {
	for field, v := range options.Fields() {
		o := option.Of(field)
		family, isFamily := strings.CutSuffix(o.Key, ".*")
		switch {
		case !field.IsExported() && !field.Anonymous:
		case option.IsGroup(field.Type):
			s.Sub(o.Key).decodeStruct(v)
		case field.Type == reflect.TypeFor[flume.Config]():
			sub := s.Sub(s.spelling(o))
			sub.fallback = o.Default
			v.Set(reflect.ValueOf(sub.View()))
		case isFamily:
			s.Sub(family).decodeFamily(v, o)
		default:
			s.decodeValue(v, o)
		}
	}
}

func (s Section) decodeFamily(v reflect.Value, o option.Option) {
	if v.Kind() != reflect.Map {
		for key := range s.Keys() {
			s.decodeValue(v, option.Option{Key: key, Help: o.Help})
		}
		return
	}
	v.Set(reflect.MakeMap(v.Type()))
	for key := range s.Keys() {
		element := reflect.New(v.Type().Elem()).Elem()
		if option.IsGroup(element.Type()) {
			name, _, nested := strings.Cut(key, ".")
			if !nested || v.MapIndex(reflect.ValueOf(name)).IsValid() {
				continue
			}
			key = name
			s.Sub(name).decodeStruct(element)
		} else {
			o.Key = key
			s.decodeValue(element, o)
		}
		v.SetMapIndex(reflect.ValueOf(key), element)
	}
}

// spelling returns the name under which the user set an option; the current name wins.
func (s Section) spelling(o option.Option) string {
	chosen := ""
	for _, key := range slices.Concat([]string{o.Key}, o.Aliases, o.Old) {
		switch {
		case s.lookup(key) == nil:
		case chosen != "":
			s.Warnf(key, "is ignored, because %s is set too", s.FullKey(chosen))
		default:
			chosen = key
			if slices.Contains(o.Old, key) {
				s.Warnf(key, "is an outdated spelling; write %s", s.FullKey(o.Key))
			}
		}
	}
	if chosen == "" {
		return o.Key
	}
	return chosen
}

func (s Section) decodeValue(v reflect.Value, o option.Option) bool {
	key := s.spelling(o)
	e := s.lookup(key)
	switch {
	case v.Type() == reflect.TypeFor[flume.NoEffect]():
		return e != nil
	case v.Type() == reflect.TypeFor[flume.Unsupported]():
		if e != nil && !strings.EqualFold(e.value, o.Default) {
			s.Errorf(key, "is not supported: %s", o.Help)
		}
		return false
	case o.NonBlank && e == nil && s.properties.blank[s.FullKey(key)]:
		s.Errorf(key, "is empty; give it a value, or remove it")
		return false
	case e == nil:
		if o.Required {
			s.Errorf(key, "is required and not set")
		} else if o.Default != "" {
			if err := parse(v, o.Default, o); err != nil {
				s.Errorf(key, "has a bad default: %v", err)
			}
		}
		return false
	}
	text := e.value
	if bare, ok := cutComment(text); ok {
		// Free text may well hold a #. A number, name or switch cannot, so the intent is plain.
		if isFreeText(v.Type(), o) {
			s.Warnf(key, "the # and what follows are part of the value; a comment needs a line of its own")
		} else {
			s.Warnf(key, "the # and what follows are ignored here, but not by Flume; a comment needs a line of its own")
			text = bare
		}
	}
	if e.droppedEscape != "" && v.Type() != reflect.TypeFor[flume.Secret]() {
		s.Warnf(key, `the properties format drops the backslash of \%s; write \\%[1]s to keep it`, e.droppedEscape)
	}
	if err := parse(v, text, o); err != nil {
		s.Errorf(key, "%v", err)
		return false
	}
	return true
}

// cutComment removes what looks like a trailing comment: a # after white space.
func cutComment(value string) (string, bool) {
	for i := 1; i < len(value); i++ {
		if value[i] == '#' && (value[i-1] == ' ' || value[i-1] == '\t') {
			return strings.TrimSpace(value[:i]), true
		}
	}
	return value, false
}

// typeName is the value of a key that names a type.
type typeName string

func isFreeText(t reflect.Type, o option.Option) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == reflect.TypeFor[typeName]() || len(o.OneOf) > 0 {
		return false
	}
	return option.ParsesItself(t) || t.Kind() == reflect.String || t == reflect.TypeFor[[]string]()
}
