package object

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// keyOf returns the key of a path. Like Hadoop, it leaves out the folders that have no name.
func keyOf(path string) string {
	for strings.Contains(path, "//") {
		path = strings.ReplaceAll(path, "//", "/")
	}
	return strings.TrimPrefix(path, "/")
}

// checkKey applies the limits of the strictest store of a cloud, since a key that a store refuses would be retried for ever.
func checkKey(c cloud, key string) error {
	// MinIO keeps each name as a file's. An Azure account with a hierarchical namespace limits the depth.
	const longestKey, longestName, deepestInAzure = 1024, 255, 60
	switch {
	case len(key) > longestKey:
		return fmt.Errorf("the object's key is over %d bytes long", longestKey)
	case !utf8.ValidString(key) || strings.ContainsFunc(key, notInXML):
		return errors.New("the object's key holds a control character or is not UTF-8")
	case c == azure && strings.Contains(key, `\`):
		return errors.New("the object's key holds a backslash, which Azure reads as a slash")
	case c == azure && strings.Count(key, "/") > deepestInAzure:
		return fmt.Errorf("the object's key is over %d folders deep", deepestInAzure)
	case c == google && strings.HasPrefix(key, ".well-known/acme-challenge/"):
		return errors.New("the store reserves the keys under .well-known/acme-challenge/")
	}
	for name := range strings.SplitSeq(key, "/") {
		switch {
		case len(name) > longestName:
			return fmt.Errorf("a name in the object's key is over %d bytes long", longestName)
		case c == azure && strings.HasSuffix(name, "."):
			return errors.New("a name in the object's key ends with a dot, which Azure does not keep")
		}
		for piece := range strings.SplitSeq(name, `\`) {
			if piece = strings.TrimSpace(piece); piece == "." || piece == ".." {
				return fmt.Errorf("the object's key has %q as a name", piece)
			}
		}
	}
	return nil
}

// notInXML is about the replies, which quote the key.
func notInXML(r rune) bool { return unicode.IsControl(r) || r == 0xFFFE || r == 0xFFFF }
