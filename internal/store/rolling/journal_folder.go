package rolling

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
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
	for slot := 1; j.lock == nil; slot++ {
		j.path = filepath.Join(j.config.Dir, fmt.Sprintf("%d.journal", slot))
		j.lock, err = statefile.Own(j.path + ".lock")
		if err != nil && !errors.Is(err, statefile.ErrLocked) {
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
	return c, nil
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
	found, j.started = j.merge(own), true
	var adopted []*idle
	for _, other := range others {
		if j.canFinish(other) {
			found, adopted = append(found, j.merge(other.contents)...), append(adopted, other)
			continue
		}
		j.log.Info("leaves the open files in another journal to a sink that has their login", zap.String("journal", other.Journal))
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
