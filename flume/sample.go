package flume

import "context"

// Sample is input that the test command has a source divide into events.
type Sample struct {
	// File is the path of a regular file with the input. It is for opening only, which a child process may do too.
	File string
	// Name is the user's own for the input: the absolute path of a file, or "stdin".
	Name string
	// As is the absolute path or the bare name that the user says the input would have in production, or "".
	As string
}

// Framer divides a sample into events as a running source would, and passes them to put in order.
// It opens no socket and writes no file. put takes over the batch, and its error ends the framing.
type Framer func(ctx context.Context, sample Sample, put func(*Batch) error) error

// Framing returns a source's [Info.Framing]. O is the source's own struct of options. build
// is called in place of the source's constructor, and should read no file, such as a keystore.
func Framing[O any](build func(options O, env *Env) (Framer, error)) *Spec[Framer] {
	return new(Define(Info{}, build))
}
