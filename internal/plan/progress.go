package plan

import (
	"cmp"

	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// stepProgress is where one step stands in one pass.
type stepProgress struct {
	// step has no State once the step is done.
	step status.Step
	// applied says that the present content is in the cluster.
	applied bool
	// proven says that the object has been healthy with its present content.
	proven bool
	// awaitsHealth marks a step that lacks nothing but its object's health.
	awaitsHealth bool
	// missing marks an object that existed and has to be created again.
	missing bool
	// final marks a failure that quick retries have not cured.
	final bool
	// temporary marks a wait for something that cannot be seen yet.
	temporary bool
	// unmetNeed is the first thing that the step needs and lacks, directly or through other steps.
	unmetNeed *obstacle

	// form is the form that the object should have.
	form form.Form
	// unreadInput is what keeps a workload from knowing whether that form is still the right one.
	unreadInput *obstacle
	// inSync says that the object needs no write.
	inSync bool
	// leftAlone says that the object never gets a write.
	leftAlone bool
	// disrupts says that the object's group must allow its next write.
	disrupts bool
	// coveredByGroup marks a step that is left out of the status while its group reports steps.
	coveredByGroup bool
	// restoresLastGood marks a StatefulSet that is about to get its last good template.
	restoresLastGood bool
	// awaitsJoin marks a workload whose first voter must join.
	awaitsJoin bool
	// remounts names the pods that must restart for their volumes to grow.
	remounts []string
	// isFreeToGo marks a prune that waits only for its release's delete hooks.
	isFreeToGo bool
	// moves marks a departed object that another sync takes over.
	moves bool
	// needsBridge marks a Service that has to be written before its workloads are.
	needsBridge bool
}

func (p *stepProgress) isDone() bool { return p.step.State == "" }

func (p *stepProgress) isStuck() bool {
	return p.step.State == status.Failed || p.step.State == status.Held || p.step.State == status.Blocked
}

// obstacle is something that a step waits for.
type obstacle struct {
	waitsFor, lastSeen string
	// step is set if the obstacle is another step, or a group.
	step status.StepID
	// stuck marks an obstacle that will not clear by itself.
	stuck bool
	// temporary marks an obstacle that says only that something cannot be seen yet.
	temporary bool
	// namesWave says that waitsFor has the wave that is held up.
	namesWave bool
}

// asObstacle describes this step, which is n's, for another step that waits until n reaches a milestone.
func (p *stepProgress) asObstacle(n *node, until milestone) *obstacle {
	lastSeen := p.step.Reason
	switch {
	case p.step.State == status.Failed:
		lastSeen = "it failed"
	case p.step.State == status.Held:
		lastSeen = "it is held"
	case p.step.Approvable:
		lastSeen = "it waits for " + p.step.WaitsFor
	case p.step.LastSeen != "":
		lastSeen = p.step.LastSeen
	}
	step := cmp.Or(p.step.ID, n.step)
	if n.group != nil || (n.memberOf != nil && p.coveredByGroup) {
		step = status.GroupStep.ID(n.healthSource().group.Name)
	}
	return &obstacle{waitsFor: n.name() + " to be " + until.String(), lastSeen: lastSeen, step: step, stuck: p.isStuck()}
}

// worse returns the first obstacle that is stuck, or else the first that is not nil.
func worse(first, second *obstacle) *obstacle {
	if first == nil {
		return second
	}
	if second != nil && second.stuck && !first.stuck {
		return second
	}
	return first
}

func (p *stepProgress) wait(waitsFor, lastSeen string) {
	p.step = status.Wait(status.StepID{}, waitsFor, lastSeen)
}

// waitToBe makes the step wait for its own object.
func (p *stepProgress) waitToBe(n *node, until milestone, lastSeen string) {
	p.wait(n.id.String()+" to be "+until.String(), lastSeen)
	p.step.Reason = "waits to be " + until.String() + ": " + lastSeen
}

// waitFor makes the step wait for an obstacle, such as another step. Approval can skip the wait.
func (p *stepProgress) waitFor(o *obstacle) {
	p.wait(o.waitsFor, o.lastSeen)
	p.step.BlockedBy = o.step
	p.step.Approvable = true
	p.temporary = o.temporary && !o.stuck
	if o.stuck {
		p.step.State = status.Blocked
	}
}

func (p *stepProgress) waitForTurn() {
	p.wait("its turn in its group", "the change takes pods down")
	p.coveredByGroup = true
}

func (p *stepProgress) fail(reason string, final bool) {
	p.step = status.Step{State: status.Failed, Reason: reason}
	p.final = final
}

func (p *stepProgress) hold(why string) {
	p.wait("approval", why)
	p.step.State = status.Held
	p.step.Approvable = true
}
