package status

import (
	"slices"
	"strings"
)

// StepKind says what a step does, or waits for.
type StepKind string

// The steps between the source and an accepted revision.
const (
	SourceStep     StepKind = "source"    // the source gives no revision
	RenderStep     StepKind = "render"    // the revision does not render
	DenialStep     StepKind = "deny"      // policy denies the revision
	DependencyStep StepKind = "dependsOn" // the revision waits for another Sync's health
	ParentStep     StepKind = "parent"    // the revision waits for the parent to write this Sync's spec
	RevisionStep   StepKind = "revision"  // the revision waits for approval, or for a window
	AcceptStep     StepKind = "accept"    // the revision is being judged
)

// The steps of the sync itself.
const (
	StartStep  StepKind = "start"  // no controller has started the Sync
	SpecStep   StepKind = "spec"   // the Sync's spec cannot be used
	LeaseStep  StepKind = "lease"  // another process runs the sync
	RecordStep StepKind = "record" // the record cannot be read, written or trusted
)

// The steps of going back. Their subject is a HelmRelease, or nothing for the whole revision.
const (
	RollbackStep   StepKind = "rollback"   // going back past a migration needs approval
	RolledBackStep StepKind = "rolledBack" // what git asks for has failed, and has been taken back
)

// The steps of objects.
const (
	ApplyStep    StepKind = "apply"
	PruneStep    StepKind = "prune"
	RecreateStep StepKind = "recreate"
	RetainStep   StepKind = "retain"
	ScaleStep    StepKind = "scale"
	GrowStep     StepKind = "grow"
	BridgeStep   StepKind = "bridge"
	HandoverStep StepKind = "handover"
	PasswordStep StepKind = "password"
	UnpinStep    StepKind = "unpin"
	WindowStep   StepKind = "window" // a closed window holds the changes of some objects
	ExpandStep   StepKind = "expand" // a HelmRelease or Kustomization lacks something
	HealthStep   StepKind = "health" // an object in the Sync's healthChecks, outside the sync, is not healthy
)

// The steps of a group.
// An approval covers one kind of step, so that overriding a gate does not also override the quorum check.
const (
	GroupStep   StepKind = "group"  // the group's members cannot be seen
	MemberStep  StepKind = "member" // a member is not healthy
	CheckStep   StepKind = "check"  // a check passes on no member
	VotersStep  StepKind = "voters" // the system counts other voters than the group has
	QuorumStep  StepKind = "quorum" // the quorum is lost
	GateStep    StepKind = "gate"
	HookStep    StepKind = "hook"
	RestartStep StepKind = "restart"
	RepairStep  StepKind = "repair"
	JoinStep    StepKind = "join"
)

// The steps of a trust domain.
const (
	TrustStep  StepKind = "trust"
	RetireStep StepKind = "retire"
)

// IsOfGroup reports whether steps of this kind belong to a group.
func (k StepKind) IsOfGroup() bool {
	kinds := []StepKind{
		GroupStep, MemberStep, CheckStep, VotersStep, QuorumStep,
		GateStep, HookStep, RestartStep, RepairStep, JoinStep,
	}
	return slices.Contains(kinds, k)
}

// IsOfTrustDomain reports whether steps of this kind belong to a trust domain.
func (k StepKind) IsOfTrustDomain() bool { return k == TrustStep || k == RetireStep }

// AwaitsSync reports whether steps of this kind hold a whole revision back for another Sync.
func (k StepKind) AwaitsSync() bool { return k == DependencyStep || k == ParentStep }

// PrecedesAcceptance reports whether steps of this kind belong to the attempted revision, and not to the accepted one.
func (k StepKind) PrecedesAcceptance() bool {
	return k.AwaitsSync() || slices.Contains([]StepKind{SourceStep, RenderStep, DenialStep, RevisionStep, AcceptStep}, k)
}

// StepID names a step. People see it, and records store it, as "kind:subject".
type StepID struct {
	Kind StepKind
	// Subject distinguishes the steps of one kind. It is "" for a kind that has only one step.
	Subject string
}

// ID returns the id of a step of this kind. The subject is a path, such as a group and then its member.
func (k StepKind) ID(subject ...string) StepID {
	return StepID{Kind: k, Subject: strings.Join(subject, "/")}
}

// IsUnder reports whether the subject's path begins with a group's or a trust domain's name.
func (id StepID) IsUnder(name string) bool {
	return strings.HasPrefix(id.Subject+"/", name+"/")
}

// IsZero reports whether the id names no step.
func (id StepID) IsZero() bool { return id == StepID{} }

func (id StepID) String() string {
	if id.Subject == "" {
		return string(id.Kind)
	}
	return string(id.Kind) + ":" + id.Subject
}

// ParseStepID reads what String has written. It is for ids that were typed or stored.
func ParseStepID(text string) StepID {
	kind, subject, _ := strings.Cut(text, ":")
	return StepID{Kind: StepKind(kind), Subject: subject}
}

func (id StepID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

func (id *StepID) UnmarshalText(text []byte) error {
	*id = ParseStepID(string(text))
	return nil
}
