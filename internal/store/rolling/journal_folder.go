package rolling

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.uber.org/zap"

	"flume-agent/internal/store/statefile"
)

// open makes sure that the journal is locked and on disk. It is called again and again, since the disk may
// have been full, or the folder deleted. It returns the unfinished files that it learned of, even with an error.
func (j *journal) open() (found []entry, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.lock == nil || !j.lock.Held() {
		own, err := j.takeSlot()
		if err != nil {
			return nil, err
		}
		return j.inherit(own)
	}
	if j.file == nil || statefile.IsGone(j.file) {
		err = j.rewrite()
	}
	return nil, err
}

// takeSlot locks and reads the first journal in the folder that is not locked, since several sinks may share the folder.
func (j *journal) takeSlot() (own contents, err error) {
	_ = j.unlock() // Its file is gone.
	if err := statefile.MakeDir(j.config.Dir, 0o750); err != nil {
		return own, err
	}
	for ; ; j.slot++ {
		j.path = cmp.Or(j.config.only, journalPath(j.config.Dir, j.slot))
		if j.lock, err = statefile.Own(j.path + ".lock"); err == nil {
			break
		} else if !errors.Is(err, statefile.ErrLocked) || j.config.only != "" || j.hasStaged() {
			return own, err
		}
	}
	if _, err = j.lock.Renew(); err == nil { // Own lets a full disk pass.
		own, err = readJournal(j.path)
	}
	if err != nil {
		return own, errors.Join(err, j.unlock())
	}
	return own, nil
}

func journalPath(dir string, slot int) string {
	return filepath.Join(dir, fmt.Sprintf("%d.journal", slot))
}

func (j *journal) unlock() error {
	j.drop()
	lock := j.lock
	j.lock = nil
	if lock == nil {
		return nil
	}
	return lock.Close()
}

func readJournal(path string) (contents, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return contents{}, err
	}
	c, err := parseJournal(text)
	if err != nil {
		return c, fmt.Errorf("%s: %w", path, err)
	}
	for _, e := range c.entries {
		if e.staged() { // The folder may have been moved or copied.
			e.Name.InUse = filepath.Join(stagingOf(path), filepath.Base(e.Name.InUse))
		}
	}
	return c, nil
}

// stagedIn yields the files in a staging folder, with their sizes.
func stagedIn(folder string) iter.Seq2[Name, int64] {
	return func(yield func(Name, int64) bool) {
		for _, path := range filesIn(folder, stagedSuffix) {
			name, ok := parseStagedName(path)
			if info, err := os.Stat(path); ok && err == nil && !yield(name, info.Size()) {
				return
			}
		}
	}
}

// unlisted returns entries for all staged files, of which merge keeps those that the journal has lost.
func (j *journal) unlisted() contents {
	c := contents{entries: map[int64]entry{}}
	for name, size := range stagedIn(stagingOf(j.path)) {
		c.entries[int64(len(c.entries))] = entry{origin: origin{Name: &name}, Owned: true, write: write{Start: size, End: size}}
	}
	return c
}

// idle is a journal that no sink is using.
type idle struct {
	link
	contents
	lock io.Closer
}

// inherit settles with the channel its own journal and every idle one, and takes over the files that it can finish.
func (j *journal) inherit(own contents) (found []entry, err error) {
	others := j.lockIdle()
	all := []*contents{&own}
	for _, other := range others {
		defer other.lock.Close()
		all = append(all, &other.contents)
	}
	j.settle(all)
	if found = j.merge(own); !j.started {
		found = append(found, j.merge(j.unlisted())...)
	}
	slices.SortFunc(found, func(a, b entry) int { return cmp.Compare(a.Name.Number, b.Name.Number) })
	j.started = true
	var adopted []*idle
	for _, other := range others {
		if j.canFinish(other) {
			found, adopted = append(found, j.merge(other.contents)...), append(adopted, other)
			continue
		}
		if !other.hasStaged() {
			j.log.Info("leaves the open files in another journal to a sink that has their login", zap.String("journal", other.Journal))
		}
		j.warn(statefile.Write(other.Journal, other.text()))
	}
	if err := j.rewrite(); err != nil {
		return found, err
	}
	j.warn(j.writeLink())
	for _, other := range adopted {
		j.warn(os.Remove(other.Journal))
	}
	return found, nil
}

// lockIdle returns the idle journals of the folder and of the channel.
func (j *journal) lockIdle() (others []*idle) {
	if j.config.only != "" {
		return nil
	}
	for _, l := range append(j.journalsIn(j.config.Dir), j.channelJournals()...) {
		lock, err := statefile.Lock(l.Journal + ".lock")
		if err != nil {
			continue // It is in use, perhaps by this sink.
		}
		c, err := readJournal(l.Journal)
		if err != nil {
			j.log.Warn("cannot read another sink's journal", zap.Error(errors.Join(err, lock.Close())))
			continue
		}
		others = append(others, &idle{l, c, lock})
	}
	return others
}

func (j *journal) journalsIn(dir string) (links []link) {
	for _, path := range filesIn(dir, ".journal") {
		links = append(links, link{Journal: path, Login: j.config.Login})
	}
	return links
}

func filesIn(dir, suffix string) (paths []string) {
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if strings.HasSuffix(file.Name(), suffix) {
			paths = append(paths, filepath.Join(dir, file.Name()))
		}
	}
	return paths
}

// merge adds what another journal has, and returns the entries that are new.
func (j *journal) merge(other contents) (found []entry) {
	j.delivered = append(j.delivered, other.delivered...)
	known := map[Name]bool{}
	for _, e := range j.entries {
		known[*e.Name] = true
	}
	for _, e := range other.entries {
		if !known[*e.Name] {
			j.lastID++
			e.ID = j.lastID
			j.entries[e.ID] = e
			found = append(found, e)
		}
	}
	return found
}
