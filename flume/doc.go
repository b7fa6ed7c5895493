// Package flume is the contract between the agent and its components. The
// built-in types are written against it, and so can those of another module be.
//
//	source ─▶ interceptors ─▶ selector ─▶ channel ─▶ sink ─▶ serializer
//
// A type is declared with [Define], from a struct of options and a constructor
// that returns a [Source], [Sink], [Interceptor], [Selector] or [Serializer].
// Passing it to cli.Main gives it a place in configs, in the check and components
// commands, in reloads and in the metrics. Package flumetest tests it.
//
// Everything moves in batches. The agent owns the channels, and does the
// taking, retrying, committing and counting.
//
// The agent implements [Config], [Cursors], [Metrics], [Output], [Queue] and [Receipt],
// and later releases may add methods to them. Structs may gain fields, so set them by name.
package flume
