package review

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/diff/simulate"
	"github.com/gitops-ops/gitops-ops/internal/model/delta"
	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// decisionIndex holds a revision's decisions by object, with notes on the fields that policy has added.
type decisionIndex struct {
	decisions map[object.ID]policydata.Decision
	marks     map[object.ID][]delta.Mark
}

func indexDecisions(result policydata.Result) decisionIndex {
	index := decisionIndex{map[object.ID]policydata.Decision{}, map[object.ID][]delta.Mark{}}
	for _, decision := range result.Decisions {
		index.decisions[decision.Object.ID()] = decision
	}
	for _, added := range result.Additions {
		mark := delta.Mark{At: added.At, Note: "added by " + added.Rule.String()}
		index.marks[added.Object] = append(index.marks[added.Object], mark)
	}
	return index
}

func (index decisionIndex) version(id object.ID) delta.Version {
	o := index.decisions[id].Object
	return delta.Version{Content: o.Content, Marks: index.marks[id], Secret: o.SecretFields}
}

func (index decisionIndex) has(id object.ID) bool { return index.decisions[id].Object.Content != nil }

// missingFrom returns the objects that the other index lacks, by their names without a generator's hash.
func (index decisionIndex) missingFrom(other decisionIndex) map[object.ID][]object.ID {
	byStem := map[object.ID][]object.ID{}
	for id := range index.decisions {
		if !other.has(id) {
			byStem[kinds.WithoutHashSuffix(id)] = append(byStem[kinds.WithoutHashSuffix(id)], id)
		}
	}
	return byStem
}

// listChanges returns what happens to each object that differs, in the order of the report.
func (c Comparison) listChanges() (changes []Change) {
	base, head := indexDecisions(c.Base), indexDecisions(c.Head)
	removed, added := base.missingFrom(head), head.missingFrom(base)
	for _, decision := range c.Head.Decisions {
		id := decision.Object.ID()
		change := Change{Action: Changed, Object: id, Position: decision.Object.Position}
		before, after := base.version(id), head.version(id)
		if !base.has(id) {
			stem := kinds.WithoutHashSuffix(id)
			switch {
			case c.Existing[id].Content != nil:
				change.Action = Adopted
				before = delta.Version{Content: c.Existing[id].Content}
			case len(removed[stem]) == 1 && len(added[stem]) == 1: // a generator has given the object a new hash
				change.Was = removed[stem][0]
				before = base.version(change.Was)
				before.Content, after.Content = withoutName(before.Content), withoutName(after.Content)
				delete(removed, stem)
			default:
				change.Action = Added
			}
		}
		if dryRun := c.DryRuns[id]; dryRun.Before != nil && dryRun.After != nil {
			before.Content, after.Content = dryRun.Before, dryRun.After
		}
		if slices.Contains(c.Head.Recreated, id) {
			change.Action = Recreated
		}
		if !reflect.DeepEqual(before.Content, after.Content) {
			old := base.decisions[cmp.Or(change.Was, id)].Object.WithSecretFields(c.Existing[id].SecretFields...)
			hideSecretFields(&before, &after, old, decision.Object)
			change.Edits = delta.Compare(before, after, c.Redactor)
		}
		if change.Action == Adopted && c.DryRuns[id].After == nil {
			// Only a dry run can tell that an adoption removes a field. Most that git does not name stay.
			change.Edits = slices.DeleteFunc(change.Edits, delta.Edit.OnlyRemoves)
		}
		isRenamed := change.Was != object.ID{}
		if len(change.Edits) > 0 || change.Action != Changed || isRenamed {
			change.Notes = c.changeNotes(change, decision, before.Content)
			changes = append(changes, change)
		}
	}
	for _, id := range slices.Concat(slices.Collect(maps.Values(removed))...) {
		changes = append(changes, c.removalOf(base, id))
	}
	c.noteReaders(changes)
	c.markLosses(changes, base, head)
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(slices.Index(Actions, a.Action)-slices.Index(Actions, b.Action), a.Object.Compare(b.Object))
	})
	return changes
}

func withoutName(content map[string]any) map[string]any {
	return object.Path{{Key: "metadata"}, {Key: "name"}}.Without(content)
}

// removalOf returns the change of an object that only the base has: it is deleted, or left in the cluster.
func (c Comparison) removalOf(base decisionIndex, id object.ID) Change {
	departed := base.decisions[id].Object
	change := Change{Action: Untracked, Object: id, Position: departed.Position}
	if newOwner, moves := c.MovedTo[id]; moves {
		change.Notes = []string{"it moves to the sync " + newOwner.String()}
		return change
	}
	untracksIt := func(step simulate.Step) bool { return step.Action == simulate.Untrack && step.Object == id }
	if i := slices.IndexFunc(c.Outcome.Steps, untracksIt); i >= 0 {
		change.Notes = []string{c.Outcome.Steps[i].Detail}
		return change
	}
	change.Action = Deleted
	change.Edits = delta.Compare(base.version(id), delta.Version{}, c.Redactor)
	return change
}

// replacementTimes describes when a replaced object is deleted.
var replacementTimes = map[policydata.When]string{
	policydata.WhenHealthy: "once it is healthy",
	policydata.WhenStarted: "once it has started",
	policydata.Before:      "first",
}

func (c Comparison) changeNotes(change Change, decision policydata.Decision, before map[string]any) (notes []string) {
	if caveat := c.DryRuns[change.Object].Caveat; caveat != "" {
		notes = append(notes, caveat)
	}
	for _, old := range decision.Replaces {
		notes = append(notes, "it replaces "+old.Object.String()+", which goes "+replacementTimes[old.When])
	}
	if decision.RunsOnFailure() {
		notes = append(notes, "it is a SyncFail hook, and is made only if the sync fails")
	}
	content := decision.Object.Content
	if change.Action == Added {
		return notes
	}
	if kinds.Marked(content, kinds.LeaveAlone) || kinds.Marked(content, kinds.CreateOnly) {
		notes = append(notes, "its annotation keeps this change from being written")
	}
	for _, path := range decision.IgnoredOver(before) {
		if !reflect.DeepEqual(path.Values(before), path.Values(content)) {
			notes = append(notes, path.String()+" is left to others, so the cluster keeps its own value, which is unknown")
		}
	}
	return notes
}

// noteReaders adds a note to each deleted object that workloads still use,
// and to each changed object that workloads read without being restarted.
func (c Comparison) noteReaders(changes []Change) {
	users, staleUsers := c.findUsers(changes)
	editsData := func(edit delta.Edit) bool { return !strings.HasPrefix(edit.Path, "metadata") }
	for i := range changes {
		change := &changes[i]
		inUseBy, staleIn := users[change.Object], staleUsers[change.Object]
		switch {
		case len(inUseBy) > 0 && change.Action == Deleted:
			change.Notes = append(change.Notes, "it is STILL IN USE by "+strings.Join(inUseBy, ", "))
		case len(staleIn) > 0 && change.Action != Added && slices.ContainsFunc(change.Edits, editsData):
			change.Notes = append(change.Notes, "read, with no restart, by "+strings.Join(staleIn, ", "))
		}
	}
}

// findUsers names the head's workloads that use each ConfigMap and Secret.
// staleUsers holds those of them whose pods keep running.
func (c Comparison) findUsers(changes []Change) (users, staleUsers map[object.ID][]string) {
	getsNewPods := map[object.ID]bool{}
	for _, restarted := range c.Outcome.Restarted {
		getsNewPods[restarted.Object] = true
	}
	for _, change := range changes {
		if change.Action == Added {
			getsNewPods[change.Object] = true
		}
	}
	users = map[object.ID][]string{}
	staleUsers = map[object.ID][]string{}
	for _, decision := range c.Head.Decisions {
		for _, use := range form.Uses(decision.Object) {
			id := decision.Object.ID()
			name := id.Kind + " " + id.Name
			users[use.Source] = append(users[use.Source], name)
			if kinds.Of(id).Rolls() && !getsNewPods[id] {
				staleUsers[use.Source] = append(staleUsers[use.Source], name)
			}
		}
	}
	return users, staleUsers
}
