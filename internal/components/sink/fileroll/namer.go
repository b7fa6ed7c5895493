package fileroll

import (
	"path/filepath"
	"strconv"
	"time"

	"flume-agent/internal/store/dfs"
	"flume-agent/internal/store/rolling"
)

// namer gives files the names that Flume's two path managers would. It is for one thread.
type namer struct {
	directory, prefix, extension string
	byRollTime                   bool

	series string
	index  int64
}

// names puts all files in one series, whatever their type of record.
func (n *namer) names() rolling.Names {
	return rolling.Names{Series: func(string) (func() rolling.Name, error) { return n.next, nil }}
}

func (n *namer) stem() string { return filepath.Join(n.directory, n.prefix+n.series+"-") }

func (n *namer) next() rolling.Name {
	if now := time.Now(); n.byRollTime {
		if second := now.Format("20060102150405"); second != n.series {
			n.series, n.index = second, 0
		}
	} else if n.series == "" {
		n.series = strconv.FormatInt(now.UnixMilli(), 10)
	}
	n.index++
	name := rolling.Name{Root: dfs.LocalRoot, Stem: n.stem(), Number: n.index}
	if n.extension != "" {
		name.Suffix = "." + n.extension
	}
	name.InUse = name.Final()
	return name
}
