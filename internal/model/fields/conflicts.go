package fields

import "slices"

// FindConflicts returns a smallest set of suspects without which the server accepts the object, or nil if it finds none.
// accepts is asked about sets of fields to leave out. It is known to refuse the empty set.
func FindConflicts(circles [][]Foreign, accepts func(without []Foreign) bool) []Foreign {
	var suspects []Foreign
	for _, circle := range circles {
		suspects = append(suspects, circle...)
		if accepts(suspects) {
			return narrowInside(narrow(nil, suspects, accepts), accepts)
		}
	}
	return nil
}

// narrow returns the suspects that must go besides those that are gone. With all gone, the object is accepted.
// It halves the suspects, and prefers to blame the earlier half.
func narrow(gone, suspects []Foreign, accepts func([]Foreign) bool) []Foreign {
	if len(suspects) == 1 {
		return suspects
	}
	earlier, later := suspects[:len(suspects)/2], suspects[len(suspects)/2:]
	if accepts(slices.Concat(gone, earlier)) {
		return narrow(gone, earlier, accepts)
	}
	needed := narrow(slices.Concat(gone, earlier), later, accepts)
	if accepts(slices.Concat(gone, needed)) {
		return needed
	}
	return slices.Concat(narrow(slices.Concat(gone, needed), earlier, accepts), needed)
}

// narrowInside replaces each conflict by as little of it as will do.
func narrowInside(conflicts []Foreign, accepts func([]Foreign) bool) []Foreign {
	for i := 0; i < len(conflicts); {
		others := slices.Concat(conflicts[:i], conflicts[i+1:])
		if parts := partsToBlame(conflicts[i].parts, others, accepts); parts != nil {
			conflicts = slices.Replace(conflicts, i, i+1, parts...)
		} else {
			i++
		}
	}
	return conflicts
}

// partsToBlame returns some parts of a conflict without which the object is accepted, or nil if the whole must go.
func partsToBlame(parts, gone []Foreign, accepts func([]Foreign) bool) []Foreign {
	for _, part := range parts {
		if accepts(append(slices.Clip(gone), part)) {
			return []Foreign{part}
		}
	}
	if len(parts) > 1 && accepts(slices.Concat(gone, parts)) {
		return narrow(gone, parts, accepts)
	}
	return nil
}
