package kinds

import (
	"slices"
	"strings"
)

// IsAdoptedManager reports whether adoption takes over this field manager's fields.
func IsAdoptedManager(name string) bool {
	return slices.Contains(loadKindTable().AdoptedManagers, name)
}

// IsAdoptedWhenShared reports whether adoption takes over this field manager's fields
// even on an object that is marked Shared.
func IsAdoptedWhenShared(name string) bool {
	return slices.Contains(loadKindTable().AdoptedWhenShared, name)
}

// IsOneOffManager reports whether a field manager's plain writes are those of a command such as `kubectl create`.
func IsOneOffManager(name string) bool { return slices.Contains(loadKindTable().OneOffManagers, name) }

// IsHandManager reports whether a field manager is a tool with which people edit objects, such as "kubectl-edit".
func IsHandManager(name string) bool {
	return slices.ContainsFunc(loadKindTable().HandManagers, func(tool string) bool {
		return name == tool || strings.HasPrefix(name, tool+"-")
	})
}
