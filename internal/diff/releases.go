package diff

import (
	"cmp"
	"context"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/expand/flux"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
)

func skipAll(object.ID) bool { return true }

// sources returns the Flux sources that the syncs read so far declare.
func (t *syncTree) sources() (sources []object.Object) {
	for _, key := range t.order {
		sources = append(sources, cmp.Or(t.sides[key], &side{}).resolved.Sources...)
	}
	return sources
}

func (t *syncTree) listSources(context.Context, bool) ([]inputs.OtherSync, error) {
	return []inputs.OtherSync{{IsTrusted: true, Sources: slices.Concat(t.sources(), t.earlier.sources())}}, nil
}

// lacksChildren reports whether some Kustomization has not found its source.
func (t *syncTree) lacksChildren() bool {
	for _, s := range t.sides {
		for _, wait := range s.resolved.Waits {
			if wait.Cause == renderdata.LacksSource && wait.Wrapper.GroupKind() == flux.Kustomization {
				return true
			}
		}
	}
	return false
}

// expand renders the charts of the HelmReleases that skips does not name. With nil it renders all.
func (s *side) expand(skips func(object.ID) bool) {
	if s.readAgain == nil || len(s.resolved.Waits) == 0 {
		return
	}
	again := s.readAgain(skips)
	again.target, again.changedWrappers = s.target, s.changedWrappers
	again.sharePolicy(s)
	*s = *again
	s.judgeAsAdopted()
}

// expandReleases renders the charts that the change can reach, on both sides.
// It is called once both trees have been read, since a release's source and values may be in any folder.
func (r *repository) expandReleases(ctx context.Context, p *syncPair, baseCommit string) {
	if len(p.base.resolved.Waits)+len(p.head.resolved.Waits) == 0 {
		return
	}
	expandBoth := func(skips func(object.ID) bool) {
		p.head.expand(skips)
		p.base.expand(skips)
		if p.base.err != nil {
			var note string
			p.base, note = r.lastThatRenders(ctx, baseCommit, p.base)
			p.base.judgeAsAdopted()
			p.head.expand(nil)
			if note != "" {
				p.note(note)
			}
		}
	}
	expandBoth(skipAll)
	changed := changedWrappers(p.base.resolved.Waits, p.head.resolved.Waits)
	p.base.changedWrappers, p.head.changedWrappers = changed, changed
	if len(changed) > 0 {
		expandBoth(func(id object.ID) bool { return !changed[id] })
	}
	if p.mayReachEveryRelease(len(changed) > 0, r.Platform != nil) {
		expandBoth(nil)
	}
}

func changedWrappers(base, head []renderdata.Wait) map[object.ID]bool {
	before, after := map[object.ID]string{}, map[object.ID]string{}
	for _, wait := range base {
		before[wait.Wrapper] = wait.Digest
	}
	for _, wait := range head {
		after[wait.Wrapper] = wait.Digest
	}
	changed := map[object.ID]bool{}
	for _, id := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		if before[id] != after[id] {
			changed[id] = true
		}
	}
	return changed
}

// mayReachEveryRelease reports whether the report depends on the objects of the releases that have not changed.
// It does if the change may reach them through a policy, or through a Namespace or CRD that is removed.
// Otherwise only the charts whose HelmRelease, source or values have changed are rendered.
func (p *syncPair) mayReachEveryRelease(hasChangedRelease, hasPlatform bool) bool {
	base, head := p.base, p.head
	if base.policy == nil || head.policy == nil {
		return false // all the releases of the other side have changed
	}
	if base.policy.Digest() != head.policy.Digest() {
		return true
	}
	inHead := map[object.ID]map[string]any{}
	for _, o := range head.resolved.Objects {
		inHead[o.ID()] = o.Content
	}
	differs, departures := hasChangedRelease || len(inHead) != len(base.resolved.Objects), 0
	for _, o := range base.resolved.Objects {
		content, stays := inHead[o.ID()]
		if !stays && kinds.Of(o.ID()).IsContainer() && !kinds.Marked(o.Content, kinds.NeverPrune) {
			return true // another release may have objects in it
		}
		if !stays {
			departures++
		}
		differs = differs || !reflect.DeepEqual(content, o.Content)
	}
	// A rule can tie any object to any other.
	hasRules := hasPlatform || slices.ContainsFunc(slices.Collect(maps.Keys(head.filesRead)), func(name string) bool {
		return path.Ext(name) == ".cue"
	})
	return (differs && hasRules) || departures >= plan.MinMassDeparture
}

// reportWaits says which wrappers could not be compared.
func (p *syncPair) reportWaits() {
	for _, wait := range p.head.resolved.Waits {
		finding := review.Finding{Object: wait.Wrapper, Position: wait.Position}
		finding.Message = "it is not compared, since it waits for " + wait.WaitsFor + ": " + wait.LastSeen
		isChanged := p.head.changedWrappers[wait.Wrapper] || p.live != nil
		switch {
		case wait.Cause == renderdata.NotAsked || (!isChanged && wait.Cause != renderdata.LacksChart):
			continue
		case wait.Cause == renderdata.IsSuspended:
			p.note(wait.String())
		case wait.Cause == renderdata.LacksChart && isChanged:
			p.Errors = append(p.Errors, finding)
		default:
			p.Warnings = append(p.Warnings, finding)
			if isChanged {
				file := review.UnreadFile{File: wait.Position.File, State: review.FileChanged, Behind: []object.ID{wait.Wrapper}}
				p.Unread = append(p.Unread, file)
			}
		}
	}
	for _, wait := range p.base.resolved.Waits {
		isSameInHead := slices.ContainsFunc(p.head.resolved.Waits, func(other renderdata.Wait) bool { return other.Wrapper == wait.Wrapper })
		if wait.Cause != renderdata.NotAsked && !isSameInHead {
			message := "the objects that it has at the base are not known: " + wait.String()
			p.Warnings = append(p.Warnings, review.Finding{Object: wait.Wrapper, Position: wait.Position, Message: message})
		}
	}
}

// reportUnknownValues says what the head's charts were rendered without, where there is no cluster.
func (p *syncPair) reportUnknownValues() {
	if p.live != nil {
		return
	}
	for _, guessed := range p.head.resolved.Guessed {
		p.Unknown = append(p.Unknown, "the values in "+guessed)
	}
	if names := p.head.resolved.ReleasesThatLookUp(); len(names) > 0 {
		p.Unknown = append(p.Unknown, "what the charts of "+strings.Join(names, ", ")+" look up in the cluster")
	}
}

// warnOfOtherRootSource reports a new URL or ref in the source flux-system, which no render reads.
func (p *syncPair) warnOfOtherRootSource() {
	isRoots := func(source object.Object) bool {
		return flux.IsBootstrap(source.ID()) && source.ID().Kind != flux.ArtifactGenerator.Kind
	}
	before, after := slices.IndexFunc(p.base.resolved.Sources, isRoots), slices.IndexFunc(p.head.resolved.Sources, isRoots)
	if before < 0 || after < 0 {
		return
	}
	old, source := p.base.resolved.Sources[before], p.head.resolved.Sources[after]
	for _, field := range []string{"url", "ref"} {
		if !reflect.DeepEqual(object.Field(old.Content, "spec", field), object.Field(source.Content, "spec", field)) {
			message := "its " + field + " changes. Flux would then apply other files, which are not compared; " +
				"gitops-ops reads what the root Sync names instead"
			p.Warnings = append(p.Warnings, review.Finding{Object: source.ID(), Position: source.Position, Message: message})
		}
	}
}

// stillHas reports whether a side has the Kustomization or Application of a removed child, though not as a Sync.
func (s *side) stillHas(child *side) bool {
	var id object.ID
	if from := child.sync.Spec.ExpandedFrom; from != nil {
		id = object.ID{Group: flux.Kustomization.Group, Kind: flux.Kustomization.Kind, Namespace: from.Namespace, Name: from.Name}
	}
	if from := child.sync.Spec.Application; from != nil {
		id = object.ID{Group: kinds.Application.Group, Kind: kinds.Application.Kind, Namespace: from.Namespace, Name: from.Name}
	}
	isWaiting := slices.ContainsFunc(s.resolved.Waits, func(wait renderdata.Wait) bool { return wait.Wrapper == id })
	return isWaiting || slices.Contains(object.IDs(s.Objects), id)
}
