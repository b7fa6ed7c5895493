package taildir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"flume-agent/flume"
)

func newFramer(o options, env *flume.Env) (flume.Framer, error) {
	groups, err := o.fileGroups(env)
	if err == nil && len(groups) == 0 {
		err = flume.Invalidf("filegroups", "no group can be read")
	}
	o.HoleTimeout = 0 // Nothing will fill a sample's zeros.
	return func(_ context.Context, sample flume.Sample, put func(*flume.Batch) error) error {
		return newTailer(o, groups, env).readSample(sample, put)
	}, err
}

// readSample reads a sample as a file that has gone quiet for good.
func (t *tailer) readSample(sample flume.Sample, put func(*flume.Batch) error) error {
	g, path, err := t.place(sample)
	if err != nil {
		return err
	}
	opened, err := openLog(sample.File)
	if err != nil {
		return err
	}
	defer opened.Close()
	f := t.follow(fileID{}, g, path)
	if sample.As == "" {
		f.target = sample.Name // It may name a pod.
	}
	f.content = contentOf(opened, f)
	now, err := f.content.status()
	if err != nil {
		return err
	}
	if err := t.checkContent(f, now); err != nil {
		return err
	}
	if f.encoding == unreadable {
		return errors.New("it is compressed with something other than gzip, so the source would not read it")
	}
	f.status, f.ending = now, finished
	for {
		d, err := t.readBatch(f)
		if d.batch == nil {
			return err
		}
		if err := put(d.batch); err != nil {
			return err
		}
		t.delivered(d, nil)
	}
}

// place returns the group and the path that a sample is read under. Unless the
// user has said where it would be, the first group takes what no group matches.
func (t *tailer) place(sample flume.Sample) (*group, string, error) {
	path := cmp.Or(sample.As, sample.Name)
	name := filepath.Base(path)
	for _, g := range t.groups {
		if g.matches(path) {
			return g, path, nil
		}
	}
	if sample.As == "" || sample.As == name {
		for _, g := range t.groups {
			if g.pattern.MatchesString(name) {
				return g, filepath.Join(g.folder, name), nil
			}
		}
	}
	if sample.As != "" {
		return nil, "", fmt.Errorf("no file group takes %s", sample.As)
	}
	g := t.groups[0]
	if len(t.groups) > 1 {
		t.log.Warn("the sample is taken for a file of the first group, " + g.name + "; --as gives it another path")
	}
	return g, filepath.Join(g.folder, name), nil
}
