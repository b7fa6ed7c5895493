package service

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestOnlyUnchangedPagesOfTheBinaryAreUnmapped(t *testing.T) {
	var smaps strings.Builder
	for i, m := range []struct {
		access, path    string
		anonymous, swap int
	}{
		{"r-xp", "/opt/my agent", 0, 0},
		{"r--p", "/opt/my agent", 0, 0},
		{"r--p", "/opt/my agent", 4, 0},
		{"r--p", "/opt/my agent", 0, 4},
		{"rw-p", "/opt/my agent", 0, 0},
		{"r--p", "/var/opt/my agent", 0, 0},
		{"r--p", "", 0, 0},
	} {
		fmt.Fprintf(&smaps, "%08x-%08x %s 00000000 fe:00 7    %s\nRss:   8 kB\nAnonymous:   %d kB\nSwap:   %d kB\nVmFlags: rd mr\n",
			i<<16, (i+1)<<16, m.access, m.path, m.anonymous, m.swap)
	}
	if got, want := cleanMappings(smaps.String(), "/opt/my agent"), []mapping{{0, 1 << 16}, {1 << 16, 2 << 16}}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
	if got := cleanMappings(smaps.String(), ""); got != nil {
		t.Errorf("got %x for an unknown binary", got)
	}
}

func TestTheKernelsListOfMappingsIsUnderstood(t *testing.T) {
	binary, _ := os.Readlink("/proc/self/exe")
	smaps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		t.Skip(err)
	}
	code := reflect.ValueOf(cleanMappings).Pointer()
	if found := cleanMappings(string(smaps), binary); !slices.ContainsFunc(found, func(m mapping) bool { return m.start <= code && code < m.end }) {
		t.Errorf("the code at %x is not in %x", code, found)
	}
}
