package reference

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"flume-agent/internal/format/spelling"
)

// List writes a line for each type.
func (r Reference) List(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, k := range r {
		fmt.Fprintf(table, "%ss:\n", k.name)
		for _, e := range k.types {
			fmt.Fprintf(table, "  %s\t%s\n", e.Name, e.summary())
		}
	}
	return table.Flush()
}

// Show writes the keys of every type of that name, such as both avro's source and its sink.
func (r Reference) Show(w io.Writer, name string) error {
	var pages, names []string
	for _, k := range r {
		for _, e := range k.types {
			names = append(names, e.Name)
			if e.Is(name) {
				pages = append(pages, e.text(k))
			}
		}
	}
	if pages == nil {
		return fmt.Errorf("there is no type %q%s", name, spelling.DidYouMean(name, names))
	}
	_, err := io.WriteString(w, strings.Join(pages, "\n"))
	return err
}

func (e entry) text(k kind) string {
	var page strings.Builder
	commas := func(words []string) string { return strings.Join(words, ", ") }
	fmt.Fprintf(&page, "%s %s\n%s\n", e.Name, k.name, e.Help)
	if len(e.Aliases) > 0 {
		fmt.Fprintf(&page, "Also named %s.\n", commas(e.Aliases))
	}
	for _, o := range e.options {
		setting := o.Key
		if o.Required {
			setting += " (required)"
		} else if o.Default != "" {
			setting += " = " + o.Default
		}
		fmt.Fprintf(&page, "\n  %s  [%s]\n      %s", setting, shape(o), meaning(o, o.Help, commas))
	}
	return page.String() + "\n"
}
