package object

import (
	"maps"
	"slices"
)

// KindCount says how many objects are of one kind.
type KindCount struct {
	// Kind is written as Kind.group.
	Kind    string `json:"kind"`
	Objects int    `json:"objects"`
}

// CountKinds counts objects by kind, in the order of the kinds' names.
func CountKinds(ids []ID) []KindCount {
	byKind := map[string]int{}
	for _, id := range ids {
		byKind[id.GroupKind().String()]++
	}
	var counts []KindCount
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		counts = append(counts, KindCount{Kind: kind, Objects: byKind[kind]})
	}
	return counts
}
