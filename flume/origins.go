package flume

import "slices"

// HeaderOrigin says that a source sets a header to the name of something on a
// server, as the Kafka source does with its topic. A sink that goes by the same
// header can then warn of a loop.
type HeaderOrigin struct {
	Header  string
	Servers []string
}

// ForgetOrigins is for an interceptor's constructor, to say which headers it may overwrite or remove.
func (e *Env) ForgetOrigins(overwrites func(header string) bool) {
	e.Origins = slices.DeleteFunc(slices.Clone(e.Origins), func(o HeaderOrigin) bool { return overwrites(o.Header) })
}
