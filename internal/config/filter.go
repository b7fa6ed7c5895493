package config

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"flume-agent/internal/observe/secret"
)

// Filter supplies the secrets that a config refers to as ${name['key']}.
type Filter interface {
	// Lookup returns the value for key. An error must not hold that value.
	Lookup(ctx context.Context, key string) (string, error)
}

var filterReference = regexp.MustCompile(`\$\{([^\s\[\]{}]+)\[('[-\w]+'|"[-\w]+"|[-\w]+)\]\}`)

// ApplyFilter resolves the references to one filter in the keys below the prefix.
func (s Section) ApplyFilter(ctx context.Context, name string, filter Filter) {
	fetched := map[string]string{}
	s.replaceFilterReferences(func(key, filterName, secretKey string) (string, bool) {
		if filterName != name {
			return "", false
		}
		if secret, ok := fetched[secretKey]; ok {
			return secret, true
		}
		secret, err := filter.Lookup(ctx, secretKey)
		if err != nil {
			s.Errorf(key, "config filter %s has no value for %s: %v", name, secretKey, err)
		} else if strings.TrimSpace(secret) != "" {
			s.properties.secrets = append(s.properties.secrets, strings.TrimSpace(secret))
		}
		fetched[secretKey] = secret
		return secret, true
	})
}

// UsesFilter reports whether a key below the prefix refers to that filter.
func (s Section) UsesFilter(name string) (used bool) {
	s.replaceFilterReferences(func(_, filterName, _ string) (string, bool) {
		used = used || filterName == name
		return "", false
	})
	return used
}

// WarnUnfiltered warns of references to filters that are not among names.
func (s Section) WarnUnfiltered(names []string) {
	s.replaceFilterReferences(func(key, filterName, _ string) (string, bool) {
		if !slices.Contains(names, filterName) {
			s.Warnf(key, "there is no config filter %s in %s, so the reference is kept as written", filterName, s.FullKey("configfilters"))
		}
		return "", false
	})
}

func (s Section) replaceFilterReferences(replace func(key, filterName, secretKey string) (string, bool)) {
	for key := range s.Keys() {
		e := s.properties.entries[s.FullKey(key)]
		e.value = filterReference.ReplaceAllStringFunc(e.value, func(reference string) string {
			parts := filterReference.FindStringSubmatch(reference)
			if secret, ok := replace(key, parts[1], strings.Trim(parts[2], `'"`)); ok {
				return secret
			}
			return reference
		})
	}
	s.properties.tidy()
}

// Secrets returns the values that config filters supplied.
func (s Section) Secrets() secret.List { return s.properties.secrets }
