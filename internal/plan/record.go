package plan

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan/rollout"
	"github.com/gitops-ops/gitops-ops/internal/plan/trust"
)

// Record is what must outlive the process. Its JSON form is stored in the cluster.
type Record struct {
	Accepted Accepted `json:"accepted,omitzero"`
	// Outside holds, for each outside object that steps wait for, the version last seen healthy.
	Outside map[object.ID]string `json:"outside,omitempty"`
	// Groups holds what each group must remember, even a group that policy no longer has.
	// The map is never changed in place.
	Groups map[string]rollout.GroupRecord `json:"groups,omitempty"`
	// Trust holds what each trust domain must remember. The map is never changed in place.
	Trust map[string]trust.DomainRecord `json:"trust,omitempty"`
	// PinScopes are the places where there may be pinned copies.
	PinScopes []PinScope `json:"shelves,omitempty"`
	// Entries are never changed in place, so a changed entry is a new pointer.
	Entries map[object.ID]*Entry `json:"-"`
}

// Accepted is the newest revision that rendered and passed policy.
type Accepted struct {
	status.Revision
	Commit string `json:"commit,omitempty"`
	Origin Origin `json:"origin"`
	// Inputs digests the rendered objects and the policy.
	Inputs string `json:"inputs"`
	// RenderDigest is like Inputs, but stays the same when lines move. PolicyDigest is that of the policy alone.
	RenderDigest string              `json:"renderDigest,omitempty"`
	PolicyDigest string              `json:"policyDigest,omitempty"`
	Settings     policydata.Settings `json:"settings,omitzero"`
	Warnings     []string            `json:"warnings,omitempty"`
	// EmptyInputs describes the values files and the like that were empty,
	// so that the next revision can tell which files it has emptied.
	EmptyInputs []string `json:"emptyInputs,omitempty"`
	// Releases holds what is remembered of each chart's Helm release, and of the sync's own hooks.
	Releases map[string]release.HookRecord `json:"releases,omitempty"`
	// LeftReleases holds the releases that are no longer rendered, and whose objects had yet to leave the record.
	// A sync that takes one over goes on from there.
	LeftReleases map[string]release.HookRecord `json:"leftReleases,omitempty"`
	// Waits has an entry for each HelmRelease or Kustomization that could not be expanded.
	Waits []renderdata.Wait `json:"waits,omitempty"`
}

// Origin is where a sync reads from. A new tag or commit is no change of origin.
type Origin struct {
	URL    string `json:"url"`
	Branch string `json:"branch,omitempty"`
	Path   string `json:"path"`
}

func (o Origin) String() string {
	text := o.URL + " (path " + o.Path
	if o.Branch != "" {
		text += ", branch " + o.Branch
	}
	return text + ")"
}

// Entry is one object of the inventory. It is recorded before the object is first written.
type Entry struct {
	// Decision is policy's newest accepted decision, with a Secret's values sealed.
	Decision policydata.Decision `json:"decision"`
	Digest   string              `json:"digest"`
	// Departed marks an object that is no longer rendered.
	Departed bool `json:"departed,omitempty"`
	// Hold says why the object's prune, along with others, waits for approval of PruneAllStep.
	Hold string `json:"hold,omitempty"`
	// Accident is set if the prune is held as a likely accident.
	Accident Accident `json:"accident,omitzero"`
	// Skipped marks a departed object that git still has, as one that is not to be applied.
	Skipped bool     `json:"skipped,omitempty"`
	Applied *Applied `json:"applied,omitempty"`
	// Previous is the content last applied, while that differs from the Decision's content.
	Previous *object.Object `json:"previous,omitempty"`
	// Retained is the part of the live object that creating it again would need.
	Retained map[string]any `json:"retained,omitempty"`
	// Restored marks a departed object that came back, since what replaced it failed.
	Restored Restoration `json:"restored,omitzero"`
	// Fallback marks an object that could not be created again with the Decision's content.
	Fallback Fallback `json:"fallback,omitzero"`
	// Growing marks a StatefulSet whose claims have yet to reach the size of its templates.
	Growing bool `json:"growing,omitempty"`
	// DeleteHook marks a departed object that is first made, as a delete hook of its release.
	DeleteHook DeleteHook `json:"deleteHook,omitzero"`
}

// Fallback keeps `recreate` from deleting an object a second time for the same content.
type Fallback struct {
	Reason string `json:"reason"`
	// Retained says that a retained value may be to blame.
	Retained bool `json:"retained,omitempty"`
	// Approvals identifies the approvals that the failure has used up.
	Approvals string `json:"approvals,omitempty"`
}

// Restoration says why a replaced object was restored. It applies while the successors have the content that failed.
type Restoration struct {
	Content string `json:"content"`
	Reason  string `json:"reason"`
}

// Applied is the last write that succeeded.
type Applied struct {
	Digest string    `json:"digest"`
	UID    types.UID `json:"uid"`
	// Form is how the object was made to differ from its manifest.
	Form string `json:"form,omitempty"`
	// Fields is the fingerprint of the fields that we owned after the write.
	Fields string `json:"fields,omitempty"`
	// Sequence is the number of the revision under which this content was first written.
	Sequence int64 `json:"sequence,omitempty"`
	// Healthy says that the object has been healthy with this content, whatever it is now.
	Healthy bool `json:"healthy,omitempty"`
	// Assumed says that Healthy rests on no status that is about this content.
	Assumed bool `json:"assumed,omitempty"`
	// OldStatus is the fingerprint of a custom resource's status from before its spec last changed.
	OldStatus string `json:"oldStatus,omitempty"`
	// Failure is the result of an object that runs once and failed.
	Failure string `json:"failure,omitempty"`
	// Staged says that the content was written without a field that a later write adds.
	Staged bool `json:"staged,omitempty"`
}

// LastApplied returns the content that was last applied, if any was.
func (e *Entry) LastApplied() (object.Object, bool) {
	switch {
	case e == nil || e.Applied == nil:
		return object.Object{}, false
	case e.Previous != nil:
		return *e.Previous, true
	}
	return e.Decision.Object, true
}

// contentApplied reports whether the present content has been written.
func (e *Entry) contentApplied() bool { return e.Applied != nil && e.Applied.Digest == e.Digest }

func (e *Entry) withApplied(applied Applied) *Entry {
	changed := *e
	changed.Applied = &applied
	if changed.contentApplied() {
		changed.Previous, changed.Fallback = nil, Fallback{}
	}
	return &changed
}

// Digest identifies what a decision makes us write.
func Digest(key object.Key, decision policydata.Decision) string {
	if runsOnce(decision.Object) {
		decision.Ignore = nil // a change of policy alone must not run the task again
	}
	return key.Digest(decision.Object.Content, append([]object.Path{}, decision.Ignore...))
}

// Dismantle returns the record of a sync that is being deleted together with its objects.
func (r Record) Dismantle(revision status.Revision) Record {
	var hooks []release.DeleteHook
	hooks, r.Accepted.Releases = mergeDeleteHooks(r.Accepted.Releases)
	next := r.Accept(Accepted{Revision: revision, Origin: r.Accepted.Origin}, policydata.Result{}, nil)
	next.addDeleteHooks(hooks, nil)
	next.Accepted.Settings.StoresData = r.Accepted.Settings.StoresData
	for _, entry := range next.Entries {
		entry.Hold = ""
	}
	next.Groups = nil // no pod will be left to run a hook in
	return next
}

// Relocate returns the record as it stands toward another cluster, where nothing has been applied.
func (r Record) Relocate() Record {
	moved := Record{Accepted: r.Accepted, PinScopes: r.PinScopes, Entries: make(map[object.ID]*Entry, len(r.Entries))}
	for id, old := range r.Entries {
		entry := old.unapplied()
		entry.Retained = nil
		moved.Entries[id] = entry
	}
	return moved
}

// PinnedDomains names the trust domains whose workloads have all been given pinned copies, or do not exist yet.
func (r Record) PinnedDomains() (names []string) {
	for _, dom := range r.Accepted.Settings.Trust {
		names = append(names, dom.Name)
	}
	for id, entry := range r.Entries {
		if entry.Applied == nil || entry.Departed {
			continue
		}
		for _, role := range entry.Decision.Trust {
			if role.Inject || isFrozenOutsideGroup(id, entry) {
				continue
			}
			if _, pinned := form.Parse(entry.Applied.Form).Trust[role.Domain]; !pinned {
				names = slices.DeleteFunc(names, func(name string) bool { return name == role.Domain })
			}
		}
	}
	return names
}

func isFrozenOutsideGroup(id object.ID, entry *Entry) bool {
	n := node{manifestInfo: readManifest(id, entry)}
	return n.isFrozen() && entry.Decision.Member == nil
}

// IDs returns the ids of the entries, in order.
func (r Record) IDs() []object.ID { return slices.SortedFunc(maps.Keys(r.Entries), object.ID.Compare) }
