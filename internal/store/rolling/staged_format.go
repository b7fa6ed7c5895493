package rolling

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	// stagingRoot is the Name.Root of a staged file, which is always in the folder beside its journal.
	stagingRoot  = "staging"
	stagedSuffix = ".staged"

	stagedTitle  = "flume-agent staged file "
	stagedHeader = stagedTitle + "1\n"
)

// stagingOf returns the folder of a journal's staged files.
func stagingOf(journal string) string { return strings.TrimSuffix(journal, ".journal") + ".staging" }

// stagedName names a file that was started at that time, in milliseconds.
func stagedName(folder string, started int64) Name {
	return Name{Root: stagingRoot, InUse: filepath.Join(folder, strconv.FormatInt(started, 10)+RandomPart()+stagedSuffix), Number: started}
}

// parseStagedName is the reverse of stagedName.
func parseStagedName(path string) (Name, bool) {
	number, _, _ := strings.Cut(filepath.Base(path), "-")
	started, err := strconv.ParseInt(number, 10, 64)
	return Name{Root: stagingRoot, InUse: path, Number: started}, err == nil
}

// RandomPart returns what follows the number in the final name of a staged file, so that no other file has that name.
func RandomPart() string { return "-" + strings.ToLower(rand.Text()[:16]) }

// label begins a staged file. It says all that an upload needs, so that neither the configuration nor the journal has to.
type label struct {
	Destination
	// Stem and Suffix are the final path before and after its random part. Stem is relative to the destination's folder.
	Stem   string `json:"stem"`
	Suffix string `json:"suffix,omitempty"`
}

// seal draws a final name.
func (l label) seal(to Destination) sealed {
	return sealed{Root: to.Root, Path: to.Folder + l.Stem + RandomPart() + l.Suffix}
}

func (l label) text() []byte {
	text, _ := json.Marshal(l) // It holds only strings.
	return append([]byte(stagedHeader), withChecksum(text[:len(text)-1])...)
}

var errDamagedLabel = errors.New("its first lines are damaged")

// readLabel also returns how many bytes the label takes.
func readLabel(file io.Reader) (l label, size int64, err error) {
	const longest = 64 << 10
	lines := bufio.NewReader(io.LimitReader(file, longest))
	var header, text []byte
	if header, err = lines.ReadBytes('\n'); err == nil {
		text, err = lines.ReadBytes('\n')
	}
	fields, _, _ := bytes.Cut(text, []byte(checksumField))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return l, 0, err
	case !bytes.HasPrefix(header, []byte(stagedTitle)) || !bytes.Equal(text, withChecksum(fields)) || json.Unmarshal(text, &l) != nil:
		return l, 0, errDamagedLabel
	case string(header) != stagedHeader:
		return l, 0, fmt.Errorf("a later release staged it, in version %.10q", bytes.TrimSpace(header[len(stagedTitle):]))
	}
	return l, int64(len(header) + len(text)), nil
}
