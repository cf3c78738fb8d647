package fields

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestOnlyTheFieldsInConflictAreBlamed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		var circles [][]Foreign
		var guilty []string
		for circle := range 1 + random.IntN(4) {
			circles = append(circles, nil)
			for i := range 1 + random.IntN(10) {
				name := strconv.Itoa(10*circle + i)
				circles[circle] = append(circles[circle], Foreign{steps: []string{name}})
				if random.IntN(8) == 0 || guilty == nil {
					guilty = append(guilty, name)
				}
			}
		}
		namesOf := func(fields []Foreign) (names []string) {
			for _, field := range fields {
				names = append(names, field.steps[0])
			}
			return names
		}
		found := FindConflicts(circles, func(without []Foreign) bool {
			return !slices.ContainsFunc(guilty, func(name string) bool { return !slices.Contains(namesOf(without), name) })
		})
		if !slices.Equal(namesOf(found), guilty) {
			t.Fatalf("blamed %v, want %v", namesOf(found), guilty)
		}
		if found := FindConflicts(circles, func([]Foreign) bool { return false }); found != nil {
			t.Fatalf("for a fault of git's own it blamed %v", namesOf(found))
		}
	}
}
