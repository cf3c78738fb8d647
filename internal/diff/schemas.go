package diff

import (
	"io/fs"
	"reflect"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/schema"
)

// schemaSide is the objects of one revision of a sync, and the schemas that apply to them in that revision.
type schemaSide struct {
	objects []object.Object
	checker schema.Checker
}

// checkSchemas adds to each sync's report the faults of its objects.
// Each revision is checked against its own CRDs. So a change that makes a CRD stricter is an error for each object that
// stops passing.
func (r *repository) checkSchemas(families [][]*syncPair, headFiles fs.FS) {
	inBase := newRenderedDefinitions(families, r.Schemas.Definitions, func(p *syncPair) *side { return p.base })
	inHead := newRenderedDefinitions(families, r.Schemas.Definitions, func(p *syncPair) *side { return p.head })
	for _, p := range slices.Concat(families...) {
		if p.head.policy == nil || p.NotCompared {
			continue
		}
		base := schemaSide{objects: p.base.objectsToCheck(), checker: r.Schemas}
		head := schemaSide{objects: p.head.objectsToCheck(), checker: r.Schemas}
		changed := changedObjects(base.objects, head.objects)
		inHead.findInSkippedCharts(p, changed)
		head.checker.Definitions = inHead.of(p)
		// A CRD that is new to the repository was most likely in the cluster already.
		base.checker.Definitions = inBase.of(p).Or(head.checker.Definitions)

		unchecked := p.addSchemaFaults(base, head, headFiles)
		if inHead.hasSkippedCharts() { // they may well have the CRDs of the unchanged objects
			unchecked = slices.DeleteFunc(unchecked, func(id object.ID) bool { return !changed[id] })
		}
		p.NoSchema = object.CountKinds(unchecked)
	}
}

func (s *side) objectsToCheck() []object.Object {
	if s.policy == nil {
		return nil
	}
	return schema.ObjectsToCheck(s.resolved.Objects, s.resolved.Releases)
}

// changedObjects marks the head's objects that are new, or differ from the base's, if only by a random value.
func changedObjects(base, head []object.Object) map[object.ID]bool {
	before := map[object.ID]map[string]any{}
	for _, o := range base {
		before[o.ID()] = o.Content
	}
	changed := map[object.ID]bool{}
	for _, o := range head {
		if !reflect.DeepEqual(before[o.ID()], o.Content) {
			changed[o.ID()] = true
		}
	}
	return changed
}

// addSchemaFaults reports the head's faults, and returns the objects that had no schema.
// A fault that the base has too is set aside, until it is known whether its object changes.
func (p *syncPair) addSchemaFaults(base, head schemaSide, files fs.FS) []object.ID {
	result := head.checker.Check(head.objects)
	old := base.countFaults(result.Faults)
	locator := schema.NewLocator(files, p.head.resolved.Used.Files)
	for _, fault := range result.Faults {
		id, key := fault.Object.ID(), fault.Key()
		isOld := old[key] > 0
		old[key]--
		finding := review.Finding{Object: id, Position: locator.Position(fault), Message: fault.Message()}
		switch {
		case isOld:
			finding.Message += " (the base has this fault too)"
			p.oldFaults = append(p.oldFaults, finding)
		case fault.IsWarning:
			p.Warnings = append(p.Warnings, finding)
		default:
			p.Errors = append(p.Errors, finding)
		}
	}
	return result.Unchecked
}

// countFaults counts the side's faults. It checks only the objects that the other side's faults are about.
func (s schemaSide) countFaults(others []schema.Fault) map[schema.Key]int {
	isFaulty := map[object.ID]bool{}
	for _, fault := range others {
		isFaulty[fault.Object.ID()] = true
	}
	objects := slices.DeleteFunc(slices.Clone(s.objects), func(o object.Object) bool { return !isFaulty[o.ID()] })
	counts := map[schema.Key]int{}
	for _, fault := range s.checker.Check(objects).Faults {
		counts[fault.Key()]++
	}
	return counts
}
