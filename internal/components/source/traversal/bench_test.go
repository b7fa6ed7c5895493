package traversal

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/store/queue"
)

// discard makes every put safe at once.
type discard struct{ flume.Output }

func (discard) Put(_ context.Context, batch *flume.Batch) (flume.Receipt, error) {
	batch.Release()
	receipt := queue.NewReceipt()
	receipt.Seal()
	return receipt, nil
}

// BenchmarkFolder times a source from its start until it has caught up, checkpoint syncs
// included, on files of 1 KiB in folders of 100: first with no checkpoint, then with nothing changed.
func BenchmarkFolder(b *testing.B) {
	for _, files := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			root := fillFolder(b, files)
			b.Run("first", func(b *testing.B) {
				for b.Loop() {
					catchUp(b, root, b.TempDir(), files)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*files), "ns/file")
			})
			b.Run("unchanged", func(b *testing.B) {
				stateDir := b.TempDir()
				catchUp(b, root, stateDir, files)
				for b.Loop() {
					catchUp(b, root, stateDir, 0)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*files), "ns/file")
			})
		})
	}
}

func fillFolder(b *testing.B, files int) string {
	root, content := b.TempDir(), make([]byte, 1<<10)
	for i := range files {
		folder := filepath.Join(root, fmt.Sprint("folder-", i/100))
		if err := os.MkdirAll(folder, 0o750); err != nil {
			b.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(folder, fmt.Sprintf("file-%d.txt", i)), content, 0o600); err != nil {
			b.Fatal(err)
		}
	}
	return root
}

func catchUp(b *testing.B, root, stateDir string, wantSent int) {
	rig := flumetest.NewRig(b, "connector = filesystem\nconnector.root = "+root+"\nstateDir = "+stateDir)
	source := flumetest.Build(b, rig, Spec)
	if err := source.Open(b.Context()); err != nil {
		b.Fatal(err)
	}
	stop := flumetest.Run(b, source, discard{})
	for rig.Metrics.Value("CaughtUpTime") == 0 {
		time.Sleep(time.Millisecond)
	}
	stop()
	err := source.Close(b.Context())
	if sent := int(rig.Metrics.Value("DocumentAddCount")); err != nil || sent != wantSent {
		b.Fatalf("sent %d documents, want %d: %v", sent, wantSent, err)
	}
}
