package filesystem

import (
	"io/fs"
	"time"
)

func changeTime(info fs.FileInfo) time.Time { return time.Unix(statOf(info).Ctimespec.Unix()) }
