package rolling

import (
	"context"

	"go.uber.org/zap"

	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/store/dfs"
)

// finisher decides where a file is made, what is recorded about it, and what makes it a
// finished file. It logs and counts its own failures to finish. It is safe for concurrent use.
type finisher interface {
	// prepare is called before each batch. An error fails the batch.
	prepare() error
	// create makes a file, or fails with fs.ErrExist if the name is taken.
	create(Name) (entry, dfs.File, error)
	// beforeWrite is told the range that the file's unsynced data is about to cover.
	beforeWrite(entry) error
	// afterWrite is told that the data is synced, and returns the entry as it then stands.
	afterWrite(entry) entry
	// conclude is called after each batch, before its events leave the channel.
	conclude()
	// finish takes over a file whose data is all synced. It returns the error of its Close if that tells of a loss.
	finish(entry, dfs.File) (loss error)
	// abandon is finish for a file whose last batch failed, and must be cut off at the entry's Start.
	abandon(entry, dfs.File) (loss error)
	// close follows the last file, and waits until ctx ends for those that are still unfinished.
	close(ctx context.Context) error
}

// inPlace is the finisher without a journal. A file is finished once it is closed.
type inPlace struct {
	system   dfs.FileSystem
	counters metrics.Sink
	log      *zap.Logger
}

func (inPlace) prepare() error              { return nil }
func (inPlace) beforeWrite(entry) error     { return nil }
func (inPlace) afterWrite(e entry) entry    { return e }
func (inPlace) conclude()                   {}
func (inPlace) close(context.Context) error { return nil }

func (p inPlace) create(name Name) (entry, dfs.File, error) {
	out, err := p.system.Create(name.InUse)
	return entry{origin: origin{Name: &name}}, out, err
}

func (p inPlace) finish(e entry, out dfs.File) (loss error) {
	err := out.Close()
	if isLoss(err) {
		loss, err = err, nil
	}
	if err == nil {
		p.counters.ConnectionClosed.Add(1)
	} else {
		p.counters.ConnectionFailed.Add(1)
		p.log.Error("cannot close a file", zap.String("file", e.Name.InUse), zap.Error(err))
	}
	return loss
}

// abandon leaves the cutting to the file's Close.
func (p inPlace) abandon(e entry, out dfs.File) (loss error) { return p.finish(e, out) }
