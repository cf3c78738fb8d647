package plan

import (
	"cmp"

	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// addDeparted adds the entries of the previous record that the new revision no longer renders.
func (r *Record) addDeparted(previous Record, result policydata.Result) {
	hold := ""
	switch {
	case len(result.Decisions)+len(r.Accepted.Waits) == 0:
		hold = "the source rendered no objects"
	case previous.Accepted.Origin != r.Accepted.Origin:
		hold = "the source changed from " + previous.Accepted.Origin.String()
	}
	for id, old := range previous.Entries {
		if r.Entries[id] != nil {
			continue
		}
		entry := *old
		if !entry.Departed {
			entry.Departed = true
			entry.Hold = hold
			entry.Decision.Unlocks = previous.Unlocks(id)
		}
		if prune, isSet := result.Prune[id]; isSet {
			entry.Decision.Prune = &prune
		}
		protection := cmp.Or(result.Protection[id], entry.Decision.Protection)
		if stores, isSet := result.StoresData[id]; isSet && (stores || protection != policydata.Protected) {
			entry.Decision.StoresData = &stores
		}
		entry.Decision = entry.Decision.WithProtection(protection)
		r.Entries[id] = &entry
	}
	r.spreadProtection()
}
