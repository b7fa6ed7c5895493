package fileroll

import (
	"strconv"
	"time"
)

// namer gives files the names that Flume's two path managers would.
type namer struct {
	prefix, extension string
	byRollTime        bool

	series string
	index  int
}

func (n *namer) next(now time.Time) string {
	if n.byRollTime {
		if second := now.Format("20060102150405"); second != n.series {
			n.series, n.index = second, 0
		}
	} else if n.series == "" {
		n.series = strconv.FormatInt(now.UnixMilli(), 10)
	}
	n.index++
	name := n.prefix + n.series + "-" + strconv.Itoa(n.index)
	if n.extension != "" {
		name += "." + n.extension
	}
	return name
}
