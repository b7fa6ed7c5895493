package taildir

import (
	"path/filepath"
	"slices"
	"strings"

	"go.uber.org/zap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"flume-agent/flume"
)

// encoding is what a file's first bytes say of the rest.
type encoding int

const (
	undetected encoding = iota
	// asIs is UTF-8, or anything else that goes out unchanged.
	asIs
	utf16LE
	utf16BE
	gzipped
	// unreadable is compressed in a way that the source does not unpack.
	unreadable
)

// signatureBytes is enough for any signature.
const signatureBytes = 10

var signatures = []struct {
	prefix   string
	encoding encoding
}{
	{"\xff\xfe", utf16LE},
	{"\xfe\xff", utf16BE},
	{"\x1f\x8b", gzipped},
	{"\x1f\x9d", unreadable},           // compress
	{"\xfd7zXZ\x00", unreadable},       // xz
	{"\x5d\x00\x00", unreadable},       // lzma
	{"LZIP\x01", unreadable},           // lzip
	{"\x28\xb5\x2f\xfd", unreadable},   // zstd
	{"\x50\x2a\x4d\x18", unreadable},   // pzstd
	{"\x04\x22\x4d\x18", unreadable},   // lz4
	{"\x02\x21\x4c\x18", unreadable},   // lz4 -l
	{"\x89LZO\x00", unreadable},        // lzop
	{"\xff\x06\x00\x00sN", unreadable}, // snappy
	{"PK\x03\x04", unreadable},         // zip
	{"7z\xbc\xaf\x27\x1c", unreadable}, // 7-Zip
}

// unsignedFormats is the extensions of compressed formats that have no signature.
var unsignedFormats = []string{".br", ".deflate", ".zz", ".snappy"}

func encodingOf(first, path string) encoding {
	for _, s := range signatures {
		if strings.HasPrefix(first, s.prefix) {
			return s.encoding
		}
	}
	// In bzip2 the block size comes in between.
	isBzip2 := len(first) >= signatureBytes && first[:3] == "BZh" && (first[4:10] == "1AY&SY" || first[4:10] == "\x17rE8P\x90")
	isText := !strings.ContainsFunc(first, func(r rune) bool { return r == '\ufffd' || r < '\t' })
	if isBzip2 || !isText && slices.Contains(unsignedFormats, filepath.Ext(path)) {
		return unreadable
	}
	return asIs
}

func (c content) encoding(scratch *[markBytes]byte) (encoding, error) {
	first, err := c.readAt(scratch[:signatureBytes], 0)
	return encodingOf(string(first), c.Name()), err
}

func (e encoding) isUTF16() bool { return e == utf16LE || e == utf16BE }

// detect finds out whether f is a gzip file, and how its text is encoded.
func (t *tailer) detect(f *file) error {
	found, err := content{File: f.content.File}.encoding(&t.scratch)
	switch {
	case err != nil:
		return err
	case found != gzipped && f.gzip != nil:
		return errRewritten
	case found == gzipped:
		found, err = t.detectInGzip(f)
		if err != nil {
			return err
		}
	}
	if found == unreadable && f.encoding != unreadable {
		t.log.Warn("not reading a file that is compressed with something other than gzip", zap.String("file", f.location))
	}
	f.encoding = found
	return nil
}

func (t *tailer) detectInGzip(f *file) (encoding, error) {
	if f.gzip == nil {
		// The inode may have been a plain file's.
		if err := t.verify(f); err != nil {
			return undetected, err
		}
		// Flume, an earlier release and skipToEnd give positions in the compressed bytes.
		var p progress
		if u := f.unchecked; f.position() > 0 && (u == nil || u.path == f.location || isGzipName(u.path)) {
			p.unchecked = &uncheckedOffset{f.position(), f.location, true}
		}
		t.setProgress(f, p)
		f.gzip, f.end = &gzipInfo{Size: unknownSize}, mark{}
		f.content = contentOf(f.content.File, f)
	}
	defer f.content.gzip.release()
	found, err := f.content.encoding(&t.scratch)
	if found == gzipped {
		found = unreadable
	}
	return found, err
}

// cutUTF16 is cutter.cut for UTF-16, of which it makes UTF-8. It returns the bytes
// of data that it used, and those that each event stands for.
func (t *tailer) cutUTF16(batch *flume.Batch, f *file, data []byte, end ending) (used, splits int, sizes []int) {
	order := unicode.LittleEndian
	if f.encoding == utf16BE {
		order = unicode.BigEndian
	}
	var decoder transform.Transformer = unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder()
	// Flume and earlier releases left positions between the two bytes of a line end.
	used = min(int(f.read.Offset%2), len(data))
	// The only errors are a half-written character, which is left for later, and a full buffer.
	text := batch.Alloc((len(data) + 1) / 2 * len("\ufffd"))
	n, _, _ := decoder.Transform(text, data[used:], end == finished)
	_, splits = t.cutter.cut(batch, f.headers, text[:n], end)
	if len(batch.Events) == 0 {
		return 0, 0, nil
	}
	sizes = make([]int, len(batch.Events))
	for i, e := range batch.Events {
		// Decoding into the body again, which it fills exactly, tells how much of data it took.
		_, sizes[i], _ = decoder.Transform(e.Body, data[used:], end == finished)
		used += sizes[i]
	}
	return used, splits, sizes
}
