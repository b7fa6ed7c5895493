package flume

import (
	"reflect"
	"slices"
	"strings"
)

// Info names and describes a type, and declares what the agent must know of it.
type Info struct {
	// Name is the value of the type key in a config. Letter case never matters.
	Name string
	// Aliases are its other names, Java classes among them.
	Aliases []string
	// Help is a few sentences for the reference. The first is its summary.
	Help string
	// Replayable says that a source can read its input again, from a position
	// that it moves only as its receipts become safe.
	Replayable bool
	// Framing is how a source that reads bytes divides them into events, for the test
	// command. It comes from [Framing]. Without it, each line of a sample is a body.
	Framing *Spec[Framer]
	// CountsDrainSuccess says that a sink keeps EventDrainSuccessCount itself, because its options say what counts.
	CountsDrainSuccess bool
	// OnError is an interceptor's default for its onError key: "retry", "pass", "drop" or "tag". Empty means "pass".
	OnError string
	// Redacts says that an interceptor hides private data. It sets [Env.Confidential] for all its source's interceptors.
	Redacts bool
	// Discreet says that no error of an interceptor quotes an event. If not, the agent withholds its errors under [Env.Confidential].
	Discreet bool
	// Parallel says that an interceptor treats each event on its own, is never unavailable and never calls [Env.Crash].
	// The agent may then give it the pieces of one batch on several cores at once, in any order.
	Parallel bool
}

// Is reports whether name is one of the type's names.
func (i Info) Is(name string) bool {
	matches := func(known string) bool { return strings.EqualFold(known, name) }
	return matches(i.Name) || slices.ContainsFunc(i.Aliases, matches)
}

// Spec is one type of component, whose instances are a T.
type Spec[T any] struct {
	Info
	options reflect.Type
	build   func(*Env) (T, bool)
}

// Type is a [Spec] of any kind.
type Type interface{ isSpec() }

func (Spec[T]) isSpec() {}

// Define declares a type. T is [Source], [Sink], [Interceptor], [Selector] or
// [Serializer] itself, not a type that implements it. O is a struct of options.
// build runs only on options that decoded. For what the tags cannot express it
// returns an error, best from [Invalidf], or reports several through [Env.Config].
//
// Each exported field of O is a key, described by its tags:
//
//	key       its name; "prefix.*" for a map, or for a family of NoEffect or Unsupported keys
//	help      one line for the reference
//	default   its value when unset, as a user would write it
//	required  "true" if it must be set
//	nonblank  "true" if an empty value is an error; otherwise that leaves the key unset
//	min, max  limits of a number or duration; it is at least 0 unless min says otherwise
//	unit      of a duration: "ms", if left out, or "s"; of a number, for the reference only
//	oneof     the values allowed, in any letter case; the field gets the spelling listed
//	sep       of a []string: "," for commas in place of white space
//	alias     other spellings of the key
//	old       outdated spellings, which draw a warning
//
// A field is a string, [Secret], bool, int, int32, int64, float64, time.Duration,
// []string, []int, an encoding.TextUnmarshaler, or a pointer to one of those that
// stays nil when unset. A map from string to one of those takes the rest of each
// key below its prefix; a map of structs takes one name, and decodes what is below
// that. A struct adds its key, if it has one, to those of its fields. A [Config]
// is left for build to decode.
func Define[T, O any](info Info, build func(options O, env *Env) (T, error)) Spec[T] {
	return Spec[T]{info, reflect.TypeFor[O](), func(env *Env) (component T, ok bool) {
		var options O
		if !env.Config.Decode(&options) {
			return component, false
		}
		component, err := build(options, env)
		if err != nil {
			env.Config.Fail(err)
		}
		return component, err == nil
	}}
}

// Options returns the type of the struct of options.
func (s Spec[T]) Options() reflect.Type { return s.options }

// New decodes the options and calls the constructor. If either fails it reports why to env.Config, and returns false.
func (s Spec[T]) New(env *Env) (T, bool) { return s.build(env) }
