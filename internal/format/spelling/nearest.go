// Package spelling finds the name that a misspelt one was meant to be.
package spelling

import "strings"

// Nearest returns the candidate that word is most likely a misspelling of.
func Nearest(word string, candidates []string) (string, bool) {
	best, bestDistance := "", min(len(word)/3, 3)+1
	for _, candidate := range candidates {
		if d := distance(strings.ToLower(word), strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	return best, best != ""
}

// distance counts the insertions, deletions, replacements and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, old, row = old, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			replace := old[j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			row[j] = min(replace, old[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}

// DidYouMean returns the end of a message that suggests the nearest candidate, or "" if none is near.
func DidYouMean(word string, candidates []string) string {
	if nearest, ok := Nearest(word, candidates); ok {
		return "; did you mean " + nearest + "?"
	}
	return ""
}
