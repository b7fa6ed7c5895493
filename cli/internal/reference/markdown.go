package reference

import (
	"fmt"
	"strings"
)

// Pages returns the manual's reference pages, by file name.
func (r Reference) Pages() map[string]string {
	const notice = "<!-- Generated from the option structs by `make docs`. Do not edit. -->\n"
	pages := map[string]string{}
	var index strings.Builder
	index.WriteString(notice + "# Component reference\n\n`flume-agent components TYPE` prints the same keys. " +
		"Those that every source or sink has are in [configuration](../configuration.md#topology).\n\n| Kind | Types |\n|---|---|\n")
	for _, k := range r {
		file, title := strings.ReplaceAll(k.name, " ", "-")+"s.md", strings.ToUpper(k.name[:1])+k.name[1:]+"s"
		var page strings.Builder
		fmt.Fprintf(&page, "%s# %s\n\nKeys go below a prefix such as `%s`\n", notice, title, k.prefix)
		var links []string
		for _, e := range k.types {
			links = append(links, fmt.Sprintf("[%s](%s#%s)", e.Name, file, strings.ToLower(e.Name)))
			page.WriteString(e.markdown())
		}
		pages[file] = page.String()
		fmt.Fprintf(&index, "| %s | %s |\n", title, strings.Join(links, ", "))
	}
	pages["README.md"] = index.String()
	return pages
}

var prose = strings.NewReplacer("|", `\|`, "<", "&lt;", "*", `\*`)

func code(words []string) string {
	return "`" + strings.ReplaceAll(strings.Join(words, "`, `"), "|", `\|`) + "`"
}

func (e entry) markdown() string {
	var page strings.Builder
	fmt.Fprintf(&page, "\n## %s\n\n%s\n", e.Name, prose.Replace(e.Help))
	if len(e.Aliases) > 0 {
		fmt.Fprintf(&page, "\nAlso named %s.\n", code(e.Aliases))
	}
	if len(e.options) > 0 {
		page.WriteString("\n| Key | Default | Value | Meaning |\n|---|---|---|---|\n")
	}
	for _, o := range e.options {
		fallback := ""
		if o.Required {
			fallback = "**required**"
		} else if o.Default != "" {
			fallback = code([]string{o.Default})
		}
		fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n", o.Key, fallback, shape(o), meaning(o, prose.Replace(o.Help), code))
	}
	return page.String()
}
