package chat

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/notice"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

const maxIncidents = 1024

// Incidents remembers which Syncs share a pager's incident. An incident is always filed under a Sync that has not
// recovered, its holder. So the holder's recovery resolves it even after a restart has emptied this memory.
// After a restart it does so even if the other Syncs of the group still fail. Without a restart, those others get a new
// incident, which pages again.
type Incidents struct {
	// open has the holder first in each group.
	open []Group
}

// IsEmpty reports whether no incident is known to be open.
func (in *Incidents) IsEmpty() bool { return len(in.open) == 0 }

// Update takes a group, and returns the groups to post for it, in order. Any recovered Sync may hold an incident from
// before a restart, so guesses resolves the keys that are not known to be open. PagerDuty ignores an unknown key.
func (in *Incidents) Update(group Group) (posts, guesses []Group) {
	if group[0].Event == v1alpha1.NotifyReady {
		return in.resolve(group)
	}
	return []Group{in.trigger(group)}, nil
}

func (in *Incidents) trigger(group Group) Group {
	held := in.holders()
	// A holder that fails again adds to its incident, and pages nobody. Otherwise the holder is the last Sync, which is
	// likely to be the last to recover.
	first := slices.IndexFunc(group, func(m notice.Message) bool { return held[m.Sync] })
	if first < 0 {
		first = len(group) - 1
	}
	group = slices.Concat(group[first:first+1], group[:first], group[first+1:])

	joining := syncsOf(group)
	members := slices.Clone(group)
	var others []Group
	for _, incident := range in.open {
		if incident[0].Sync == group[0].Sync {
			members = append(members, without(incident, joining)...)
		} else {
			others = append(others, slices.Concat(incident[:1], without(incident[1:], joining)))
		}
	}
	others = append(others, members)
	in.open = others[max(0, len(others)-maxIncidents):]
	return group
}

func (in *Incidents) resolve(group Group) (posts, guesses []Group) {
	recovered, held := syncsOf(group), in.holders()
	var open, orphaned []Group
	for _, incident := range in.open {
		rest := without(incident, recovered)
		if !recovered[incident[0].Sync] {
			open = append(open, rest)
		} else if len(rest) > 0 {
			orphaned = append(orphaned, rest)
		}
	}
	in.open = open
	// The Syncs that outlast their holder get an incident of their own, before the old one is resolved.
	for _, rest := range orphaned {
		posts = append(posts, in.trigger(rest))
	}
	for _, message := range slices.Backward(group) {
		if held[message.Sync] {
			posts = append(posts, Group{message})
		} else {
			guesses = append(guesses, Group{message})
		}
	}
	return posts, guesses
}

func (in *Incidents) holders() map[object.Owner]bool {
	holders := map[object.Owner]bool{}
	for _, incident := range in.open {
		holders[incident[0].Sync] = true
	}
	return holders
}

func syncsOf(group Group) map[object.Owner]bool {
	syncs := map[object.Owner]bool{}
	for _, message := range group {
		syncs[message.Sync] = true
	}
	return syncs
}

func without(group Group, syncs map[object.Owner]bool) Group {
	return slices.DeleteFunc(slices.Clone(group), func(m notice.Message) bool { return syncs[m.Sync] })
}
