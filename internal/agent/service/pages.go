package service

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapStartPages takes the binary's pages out of the process, and leaves them in the page cache, from where those that
// are needed come back. A start runs a little of every library, and the kernel maps 64 KiB or more around each page
// that is touched, so that two thirds of the binary would otherwise count as resident for good.
func unmapStartPages() {
	// Without /proc, or if the kernel refuses, the pages merely stay.
	binary, _ := os.Readlink("/proc/self/exe")
	smaps, _ := os.ReadFile("/proc/self/smaps")
	for _, m := range cleanMappings(string(smaps), binary) {
		m.divide()
		m.advise(unix.MADV_DONTNEED)
	}
}

type mapping struct{ start, end uintptr }

func (m mapping) advise(advice uintptr) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, advice)
}

// divide cuts m into small mappings. The page cache may hold a file in folios of 2 MiB, and one touch
// brings back a whole folio, unless that spans two mappings. Any flag will keep neighbours apart,
// and this one changes nothing, since a core dump leaves out a file's unchanged pages anyway.
func (m mapping) divide() {
	const size = 64 << 10
	for at := m.start + size; at < m.end; at += 2 * size {
		mapping{at, min(at+size, m.end)}.advise(unix.MADV_DONTDUMP)
	}
}

// cleanMappings returns the read-only mappings of a file in which no page differs from the file's.
// Relocations and breakpoints make such pages, which would be lost.
func cleanMappings(smaps, path string) (clean []mapping) {
	var m mapping
	var unchanged bool
	for line := range strings.Lines(smaps) {
		switch key, value, _ := strings.Cut(line, " "); {
		case !strings.HasSuffix(key, ":"):
			_, err := fmt.Sscanf(key, "%x-%x", &m.start, &m.end)
			unchanged = err == nil && strings.HasPrefix(value, "r-") && path != "" && strings.HasSuffix(value, " "+path+"\n")
		case key == "Anonymous:", key == "Swap:":
			unchanged = unchanged && strings.TrimSpace(value) == "0 kB"
		case key == "VmFlags:" && unchanged: // It is a mapping's last line.
			clean = append(clean, m)
		}
	}
	return clean
}
