package taildir

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"flume-agent/internal/store/statefile"
)

// keeper is the tailer's state as it is on disk.
type keeper struct {
	// generation is that of the last save.
	generation atomic.Int64

	// mu is held through each write. It comes before the tailer's lock, which no write holds.
	mu      sync.Mutex
	lock    *statefile.Owner
	records map[contentID]*record
	groups  []string
	// behind says that the position file lacks some change to the records, and absentBehind that the absent list does.
	behind, absentBehind bool
	// based says that the last save is this tailer's, so that the journal can extend it.
	based bool
	// failure is that of the last write. Only a save is tried after one.
	failure      error
	journalBytes int
}

// collect brings the keeper's records up to date, and returns what that changed.
func (t *tailer) collect() (c change) {
	t.mu.Lock()
	defer t.mu.Unlock()
	k := &t.keeper
	t.settle()
	if len(t.unsettled)+len(t.absent.unsettled) > 0 && !t.env.Cursors.Kept() {
		t.saveSoon.Send()
	}
	if !k.based {
		k.groups = slices.Sorted(maps.Keys(t.started))
	}
	latest := map[contentID]*record{} // nil for a content that nothing has taken over
	for _, id := range slices.Concat(t.released, t.absent.released) {
		latest[id] = nil
	}
	for _, f := range t.touched {
		if f.touched = false; !f.forgotten {
			latest[f.contentID] = &record{savedFile: f.proven().saved()}
		}
	}
	for r := range t.absent.touched {
		latest[r.contentID] = &record{r.saved(), r.cause, r.since}
	}
	t.touched, t.released, t.absent.touched, t.absent.released = nil, nil, absentSet{}, nil
	for id, r := range latest {
		k.update(id, r, &c)
	}
	return c
}

// update replaces a content's record, or removes it if now is nil.
func (k *keeper) update(id contentID, now *record, c *change) {
	before := k.records[id]
	switch {
	case now.equal(before):
		return
	case now == nil:
		delete(k.records, id)
		c.Gone = append(c.Gone, id)
	default:
		k.records[id] = now
		c.Files = append(c.Files, now)
	}
	k.behind, k.absentBehind = true, k.absentBehind || before.isAbsent() || now.isAbsent()
}

// save writes the state files, if they are behind.
func (t *tailer) save() error {
	t.mu.Lock()
	t.expireAbsent()
	t.mu.Unlock()
	t.keeper.mu.Lock()
	defer t.keeper.mu.Unlock()
	return t.store(true)
}

// note adds the changes to the journal.
func (t *tailer) note() error {
	t.keeper.mu.Lock()
	defer t.keeper.mu.Unlock()
	return t.store(false)
}

// store writes the changes: by a save if one is asked for or needed, and else in the journal.
func (t *tailer) store(save bool) error {
	k := &t.keeper
	if k.failure != nil && !save {
		return k.failure
	}
	c := t.collect()
	// If the position file's folder was deleted, this makes it again.
	renewed, err := k.lock.Renew()
	switch {
	case err != nil:
	case renewed || !k.based || k.isJournalLong() || save && k.behind:
		k.absentBehind = k.absentBehind || renewed
		if err = k.writeState(t.PositionFile); err == nil {
			t.env.Cursors.Forget(k.covers)
		}
	case !c.isEmpty():
		// A power cut may undo the journal, unless cursors rest on it.
		err = k.appendJournal(t.PositionFile+journalSuffix, c, t.env.Cursors.Kept())
	}
	k.based, k.failure = err == nil, nil
	if err != nil {
		k.failure = fmt.Errorf("save positions: %w", err)
	}
	return k.failure
}

// report shows how a write went.
func (t *tailer) report(err error) {
	if err != nil {
		t.metrics.Fail(err)
		t.log.Error("cannot save positions; a restart may send lines again", zap.Error(err))
	} else {
		t.metrics.Recover()
	}
}

// lists sorts the records into the files of the next save.
func (k *keeper) lists() (positions []position, marks marksFile, absent absentList) {
	generation := k.generation.Load() + 1
	marks = marksFile{Version: marksVersion, Generation: generation, Groups: k.groups, Files: []savedFile{}}
	absent = absentList{marksVersion, generation, []record{}}
	for _, r := range k.records {
		if !r.isAbsent() {
			marks.Files = append(marks.Files, r.savedFile)
		} else if k.absentBehind {
			absent.Files = append(absent.Files, *r)
		}
	}
	slices.SortFunc(marks.Files, func(a, b savedFile) int { return cmp.Compare(a.File, b.File) })
	positions = make([]position, len(marks.Files))
	for i, f := range marks.Files {
		positions[i] = f.position
	}
	return positions, marks, absent
}

// writeState replaces the position file, its marks and the absent list as one: the save counts once the next marks are there.
// A position beside the marks of another save would pass for an edit, and be trusted in whatever content its file has by then.
func (k *keeper) writeState(path string) (err error) {
	positions, marks, absent := k.lists()
	if k.absentBehind {
		if err := writeJSON(path+absentSuffix+nextSuffix, absent); err != nil {
			return err
		}
	}
	if err := writeJSON(path+newSuffix, positions); err != nil {
		return err
	}
	if marks.Stamp, err = stampOf(path + newSuffix); err != nil {
		return err
	}
	if err := writeJSON(path+nextSuffix, marks); err != nil {
		return err
	}
	if err := k.moveIntoPlace(path); err != nil {
		return err
	}
	k.generation.Store(marks.Generation)
	k.behind, k.absentBehind, k.journalBytes = false, false, 0
	return removeJournal(path + journalSuffix)
}

func (k *keeper) moveIntoPlace(path string) error {
	if k.absentBehind {
		if err := os.Rename(path+absentSuffix+nextSuffix, path+absentSuffix); err != nil {
			return err
		}
	}
	if err := os.Rename(path+newSuffix, path); err != nil {
		return err
	}
	if err := statefile.SyncDir(filepath.Dir(path)); err != nil {
		return err
	}
	return os.Rename(path+nextSuffix, path+marksSuffix)
}

func writeJSON[T any](path string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return statefile.Write(path, text)
}
