// Package filesystem is the traversal connector for a folder tree.
//
// Its checkpoint has a mark for each file sent, so a scan finds what is new,
// changed or gone by comparison, and trusts no order among modification times.
package filesystem

import (
	"net/url"
	"path/filepath"
	"strings"

	"flume-agent/flume"
	"flume-agent/internal/traversal"
)

// Options is the connector's keys.
type Options struct {
	Root            string `key:"root" help:"filesystem: the folder to traverse. Required."`
	Include         Globs  `key:"include" help:"filesystem: globs of the files to send, apart by spaces or commas; all if unset. One without a slash matches a name at any depth."`
	Exclude         Globs  `key:"exclude" help:"filesystem: globs of the files and folders to leave out."`
	BaseURL         string `key:"baseUrl" help:"filesystem: the address of the root, for the url header; a file: URL if unset."`
	AllowMassDelete bool   `key:"allowMassDelete" default:"false" help:"filesystem: send deletions even when the root, or a mount below it, looks unmounted."`
}

// Repository is a folder tree.
type Repository struct {
	Options
	stateDir string
}

// New checks the options, and reports problems to keys. stateDir is left out should it lie in the tree.
func New(options Options, stateDir string, keys flume.Config) *Repository {
	root, err := filepath.Abs(options.Root)
	if options.Root == "" {
		keys.Errorf("root", "is required and not set")
	} else if err != nil {
		keys.Errorf("root", "%v", err)
	}
	options.Root = root
	if options.BaseURL == "" {
		options.BaseURL = "file://" + escapePath(root)
	} else if base, err := url.Parse(options.BaseURL); err != nil || !base.IsAbs() {
		keys.Errorf("baseUrl", "is not a URL such as https://files.example.com/share")
	}
	options.BaseURL = strings.TrimSuffix(options.BaseURL, "/") + "/"
	return &Repository{options, stateDir}
}

func (r *Repository) String() string { return "filesystem " + r.Root }

// Connector implements traversal.Repository.
func (r *Repository) Connector(limits traversal.Limits) traversal.Connector {
	return &connector{Repository: r, limits: limits}
}

func (r *Repository) wantsFile(path string) bool {
	return (len(r.Include) == 0 || r.Include.match(path)) && !r.Exclude.match(path)
}

func (r *Repository) url(path string) string { return r.BaseURL + escapePath(path) }

func escapePath(path string) string { return (&url.URL{Path: path}).EscapedPath() }
