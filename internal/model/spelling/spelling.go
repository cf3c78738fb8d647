// Package spelling finds the name that someone meant to write. It does no I/O.
package spelling

import "strings"

// Closest returns the known name that is nearest to a misspelt one, or "" if none is near. The first wins a tie.
func Closest(name string, known []string) string {
	closest := ""
	limit := min(2, len(name)/2)
	for _, candidate := range known {
		if abs(len(candidate)-len(name)) > limit {
			continue
		}
		if distance := Distance(name, candidate); distance <= limit {
			closest = candidate
			limit = distance - 1
		}
	}
	return closest
}

// Distance counts the letters that must be added, removed, replaced or swapped to turn a into b. It ignores case.
func Distance(a, b string) int {
	a, b = strings.ToLower(a), strings.ToLower(b)
	// edits[i][j] is the distance between the first i letters of a and the first j letters of b.
	edits := make([][]int, len(a)+1)
	for i := range edits {
		edits[i] = make([]int, len(b)+1)
		edits[i][0] = i
	}
	for j := range edits[0] {
		edits[0][j] = j
	}
	for i := 1; i <= len(a); i++ {
		for j := 1; j <= len(b); j++ {
			replaced := edits[i-1][j-1]
			if a[i-1] != b[j-1] {
				replaced++
			}
			edits[i][j] = min(replaced, edits[i-1][j]+1, edits[i][j-1]+1)
			isSwapped := i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]
			if isSwapped {
				edits[i][j] = min(edits[i][j], edits[i-2][j-2]+1)
			}
		}
	}
	return edits[len(a)][len(b)]
}

func abs(n int) int { return max(n, -n) }
