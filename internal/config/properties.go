// Package config reads Flume's properties files, and decodes their keys into
// the option structs of components, naming every mistake on the way.
package config

import (
	"maps"
	"slices"
	"strings"

	"flume-agent/internal/observe/secret"
)

// Properties is the keys of one or more documents. Every value is trimmed and not empty.
type Properties struct {
	entries map[string]*entry
	sorted  []string
	file    string
	// blank holds the keys written with no value, which a reference may still name.
	blank   map[string]bool
	secrets secret.List
}

type entry struct {
	value  string
	origin Origin
	// droppedEscape is the first character that lost its backslash, in what may be a regex.
	droppedEscape string
}

// Document is the text of one properties file.
type Document struct {
	// Name is the file's path or address, for diagnostics.
	Name string
	Text []byte
}

// Parse reads documents, of which a later one overrides an earlier one.
// Duplicate keys and unreadable lines go to report.
func Parse(documents []Document, report *Report) *Properties {
	p := &Properties{entries: map[string]*entry{}, blank: map[string]bool{}}
	for _, document := range documents {
		maps.Copy(p.entries, parseDocument(document, report))
		p.file = document.Name
	}
	p.tidy()
	return p
}

// tidy trims values, and unsets the empty ones.
func (p *Properties) tidy() {
	maps.DeleteFunc(p.entries, func(key string, e *entry) bool {
		e.value = strings.TrimFunc(p.spelledOut(key, e.value), func(r rune) bool { return r <= ' ' })
		p.blank[key] = e.value == ""
		return p.blank[key]
	})
	p.sorted = slices.Sorted(maps.Keys(p.entries))
}

// spelledOut saves the parse interceptor's delimiter = \t from being trimmed away, which would silently make it a comma.
// Other keys are trimmed as in Flume.
func (p *Properties) spelledOut(key, value string) string {
	section, isDelimiter := strings.CutSuffix(key, ".delimiter")
	if kind := p.entries[section+".type"]; !isDelimiter || kind == nil || !strings.EqualFold(strings.TrimSpace(kind.value), "parse") {
		return value
	}
	switch {
	case strings.Trim(value, " ") == "\t":
		return "tab"
	case value != "" && strings.Trim(value, " ") == "":
		return "space"
	}
	return value
}

// keysFrom returns the keys that sort at or after prefix.
func (p *Properties) keysFrom(prefix string) []string {
	i, _ := slices.BinarySearch(p.sorted, prefix)
	return p.sorted[i:]
}

// locate returns where key is set. For one that is not, it is the first line of the nearest section that exists.
func (p *Properties) locate(key string) Origin {
	if e := p.entries[key]; e != nil {
		return e.origin
	}
	for prefix := key; ; {
		if e := p.entries[prefix+".type"]; e != nil {
			return e.origin
		}
		var first Origin
		for rest := range p.Section(prefix, nil).Keys() {
			if e := p.entries[prefix+"."+rest]; e != nil && (first.Line == 0 || e.origin.Line < first.Line) {
				first = e.origin
			}
		}
		dot := strings.LastIndexByte(prefix, '.')
		switch {
		case first.Line > 0:
			return first
		case dot < 0:
			return Origin{File: p.file}
		}
		prefix = prefix[:dot]
	}
}
