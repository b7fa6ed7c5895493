package flume

// Cursor says how far a source has got in one input once a batch is stored. File channels store it
// together with the batch: after a crash they have both or neither. The zero value is no cursor.
type Cursor struct {
	// Key names the input, and is not empty. A cursor replaces the source's earlier one with the same key.
	Key string
	// Value is any bytes. It is stored with every put, so keep it short.
	Value string
}

// Cursors is a source's cursors in its file channels. It is safe for concurrent use.
//
// A source still saves its position by itself. A cursor only extends that saved state, so it should
// name the state, and be ignored if someone has edited, deleted or restored that since.
//
// The agent stores a replayable source's cursor only when all of its earlier puts are safe too. It
// may leave a cursor out, as for a batch that the interceptors emptied, and a restart may bring back one that was forgotten.
type Cursors interface {
	// Kept reports whether puts store their cursors at present, which takes every required channel to be a file channel.
	Kept() bool
	// Stored returns the latest cursor with each key, oldest first. Call it in Open, or later.
	Stored() []Cursor
	// Forget drops the stored cursors that obsolete picks, which should be those that the source has saved by itself.
	Forget(obsolete func(Cursor) bool)

	// Unfinished returns the cursors of the puts that a crash left stored in part, oldest first. They follow the
	// stored ones, were never accepted, and no sink has seen them. It is for use during Open.
	Unfinished() []Cursor
	// Void says that the source will put the events of all the unfinished puts again, and has
	// the channels drop them. Otherwise they are delivered. It is for use during Open.
	Void()
}
