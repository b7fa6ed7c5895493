package registry

import (
	"slices"
	"strings"
	"unicode"

	"flume-agent/flume"
	"flume-agent/internal/format/spelling"
)

// Java is the name of the type that stands for any Java class of its kind. Before a colon, it forces that type.
const Java = "java"

// JavaClass returns a type's name without the prefix that forces Java, and whether it had that.
func JavaClass(name string) (class string, forced bool) {
	if prefix, class, ok := strings.Cut(name, ":"); ok && strings.EqualFold(prefix, Java) {
		return strings.TrimSpace(class), true
	}
	return name, false
}

// MayBeJava reports whether a name that is none of builtIn is to be looked for among Java's classes.
// A class outside any package is known by its capital, unless it is a near miss of a built-in name.
func MayBeJava(name string, builtIn []string) bool {
	if _, forced := JavaClass(name); forced || strings.ContainsAny(name, ".$") {
		return true
	}
	_, near := spelling.Nearest(name, builtIn)
	return !near && strings.IndexFunc(name, unicode.IsUpper) == 0 && strings.ContainsFunc(name, unicode.IsLower)
}

// IsJava reports whether Find returned spec for a Java class.
func IsJava(spec flume.Info) bool {
	_, forced := JavaClass(spec.Name)
	return forced
}

// split returns the types of one kind that are written in Go, and the one for Java classes if the kind has it.
func split[T any](types []flume.Type) (native []flume.Spec[T], java *flume.Spec[T]) {
	native = Of[T](types)
	if i := slices.IndexFunc(native, func(spec flume.Spec[T]) bool { return spec.Name == Java }); i >= 0 {
		java = new(native[i])
		native = slices.Delete(native, i, i+1)
	}
	return native, java
}
