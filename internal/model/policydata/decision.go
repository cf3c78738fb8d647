// Package policydata holds the plain types that go into a policy and come out of it. It does no I/O.
package policydata

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/window"
)

// Input is what a policy judges.
type Input struct {
	// Objects are the rendered objects, with their namespaces filled in.
	Objects []object.Object
	// Previous holds each object as it was last applied, or the live object on adoption.
	Previous map[object.ID]object.Object
	// Absent marks the objects in Previous that are known to have been deleted since.
	Absent map[object.ID]bool
	// Departed are the objects that were applied and are no longer rendered.
	Departed []object.Object
	// Domains names the trust domains whose workloads are pinned already.
	Domains []string
	// Certificates describes the certificates in the accepted revision's Secrets,
	// because Previous lacks the values of Secrets.
	Certificates map[object.ID]Certificate
	// Bindings lists the members that git does not name and whose calls must be evaluated.
	Bindings []Binding
	// Now decides which rules have ended. At the zero time none has.
	Now time.Time
	// Context is nil unless Objects holds only some of the rendered objects.
	Context *Context
}

// Result is everything that a policy decided.
type Result struct {
	// Decisions has one entry for each input object, denied or not, in the input's order.
	Decisions  []Decision
	Violations []Violation
	// Prune holds whether the rules allow pruning each departed object.
	// It has no entry for an object that no rule covers.
	Prune map[object.ID]bool
	// StoresData holds, in the same way, whether the rules count each departed object as stored data.
	StoresData map[object.ID]bool
	// Protection holds what the platform's policy says about deleting each departed object.
	Protection map[object.ID]Protection
	Settings   Settings
	// Bound holds the calls for each of Input.Bindings, in order.
	Bound []Calls
	// Warnings are the warnings that belong to no object.
	Warnings object.Problems
	// WarnedOf are the groups and trust domains that those warnings are about.
	WarnedOf []Rule
	// Additions are the fields that rules gave to the objects.
	Additions []Addition
	// Recreated are the objects that `recreate` deletes, because an immutable field has changed.
	Recreated []object.ID
	// Dependencies has one entry for each decision. It, Relations and MissingContext are for policy.ResultCache.
	Dependencies   []Dependencies
	Relations      []Relation
	MissingContext MissingContext
}

// Effect is what one rule did to an object.
type Effect struct {
	Rule Rule   `json:"rule"`
	What string `json:"what"`
}

// Addition is a field that a rule gave to an object.
type Addition struct {
	Object object.ID
	// At leads to the field, by map keys and by list indexes in decimal.
	At   []string
	Rule Rule
}

// Settings are the decisions that belong to no single object.
type Settings struct {
	// HaltOnError stops every step not yet started once one has failed.
	HaltOnError bool `json:"haltOnError,omitempty"`
	// PlatformHalts is set if the platform's policy asks for HaltOnError.
	PlatformHalts bool `json:"platformHalts,omitempty"`
	// OutsideHealth judges the objects outside the sync that steps wait for. The first match wins.
	OutsideHealth []MatchedHealth `json:"outsideHealth,omitempty"`
	// HealthChecks are the objects outside the sync that its Sync waits for, and HealthExpressions judge them.
	HealthChecks      []Edge                       `json:"healthChecks,omitempty"`
	HealthExpressions []v1alpha1.HealthExpressions `json:"healthExpressions,omitempty"`
	// StoresData matches what the rules count as stored data, also among the objects that a deletion would reach.
	StoresData []object.Pattern `json:"storesData,omitempty"`
	// PlatformData are the patterns in StoresData that come from the platform's policy.
	PlatformData []object.Pattern `json:"platformData,omitempty"`
	// Windows say when changes may start.
	Windows []window.Window `json:"windows,omitempty"`
	// NeverPrune and NeedsApproval come from the Application that applies a root's own folder.
	NeverPrune    bool `json:"neverPrune,omitempty"`
	NeedsApproval bool `json:"needsApproval,omitempty"`
	// Endings are the rules with `until`.
	Endings Endings `json:"endings,omitempty"`
	// Groups are the groups that have a member in this sync.
	Groups []Group `json:"groups,omitempty"`
	// Trust holds the domains that have a user in this sync.
	Trust []Domain `json:"trust,omitempty"`
}

// Decision is an object after policy, and how to treat it.
type Decision struct {
	Object object.Object `json:"object"`
	After  []Edge        `json:"after,omitempty"`
	// NotAfter lists the objects to which no edge is inferred.
	NotAfter []object.ID   `json:"notAfter,omitempty"`
	Health   *Health       `json:"health,omitempty"`
	Ignore   []object.Path `json:"ignore,omitempty"`
	// Prune is nil when no rule says whether the object may be deleted.
	Prune *bool `json:"prune,omitempty"`
	// StoresData is nil when no rule says whether the object is stored data.
	StoresData *bool      `json:"storesData,omitempty"`
	Protection Protection `json:"protection,omitempty"`
	// MadeUp is set if the object holds a random value that its chart generated.
	// For a Secret, MadeUpKeys lists the keys with such values.
	MadeUp     bool     `json:"madeUp,omitempty"`
	MadeUpKeys []string `json:"madeUpKeys,omitempty"`
	// Unlocks lists the stored data for which the generated value may be the password.
	Unlocks []object.ID `json:"unlocks,omitempty"`
	// Member is nil for an object in no group.
	Member *Membership `json:"member,omitempty"`
	Trust  []Role      `json:"trust,omitempty"`
	// Certificate is set for a Secret whose tls.crt comes from git.
	Certificate *Certificate `json:"certificate,omitempty"`
	// RestartOn lists the objects whose content restarts a workload.
	RestartOn []Edge `json:"restartOn,omitempty"`
	// Retain lists the fields that get their last value back when the object is created again.
	Retain []object.Path `json:"retain,omitempty"`
	// Recreate allows deleting the object for a change that the server refuses as immutable.
	Recreate bool `json:"recreate,omitempty"`
	// Grows is set if a StatefulSet's claims must be expanded, because its claim templates have grown.
	Grows bool `json:"grows,omitempty"`
	// Anew marks a deleted object that must not be restored with its previous content, because the new content could
	// not be applied over that.
	Anew bool `json:"anew,omitempty"`
	// Lease is the Lease by which the workload's pods elect a leader, or zero.
	Lease    object.ID     `json:"lease,omitzero"`
	Replaces []Predecessor `json:"replaces,omitempty"`
	// Bridge is set if a Service must route to both old and new pods during a rollout.
	Bridge bool `json:"bridge,omitempty"`
	// Effects tell people what the rules did. Nothing is decided from them.
	Effects []Effect `json:"effects,omitempty"`
	// Copies are the fields that repeat a value of one of the revision's Secrets. They are not shown to people.
	Copies []object.Path `json:"copies,omitempty"`

	// The remaining fields do not come from policy, but from the Sync, or from the object's chart or wrapper.

	// Release is the namespace/name of the Helm release that the object belongs to.
	Release string `json:"release,omitempty"`
	// Wrapper is the HelmRelease, Kustomization or Application that was expanded into the object.
	Wrapper object.ID `json:"wrapper,omitzero"`
	// Wave is zero unless the object is ordered by Argo CD's waves and hooks.
	Wave Wave `json:"wave,omitzero"`
	// ServiceAccount writes and deletes the object. If it is zero, the sync itself does.
	ServiceAccount object.Owner `json:"serviceAccount,omitzero"`
	// IsChecked makes the sync wait for the object's health even if it waits for no other's.
	IsChecked bool `json:"isChecked,omitempty"`
	// KeepsDrift says that changed fields are not repaired.
	KeepsDrift bool `json:"keepsDrift,omitempty"`
	// DriftOnly lists the paths of Ignore that are still written when git changes them.
	DriftOnly []object.Path `json:"driftOnly,omitempty"`
	// IsShared says that the object only has to exist, so that any other sync may own it.
	IsShared bool `json:"isShared,omitempty"`
	// IsSuspended says that the object gets no write.
	IsSuspended bool `json:"isSuspended,omitempty"`
	// IsKept says that the decision is the last revision's, because the object's wrapper waits.
	IsKept bool `json:"-"`
}

// IgnoredOver returns the paths that are left to others when the object replaces an earlier manifest.
func (d Decision) IgnoredOver(previous map[string]any) []object.Path {
	if len(d.DriftOnly) == 0 {
		return d.Ignore
	}
	return slices.DeleteFunc(slices.Clone(d.Ignore), func(path object.Path) bool {
		isDriftOnly := slices.ContainsFunc(d.DriftOnly, func(other object.Path) bool { return slices.Equal(other, path) })
		return isDriftOnly && !reflect.DeepEqual(path.Values(previous), path.Values(d.Object.Content))
	})
}

// Predecessor is a departed object that another object replaces.
type Predecessor struct {
	Object object.ID `json:"object"`
	When   When      `json:"when"`
}

// When is how far an object's rollout must have come before its predecessor is deleted.
type When string

// The points at which a predecessor can be deleted.
const (
	WhenHealthy When = "healthy"
	WhenStarted When = "started"
	Before      When = "before"
)

// Rule says where a decision came from.
type Rule struct {
	Layer    Layer           `json:"layer"`
	Name     string          `json:"name"`
	Position object.Position `json:"position,omitzero"`
	// Of is "group" or "trust domain", and "" for a rule.
	Of string `json:"of,omitempty"`
}

func (r Rule) String() string {
	return fmt.Sprintf("%s %s %q (%s)", r.Layer, cmp.Or(r.Of, "rule"), r.Name, r.Position)
}

// Layer is one of the three policies, which are evaluated separately.
type Layer string

// The layers.
const (
	BuiltIn    Layer = "built-in"
	Platform   Layer = "platform"
	Repository Layer = "repository"
)

// Edge makes an object wait until another has been healthy.
type Edge struct {
	Target object.ID `json:"target"`
	// Outside marks a target that the sync does not render.
	// Unless the rule names a namespace, the target gets that of the waiting object.
	// The namespace is dropped later if the kind turns out to be cluster-scoped.
	Outside bool `json:"outside,omitempty"`
	// AnyGroup marks an outside target named without an apiVersion.
	AnyGroup bool `json:"anyGroup,omitempty"`
	// AppliedIsEnough says that the target need not have been healthy.
	AppliedIsEnough bool `json:"appliedIsEnough,omitempty"`
	Rule            Rule `json:"rule"`
}

// Health judges a live object. Failed is tried first.
// If Ready is nil, the kind's built-in health check decides the rest.
type Health struct {
	Ready  *object.Pattern `json:"ready,omitempty"`
	Failed *object.Pattern `json:"failed,omitempty"`
	// Expressions, if set, take the place of both patterns.
	Expressions *v1alpha1.HealthExpressions `json:"expressions,omitempty"`
	Rule        Rule                        `json:"rule"`
}

// MatchedHealth is a health rule that is not yet bound to an object.
type MatchedHealth struct {
	// Match is a pattern over the whole live object.
	Match  object.Pattern `json:"match"`
	Health Health         `json:"health"`
}

// Loosening is a way in which a rule allows more than it did.
type Loosening struct {
	Rule    Rule
	Message string
}

// At returns the rule with a more exact position, if that position is known.
func (r Rule) At(position object.Position) Rule {
	if position.File != "" {
		r.Position = position
	}
	return r
}
