package dfs

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/colinmarc/hdfs/v2/hadoopconf"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"flume-agent/internal/java/charset"
)

// siteReader merges the site files of one folder. The library's reader knows no XInclude, encodings or <final>.
type siteReader struct {
	dir    string
	values hadoopconf.HadoopConf
	final  map[string]bool
	// reading is the files that are being read, each of which includes the next.
	reading []string
	// skipped is why files that should be included were not.
	skipped []error
}

// element is any element of a site file. A property's parts may be attributes or children.
type element struct {
	XMLName   xml.Name
	Href      string    `xml:"href,attr"`
	NameAttr  string    `xml:"name,attr"`
	ValueAttr string    `xml:"value,attr"`
	FinalAttr string    `xml:"final,attr"`
	Name      string    `xml:"name"`
	Value     string    `xml:"value"`
	Final     string    `xml:"final"`
	Children  []element `xml:",any"`
}

// read reports whether the folder has any of the files.
func (r *siteReader) read(names ...string) (found bool, err error) {
	r.values, r.final = hadoopconf.HadoopConf{}, map[string]bool{}
	for _, name := range names {
		switch err := r.readFile(filepath.Join(r.dir, name)); {
		case err == nil:
			found = true
		case !errors.Is(err, fs.ErrNotExist):
			return false, err
		}
	}
	return found, nil
}

func (r *siteReader) readFile(path string) error {
	if slices.Contains(r.reading, path) {
		return fmt.Errorf("%s includes itself", path)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	root, err := parseSiteFile(text)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	r.reading = append(r.reading, path)
	r.apply(root, path)
	r.reading = r.reading[:len(r.reading)-1]
	return nil
}

func parseSiteFile(text []byte) (root element, err error) {
	decoder := xml.NewDecoder(transform.NewReader(bytes.NewReader(text), unicode.BOMOverride(transform.Nop)))
	decoder.CharsetReader = func(name string, rest io.Reader) (io.Reader, error) {
		set, err := charset.Lookup(name)
		if strings.HasPrefix(set.String(), "UTF-") {
			return rest, err // The byte order mark has seen to it, or the declaration could not have been read.
		}
		return set.NewReader(rest), err
	}
	err = decoder.Decode(&root)
	if errors.Is(err, io.EOF) {
		err = errors.New("it holds no XML")
	}
	// The library would quote what follows the &, which may be part of a secret.
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok && strings.Contains(syntax.Msg, "&") {
		syntax.Msg = "an & must be written as &amp;"
	}
	return root, err
}

// apply takes the properties of an element of the file at path, in their order.
func (r *siteReader) apply(e element, path string) {
	switch e.XMLName.Local {
	case "property":
		name, value := strings.TrimSpace(cmp.Or(e.Name, e.NameAttr)), strings.TrimSpace(cmp.Or(e.Value, e.ValueAttr))
		if value != "" && !r.final[name] {
			r.values[name] = value
		}
		if strings.TrimSpace(cmp.Or(e.Final, e.FinalAttr)) == "true" {
			r.final[name] = true
		}
	case "include":
		r.include(e, path)
	default:
		for _, child := range e.Children {
			r.apply(child, path)
		}
	}
}

func (r *siteReader) include(e element, from string) {
	path, err := r.locate(e.Href, from)
	if err == nil {
		err = r.readFile(path)
	}
	fallback := slices.IndexFunc(e.Children, func(child element) bool { return child.XMLName.Local == "fallback" })
	switch {
	case errors.Is(err, fs.ErrNotExist) && fallback >= 0:
		r.apply(e.Children[fallback], from)
	case err != nil:
		r.skipped = append(r.skipped, fmt.Errorf("%s includes a file that cannot be read: %w", from, err))
	}
}

// locate looks where Hadoop does: on the classpath, which is the folder, and then beside the file that has the href.
func (r *siteReader) locate(href, from string) (string, error) {
	if u, err := url.Parse(href); err == nil && u.Scheme == "file" {
		href = cmp.Or(u.Path, u.Opaque)
	} else if err == nil && u.Scheme != "" {
		return "", fmt.Errorf("%s is not a local file", u.Redacted())
	}
	if filepath.IsAbs(href) {
		return filepath.Clean(href), nil
	}
	// Join would resolve .. by the name, but the folder is often a link, as /etc/hadoop/conf is.
	onClasspath, beside := r.dir+"/"+href, from[:strings.LastIndexByte(from, '/')+1]+href
	if path, err := filepath.EvalSymlinks(onClasspath); err == nil {
		return path, nil
	}
	return filepath.EvalSymlinks(beside)
}
