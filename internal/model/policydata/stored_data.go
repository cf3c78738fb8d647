package policydata

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Protection is what the platform's policy says about deleting an object. It is "" if that policy says nothing.
type Protection string

const (
	// Protected means that only a rule or an approval of the platform allows deleting the object's data.
	Protected Protection = "protected"
	// Unprotected means that a rule of the platform allows deleting the object's data.
	Unprotected Protection = "released"
)

// CountsAsData reports whether the decision's object is stored data. A rule overrides the built-in table.
// The table is matched against content, which should be the live object if that is known.
func (d Decision) CountsAsData(content map[string]any) bool {
	if d.StoresData != nil {
		return *d.StoresData
	}
	return kinds.StoresData(object.Object{Content: content})
}

// HoldsData reports whether the object is stored data, or is a Namespace or CRD, which may contain some.
func (d Decision) HoldsData() bool {
	return d.CountsAsData(d.Object.Content) || kinds.Of(d.Object.ID()).IsContainer()
}

// AllowsDataLoss reports whether a rule lets the object be deleted with no approval, whatever data goes with it.
func (d Decision) AllowsDataLoss() bool {
	allowsPrune := d.Prune != nil && *d.Prune
	declaredNotData := d.StoresData != nil && !*d.StoresData
	return allowsPrune || declaredNotData
}

// WithProtection returns the decision with the platform's protection applied.
// Protected clears the fields that allowed data loss.
func (d Decision) WithProtection(protection Protection) Decision {
	d.Protection = protection
	if protection != Protected {
		return d
	}
	if d.Prune != nil && *d.Prune {
		d.Prune = nil
	}
	if d.AllowsDataLoss() {
		d.StoresData = nil
	}
	return d
}

// LeavesDataToOthers reports whether a rule ignores a part of the object's content, which someone else then writes.
func (d Decision) LeavesDataToOthers() bool {
	return slices.ContainsFunc(d.Ignore, func(path object.Path) bool { return path[0].Key != "metadata" })
}
