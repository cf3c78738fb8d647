package diff

import (
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/schema"
)

// renderedDefinitions holds the CRDs that the syncs of a report render in one revision.
type renderedDefinitions struct {
	pairs  []*syncPair
	sideOf func(*syncPair) *side
	bySync map[*syncPair]schema.Definitions
	// given are those of --schemas.
	given schema.Definitions
	// skipped lists each sync's HelmReleases whose charts have not been rendered, since they have not changed.
	skipped map[*syncPair][]object.ID
}

func newRenderedDefinitions(
	families [][]*syncPair, given schema.Definitions, sideOf func(*syncPair) *side,
) *renderedDefinitions {
	d := &renderedDefinitions{
		pairs:   slices.Concat(families...),
		sideOf:  sideOf,
		bySync:  map[*syncPair]schema.Definitions{},
		given:   given,
		skipped: map[*syncPair][]object.ID{},
	}
	for _, p := range d.pairs {
		s := sideOf(p)
		d.bySync[p] = schema.DefinitionsIn(s.resolved.Objects)
		for _, wait := range s.resolved.Waits {
			if wait.Cause == renderdata.NotAsked && s.readAgain != nil {
				d.skipped[p] = append(d.skipped[p], wait.Wrapper)
			}
		}
	}
	return d
}

// of returns the CRDs for a sync's objects. The nearest wins, since another folder may be for another cluster.
func (d *renderedDefinitions) of(p *syncPair) schema.Definitions {
	var others []schema.Definitions
	for _, relative := range p.family {
		others = append(others, d.bySync[relative])
	}
	others = append(others, d.given)
	for _, other := range d.pairs {
		others = append(others, d.bySync[other])
	}
	return d.bySync[p].Or(others...)
}

func (d *renderedDefinitions) hasSkippedCharts() bool {
	return slices.ContainsFunc(d.pairs, func(p *syncPair) bool { return len(d.skipped[p]) > 0 })
}

// findInSkippedCharts renders unchanged HelmReleases until each changed object of a sync has its CRD, or none is left.
func (d *renderedDefinitions) findInSkippedCharts(p *syncPair, changed map[object.ID]bool) {
	if len(changed) == 0 || !d.hasSkippedCharts() {
		return
	}
	lacking := d.groupsWithoutDefinition(p, changed)
	// An operator's release is mostly named after its API group, which spares rendering all the others.
	isLikely := func(release object.ID) bool {
		return slices.ContainsFunc(lacking, func(group string) bool { return isNamedAfter(release.Name, group) })
	}
	isAny := func(object.ID) bool { return true }
	for _, isWanted := range []func(object.ID) bool{isLikely, isAny} {
		for _, owner := range slices.Concat(p.family, d.pairs) {
			if len(lacking) > 0 && d.renderSkipped(owner, isWanted) {
				lacking = d.groupsWithoutDefinition(p, changed)
			}
		}
	}
}

func (d *renderedDefinitions) groupsWithoutDefinition(p *syncPair, objects map[object.ID]bool) (groups []string) {
	checker := schema.Checker{Definitions: d.of(p)}
	for id := range objects {
		if checker.NeedsDefinition(id) && !slices.Contains(groups, id.Group) {
			groups = append(groups, id.Group)
		}
	}
	return groups
}

// isNamedAfter reports whether a release's name has a part of an API group in it, as cert-manager and cert-manager.io.
func isNamedAfter(release, group string) bool {
	parts := strings.Split(group, ".")
	withoutDomain := parts[:len(parts)-1]
	return slices.ContainsFunc(withoutDomain, func(part string) bool { return strings.Contains(release, part) })
}

// renderSkipped adds the CRDs of some of a sync's skipped releases. It reports whether there were any such releases.
// Nothing else of the render is kept, so a chart that cannot be had only leaves its kinds without a schema.
func (d *renderedDefinitions) renderSkipped(p *syncPair, isWanted func(object.ID) bool) bool {
	var wanted, left []object.ID
	for _, release := range d.skipped[p] {
		if isWanted(release) {
			wanted = append(wanted, release)
		} else {
			left = append(left, release)
		}
	}
	if len(wanted) == 0 {
		return false
	}
	d.skipped[p] = left
	d.addDefinitionsOf(p, wanted)
	return true
}

func (d *renderedDefinitions) addDefinitionsOf(p *syncPair, releases []object.ID) {
	rendered := d.sideOf(p).readAgain(func(release object.ID) bool { return !slices.Contains(releases, release) })
	if rendered.err != nil && len(releases) > 1 { // one broken chart must not hide the others
		half := len(releases) / 2
		d.addDefinitionsOf(p, releases[:half])
		d.addDefinitionsOf(p, releases[half:])
		return
	}
	d.bySync[p] = d.bySync[p].Or(schema.DefinitionsIn(rendered.resolved.Objects))
}
