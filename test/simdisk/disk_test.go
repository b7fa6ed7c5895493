package simdisk

import (
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"flume-agent/test/rig"
)

// outcomes returns the states in which cuts leave a disk after the steps, each as its files' names and contents.
func outcomes(t *testing.T, steps string, order Order) []string {
	seen, home := map[string]bool{}, t.TempDir()
	for seed := range uint64(100) {
		parent, err := os.MkdirTemp(home, "")
		rig.Must(t, err)
		root := filepath.Join(parent, "disk")
		disk, err := New(root)
		rig.Must(t, err)
		dice := rand.New(rand.NewPCG(seed, 0))
		for step := range strings.SplitSeq(steps+", cut", ", ") {
			words := append(strings.Fields(step), "")
			switch path := filepath.Join(root, words[1]); words[0] {
			case "append":
				rig.Append(t, path, words[2])
			case "mkdir":
				rig.Must(t, os.Mkdir(path, 0o700))
			case "rename":
				rig.Must(t, os.Rename(path, filepath.Join(root, words[2])))
			case "remove":
				rig.Must(t, os.Remove(path))
			case "add":
				rig.Append(t, filepath.Join(parent, "draft"), words[2])
				rig.Must(t, disk.Add(filepath.Join(parent, "draft"), path))
			case "sync":
				rig.Must(t, disk.Sync(path))
			case "folders":
				rig.Must(t, disk.SaveFolders())
			case "cut":
				rig.Must(t, disk.Cut(dice, order))
			}
		}
		var files []string
		for _, path := range rig.Files(root) {
			files = append(files, path[len(root)+1:]+"="+rig.Written(path))
		}
		seen[strings.Join(files, " ")] = true
	}
	return slices.Sorted(maps.Keys(seen))
}

func TestCutLeavesWhatIsSyncedAndAnyPartOfTheRest(t *testing.T) {
	for steps, want := range map[string][]string{
		"append a x, sync a, sync .":                           {"a=x"},
		"append a x, sync a":                                   {"", "a=x"},
		"append a x, sync .":                                   {"a=", "a=\x00", "a=x"},
		"add a x, append a yz":                                 {"a=x", "a=x\x00", "a=x\x00\x00", "a=xy", "a=xyz"},
		"add a x, remove a":                                    {"", "a=x"},
		"add a x, remove a, sync .":                            {""},
		"add a x, rename a b":                                  {"a=x", "b=x"},
		"add a x, rename a b, add c y":                         {"a=x c=y", "b=x c=y"},
		"add a x, append b y, sync b, rename b a":              {"a=x", "a=y"},
		"add a x, append b y, rename b a, sync .":              {"a=", "a=\x00", "a=y"},
		"mkdir d, append d/a x, sync d/a, sync d":              {"", "d/a=x"},
		"mkdir d, append d/a x, sync d/a, sync d, sync .":      {"d/a=x"},
		"mkdir d, add d/a x, append b y, sync b, folders":      {"b=y d/a=x", "d/a=x"},
		"add a x, append b y, sync b, sync ., rename b a, cut": {"a=x b=y", "a=y"},
	} {
		if got := outcomes(t, steps, AnyOrder); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", steps, got, want)
		}
	}
}

func TestCutInOrderLeavesNoHoles(t *testing.T) {
	if got, want := outcomes(t, "add a x, append a yz", InOrder), []string{"a=x", "a=xy", "a=xyz"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
