package e2e

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"flume-agent/test/rig"
	"flume-agent/test/tutorial"
)

// TestTutorial follows docs/tutorial.md, and reads the files itself in place of DuckDB.
func TestTutorial(t *testing.T) {
	t.Parallel()
	dir := tutorial.Follow(t, slices.DeleteFunc(tutorial.Steps(t), tutorial.Step.IsQuery))

	type row struct {
		Micros int64  `parquet:"time,optional"`
		Path   string `parquet:"path,optional"`
		Status int64  `parquet:"status,optional"`
		Bytes  int64  `parquet:"bytes,optional"`
	}
	type request struct {
		folder, time, path string
		status, bytes      int64
	}
	var got []request
	for _, file := range rig.Files(filepath.Join(dir, "lake")) {
		rows, err := parquet.ReadFile[row](file)
		rig.Must(t, err)
		for _, r := range rows {
			at := time.UnixMicro(r.Micros).UTC().Format(time.DateTime)
			got = append(got, request{filepath.Base(filepath.Dir(file)), at, r.Path, r.Status, r.Bytes})
		}
	}
	want := []request{
		{"day=2026-12-24", "2026-12-24 23:59:58", "/cart", 200, 512},
		{"day=2026-12-25", "2026-12-25 00:00:03", "/pay", 500, 64},
		{"day=2026-12-25", "2026-12-25 08:15:00", "/cart", 200, 256},
	}
	if !slices.Equal(got, want) {
		t.Errorf("the lake has\n%v\nwant\n%v", got, want)
	}
}
