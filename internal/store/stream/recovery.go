package stream

import (
	"cmp"
	"slices"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

// settleWait keeps a failing disk from holding up a start. A note that is stored later can only cause repeats.
const settleWait = 2 * time.Second

// Recovery settles the puts that a crash left unfinished in logs which have just opened.
type Recovery struct {
	all        []queue.Log
	unfinished []share
	// voided names the sources that will put their unfinished events again.
	voided []string
}

// share is a note in one log.
type share struct {
	queue.Note
	log queue.Log
}

// Recover commits in the opened logs what any of all has committed. Finish settles the rest.
func Recover(opened, all []queue.Log) *Recovery {
	r := &Recovery{all: all}
	var commits []share
	for _, log := range opened {
		for _, note := range log.Unfinished() {
			if r.anyCommit(note, func(c queue.Note) bool { return c.Stream == note.Stream && c.Version >= note.Version }) {
				commits = append(commits, share{queue.Note{Kind: queue.Commit, Stream: note.Stream, Version: note.Version}, log})
			} else {
				r.unfinished = append(r.unfinished, share{note, log})
			}
		}
	}
	slices.SortStableFunc(r.unfinished, func(a, b share) int { return cmp.Compare(a.Version, b.Version) })
	settle(commits)
	return r
}

func (r *Recovery) anyCommit(note queue.Note, matches func(commit queue.Note) bool) bool {
	return slices.ContainsFunc(r.all, func(log queue.Log) bool { return matches(log.Committed(note.Source)) })
}

// settle stores notes, and waits for that.
func settle(notes []share) {
	stored, timeout := make(chan struct{}, len(notes)), time.After(settleWait)
	for _, n := range notes {
		n.log.Settle(n.Note, func() { stored <- struct{}{} })
	}
	for range notes {
		select {
		case <-stored:
		case <-timeout:
			return
		}
	}
}

// Unfinished returns the cursors of a source's unfinished puts, if it is certain that they were never committed.
// That takes the very logs that they were made for, and no later put that the source could go on from.
func (r *Recovery) Unfinished(source string, logs []queue.Log) (cursors []flume.Cursor) {
	var version uint64
	for _, s := range r.unfinished {
		switch {
		case s.Source != source:
		case len(logs) == 0, s.Logs != sumOfIDs(logs), s.Cursor.Key == "",
			r.anyCommit(s.Note, func(c queue.Note) bool { return c.Version >= s.Version }):
			return nil
		case s.Version != version:
			cursors, version = append(cursors, s.Cursor), s.Version
		}
	}
	return cursors
}

// Void has Finish drop the puts that Unfinished returns.
func (r *Recovery) Void(source string, logs []queue.Log) {
	if r.Unfinished(source, logs) != nil {
		r.voided = append(r.voided, source)
	}
}

// Finish drops the voided puts, and has the others delivered. It comes before any new put.
func (r *Recovery) Finish() {
	var ends []share
	for _, s := range r.unfinished {
		end := share{queue.Note{Kind: queue.End, Stream: s.Stream}, s.log}
		if slices.Contains(ends, end) {
			continue
		}
		ends = append(ends, end)
		if slices.Contains(r.voided, s.Source) {
			s.log.Void(s.Note)
		}
	}
	settle(ends)
}
