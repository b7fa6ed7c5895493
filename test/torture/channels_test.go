//go:build torture

package torture

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"flume-agent/internal/testing/smalldisk"
	"flume-agent/test/rig"
)

const smallDiskBytes = 8 << 20

// TestMain runs the tests again in a mount namespace of their own, where any user may make a small disk.
func TestMain(m *testing.M) {
	const marker = "TORTURE_IN_NAMESPACE"
	flag.Parse()
	if os.Getenv(marker) != "" {
		os.Exit(m.Run())
	}
	cmd := exec.Command(os.Args[0], os.Args[1:]...)
	cmd.Env = append(os.Environ(), marker+"=1", "PATH="+os.Getenv("PATH")+":/usr/sbin") // logrotate lives there.
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = smalldisk.Namespace()
	if err := cmd.Run(); err != nil {
		if cmd.ProcessState == nil {
			fmt.Println("the torture test needs root, or unprivileged user namespaces:", err)
		}
		os.Exit(1)
	}
}

func memoryChannel(t *trial, _ string) string {
	return fmt.Sprintf("type = memory\ncapacity = %d\n", pick(t.dice, 100, 10_000))
}

func fileChannel(t *trial, dir string) string {
	return fmt.Sprintf(`type = file
		checkpointDir = %s/checkpoint
		dataDirs = %[1]s/data-a, %[1]s/data-b
		minimumRequiredSpace = 0
		keep-alive = 0
		maxFileSize = %d`, dir, pick(t.dice, 4000, 30_000, 1<<30))
}

// fileChannelOnSmallDisk mounts the disk at its first call. One that fillDisk left full is freed shortly after the start.
func fileChannelOnSmallDisk(t *trial, _ string) string {
	disk := t.path("small")
	if os.Mkdir(disk, 0o700) == nil {
		rig.Must(t, smalldisk.Mount(t, disk, fmt.Sprint("size=", smallDiskBytes)))
	}
	fillers, _ := filepath.Glob(filepath.Join(disk, "filler*"))
	time.AfterFunc(time.Duration(t.dice.IntN(200))*time.Millisecond, func() {
		for _, filler := range fillers {
			_ = os.Remove(filler)
		}
	})
	return fileChannel(t, disk)
}

// fillDisk takes every byte, also those that the channel frees, until puts are refused.
// Half the time the agent must then resume unaided; otherwise it is killed, and starts on a full disk.
func fillDisk(t *trial) {
	filler, err := os.CreateTemp(t.path("small"), "filler")
	rig.Must(t, err)
	block := make([]byte, smallDiskBytes)
	t.await("a refusal", func() bool {
		if _, err := filler.Write(block); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the disk: %v", err)
		}
		return strings.Contains(t.nodes[0].log(), "taking no puts")
	})
	rig.Must(t, filler.Close())
	if t.dice.IntN(2) == 0 {
		pause(t.dice, 100*time.Millisecond)
		rig.Must(t, os.Remove(filler.Name()))
		t.awaitFlow()
	}
}
