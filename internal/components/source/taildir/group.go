package taildir

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"flume-agent/flume"
	"flume-agent/internal/java/javaregex"
)

// group is one file group: which files it takes, and the headers it gives them.
type group struct {
	name    string
	folder  string
	wild    bool // folder is a glob
	pattern *javaregex.Pattern
	headers flume.Headers
}

// newGroup takes the headers of all groups, by GROUP.KEY.
func newGroup(name, path string, headers map[string]string) (*group, error) {
	folder, regex := filepath.Split(path)
	if regex == "" {
		return nil, errors.New("has no file name")
	}
	pattern, err := javaregex.Compile(regex)
	if err != nil {
		return nil, fmt.Errorf("the file name is a regex, in which any text is written .*: %w", err)
	}
	folder, err = filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	g := &group{name: name, folder: folder, pattern: pattern}
	// A folder that really has such characters in its name means itself, as in Flume.
	if _, err := os.Stat(folder); err != nil && strings.ContainsAny(folder, "*?[{") {
		g.wild = true
		if !doublestar.ValidatePattern(folder) {
			return nil, fmt.Errorf("the wildcards in %s are malformed", folder)
		}
	}
	for key, value := range headers {
		if key, ok := strings.CutPrefix(key, name+"."); ok {
			g.headers = append(g.headers, flume.Header{Key: key, Value: value})
		}
	}
	slices.SortFunc(g.headers, func(a, b flume.Header) int { return cmp.Compare(a.Key, b.Key) })
	return g, nil
}

// looksLikeGlob reports whether a regex has a * right after a plain character, as in app*.log.
func looksLikeGlob(regex string) bool {
	return regexp.MustCompile(`(^|[^\\])[\pL_-]\*`).MatchString(regex)
}

func (g *group) matches(path string) bool {
	folder := filepath.Dir(path)
	inFolder := folder == g.folder || g.wild && doublestar.MatchUnvalidated(g.folder, folder)
	return inFolder && g.pattern.MatchesString(filepath.Base(path))
}

// folders returns the folders that hold the group's files, and those in which more of them may appear.
func (g *group) folders() (holders, parents []string) {
	if !g.wild {
		return []string{g.folder}, nil
	}
	base, _ := doublestar.SplitPattern(g.folder)
	for pattern := filepath.Dir(g.folder); len(pattern) > len(base); pattern = filepath.Dir(pattern) {
		parents = append(parents, globFolders(pattern)...)
	}
	return globFolders(g.folder), append(parents, base)
}

func globFolders(pattern string) []string {
	paths, _ := doublestar.FilepathGlob(pattern) // It fails only on a malformed pattern.
	return slices.DeleteFunc(paths, func(path string) bool { return !isFolder(path) })
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func findGroup(groups []*group, name string) *group {
	if i := slices.IndexFunc(groups, func(g *group) bool { return g.name == name }); i >= 0 {
		return groups[i]
	}
	return nil
}
