package agent

import "slices"

// named is a plan or a running unit.
type named interface{ name() string }

// find returns the item of that name, or nil.
func find[T named](items []T, name string) (found T) {
	for _, item := range items {
		if item.name() == name {
			return item
		}
	}
	return found
}

func findAll[T named](items []T, names []string) []T {
	found := make([]T, len(names))
	for i, name := range names {
		found[i] = find(items, name)
	}
	return found
}

func names[T named](items []T) []string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = item.name()
	}
	return all
}

// selectFrom returns the items that match.
func selectFrom[T any](items []T, match func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !match(item) })
}

// extract removes the items that match, and returns them.
func extract[T comparable](items *[]T, match func(T) bool) []T {
	taken := selectFrom(*items, match)
	*items = slices.DeleteFunc(*items, func(item T) bool { return slices.Contains(taken, item) })
	return taken
}
