package kerberos

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// profile is the contents of krb5.conf and of the files that it includes. The library's own
// reader follows no include, lets a section replace an earlier one, and refuses values that MIT writes.
type profile struct {
	relations []relation
	// skipped is what could not be included, and why. It is no error, since a login may not need it.
	skipped []error
	// reading is the files that are being read, each of which includes the next.
	reading []string
}

// relation is a line of the form name = value.
type relation struct {
	// section has the names of any braces around the line too, as in realms/EXAMPLE.COM.
	section     string
	name, value string
	// source is the file and line.
	source   string
	included bool
}

var (
	directive = regexp.MustCompile(`^(include|includedir)\s+([^=\s].*)$`)
	// includedName leaves out what editors and package managers leave behind, such as realm.conf.rpmnew.
	includedName = regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`)
)

func (p *profile) readFile(path string) error {
	if slices.Contains(p.reading, path) {
		return fmt.Errorf("%s includes itself", path)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	p.reading = append(p.reading, path)
	p.parse(string(text), path)
	p.reading = p.reading[:len(p.reading)-1]
	return nil
}

// parse passes over lines that it does not know, since other programs keep their settings in the file too.
func (p *profile) parse(text, path string) {
	var section []string
	lines := strings.Split(strings.TrimPrefix(text, "\uFEFF"), "\n")
	for i, line := range lines {
		line = strings.TrimSpace(line)
		if parts := directive.FindStringSubmatch(line); parts != nil {
			p.include(parts[1], parts[2])
			continue
		}
		if comment := strings.IndexAny(line, "#;"); comment >= 0 {
			line = line[:comment]
		}
		// A star marks something as final, which matters only to a later file that sets it again.
		name, value, assigns := strings.Cut(line, "=")
		name, value = strings.Trim(name, " \t*"), strings.Trim(value, " \t*")
		switch {
		case strings.HasPrefix(name, "["):
			heading, _, _ := strings.Cut(name[1:], "]")
			section = []string{heading}
		case strings.HasPrefix(name, "}") && len(section) > 1:
			section = section[:len(section)-1]
		case !assigns || section == nil:
		case strings.HasPrefix(value, "{") && !strings.HasSuffix(value, "}"),
			value == "" && i+1 < len(lines) && strings.TrimSpace(lines[i+1]) == "{":
			section = append(section, name)
		default:
			// A brace may close a realm at the end of its last line.
			value, closes := strings.CutSuffix(value, " }")
			p.relations = append(p.relations, relation{
				section: strings.Join(section, "/"), name: strings.ToLower(name), value: strings.Trim(value, `"`),
				source: fmt.Sprintf("%s:%d", path, i+1), included: len(p.reading) > 1,
			})
			if closes && len(section) > 1 && !strings.Contains(value, "{") {
				section = section[:len(section)-1]
			}
		}
	}
}

func (p *profile) include(directive, path string) {
	paths := []string{path}
	if directive == "includedir" {
		entries, err := os.ReadDir(path)
		if err != nil {
			p.skipped = append(p.skipped, err)
		}
		paths = nil
		for _, entry := range entries {
			if includedName.MatchString(entry.Name()) && !entry.IsDir() {
				paths = append(paths, filepath.Join(path, entry.Name()))
			}
		}
	}
	for _, path := range paths {
		if err := p.readFile(path); err != nil {
			p.skipped = append(p.skipped, err)
		}
	}
}

// libdefault returns the first relation in [libdefaults] that has the first of these names to be set.
func (p *profile) libdefault(names ...string) (relation, bool) {
	for _, name := range names {
		for _, r := range p.relations {
			if r.section == "libdefaults" && r.name == name && r.value != "" {
				return r, true
			}
		}
	}
	return relation{}, false
}
