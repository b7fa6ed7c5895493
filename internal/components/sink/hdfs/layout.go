package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/format/escape"
	"flume-agent/internal/store/rolling"
)

// layout decides where files go and what they are called.
type layout struct {
	root  string
	check func(rolling.Name) error
	// folder is the part of the path before any escape. Nothing is written outside it.
	folder string
	// template is the rest of the path and the file prefix. Each expansion is one bucket.
	template                         *escape.Template
	suffix, inUsePrefix, inUseSuffix string

	lastNumber atomic.Int64
}

func newLayout(at destination, o settings, extension string, keys flume.Config) (*layout, error) {
	l := &layout{root: at.Root, check: at.checkName, suffix: cmp.Or(o.FileSuffix, extension), inUsePrefix: o.InUsePrefix, inUseSuffix: o.inUseSuffix()}
	for _, option := range [][2]string{{"hdfs.path", o.Path}, {"hdfs.filePrefix", o.FilePrefix}} {
		alone, err := escape.Compile(option[1])
		if err != nil {
			return nil, &flume.KeyError{Key: option[0], Err: err}
		}
		for _, unknown := range alone.Unknown() {
			keys.Warnf(option[0], "%s is not an escape, and stands for nothing; write %%%% for a percent sign", unknown)
		}
	}
	pattern := at.Path + "/" + o.FilePrefix
	beforeEscapes, _, _ := strings.Cut(pattern, "%")
	fixed, _ := path.Split(beforeEscapes)
	l.folder = strings.TrimSuffix(path.Clean(at.Base+fixed), "/") + "/"
	var err error
	l.template, err = escape.Compile(pattern[len(fixed):])
	if err != nil {
		return nil, &flume.KeyError{Key: "hdfs.path", Err: err}
	}
	// What the pattern itself gets wrong would have every event rejected. %c has colons.
	if _, err := l.stem(strings.NewReplacer("%%", "%", "%c", ":").Replace(l.template.String())); err != nil {
		return nil, &flume.KeyError{Key: "hdfs.path", Err: err}
	}
	l.template.Clock, err = newClock(o, keys)
	return l, err
}

func newClock(o settings, keys flume.Config) (escape.Clock, error) {
	clock := escape.Clock{Zone: o.TimeZone.Location(), UseNow: o.LocalTime, RoundValue: o.RoundValue}
	if !o.Round {
		return clock, nil
	}
	most := 60
	switch strings.ToLower(o.RoundUnit) {
	case "second":
		clock.RoundUnit = time.Second
	case "minute":
		clock.RoundUnit = time.Minute
	case "hour":
		clock.RoundUnit, most = time.Hour, 24
	default:
		keys.Warnf("hdfs.roundUnit", "%q is not one of second, minute, hour; the time is not rounded, as in Flume", o.RoundUnit)
	}
	if o.RoundValue < 1 || o.RoundValue > most {
		return clock, flume.Invalidf("hdfs.roundValue", "must be from 1 to %d", most)
	}
	return clock, nil
}

func (l *layout) bucketOf(headers flume.Headers) (string, error) {
	expanded, err := l.template.Expand(headers)
	// The other failure is that the host's name is not known yet.
	if err != nil && errors.Is(err, escape.ErrTimestamp) {
		err = rolling.Rejection{Err: err}
	}
	return expanded, err
}

func (l *layout) series(expanded string) (next func() rolling.Name, err error) {
	stem, err := l.stem(expanded)
	return func() rolling.Name { return l.next(stem) }, err
}

var errOutside = errors.New(`".." would lead out of the configured folder`)

// stem returns what a bucket's files are called up to their number, or why they cannot exist.
func (l *layout) stem(expanded string) (string, error) {
	if strings.Contains("/"+expanded, "/../") {
		return "", fmt.Errorf("%.200q: %w", expanded, errOutside)
	}
	// The dot is cleaned with the rest, so that an empty prefix or one of dots stays a file's name.
	stem := strings.TrimSuffix(path.Clean(l.folder+expanded+".0"), "0")
	if err := l.check(l.name(stem, time.Now().UnixMilli())); err != nil {
		return "", fmt.Errorf("%.200q: %w", expanded, err)
	}
	return stem, nil
}

// next returns a name for a new file. Its number is the time in milliseconds, or more if that was taken.
func (l *layout) next(stem string) rolling.Name {
	for {
		last := l.lastNumber.Load()
		if number := max(last+1, time.Now().UnixMilli()); l.lastNumber.CompareAndSwap(last, number) {
			return l.name(stem, number)
		}
	}
}

func (l *layout) name(stem string, number int64) rolling.Name {
	n := rolling.Name{Root: l.root, Stem: stem, Number: number, Suffix: l.suffix}
	folder, base := path.Split(n.Final())
	n.InUse = path.Clean(folder + l.inUsePrefix + base + l.inUseSuffix)
	return n
}
