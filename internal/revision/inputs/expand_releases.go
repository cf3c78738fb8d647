package inputs

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/expand/flux"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// renderedRelease is a HelmRelease with its objects.
type renderedRelease struct {
	wrapper object.Object
	output  renderdata.Output
}

func (r renderedRelease) release() renderdata.Release { return r.output.Releases[0] }

// expandReleases adds the objects of each HelmRelease that lacks nothing.
func (e *expansion) expandReleases() error {
	var releases []renderedRelease
	byName := map[string]object.Object{}
	for _, wrapper := range e.wrappers {
		if wrapper.ID().GroupKind() != flux.HelmRelease {
			continue
		}
		output, err := e.renderRelease(wrapper)
		if err := e.waitIfLacking(wrapper, err); err != nil {
			return err
		}
		if len(output.Releases) == 0 {
			continue
		}
		name := output.Releases[0].Name
		if first, isTaken := byName[name]; isTaken {
			message := fmt.Sprintf("the release %s is also that of %s, at %s", name, first.ID(), first.Position)
			e.problems = append(e.problems, object.Problem{Position: wrapper.Position, Message: message})
		}
		byName[name] = wrapper
		releases = append(releases, renderedRelease{wrapper, output})
	}

	e.findDependencyCycle()
	releases, err := e.holdForDependencies(releases)
	for _, each := range releases {
		e.added = append(e.added, each.output)
	}
	return err
}

// renderRelease returns no release if the HelmRelease has problems, or waits.
func (e *expansion) renderRelease(wrapper object.Object) (renderdata.Output, error) {
	if object.Field(wrapper.Content, "spec", "suspend") == true {
		return renderdata.Output{}, lacking{cause: renderdata.IsSuspended}
	}
	if err := e.findSources(wrapper); err != nil {
		return renderdata.Output{}, err
	}
	spec, ok := readWithLines(e, wrapper, func(input flux.Input, sources flux.Sources) (flux.Release, flux.Findings) {
		spec := e.parent.ReadRelease(input, sources)
		return spec, spec.Findings
	})
	if !ok {
		return renderdata.Output{}, nil
	}
	e.dependsOn[wrapper.ID()] = spec.Options.DependsOn
	if spec.IsSuspended {
		return renderdata.Output{}, lacking{cause: renderdata.IsSuspended}
	}
	guessed, err := e.readValues(&spec)
	if err != nil {
		return renderdata.Output{}, err
	}
	// Only a render tells which of the repository's files a chart in it reads.
	isInOwnFiles := spec.Request.Folder != "" && spec.Access.Git == nil
	if e.env.SkipsRelease != nil && !isInOwnFiles && e.env.SkipsRelease(wrapper.ID()) {
		spec.Request.Position = object.Position{}
		e.wait(wrapper, renderdata.NotAsked, "", "").Digest = object.Key{}.Digest(spec.Request, spec.Options, spec.Access)
		return renderdata.Output{}, nil
	}

	output, err := e.renderChart(spec)
	if problems, isBroken := errors.AsType[object.Problems](err); isBroken {
		e.use = Floating // the chart may need what the cluster has yet to get
		if e.env.Cluster != nil && !e.env.Cluster.hasWrapper(wrapper.ID()) {
			if err := e.checkDependencies(spec.Options.DependsOn, true); err != nil {
				return renderdata.Output{}, err
			}
		}
		e.failOrWait(wrapper, problems, len(guessed) > 0 || e.isIncomplete(wrapper))
		return renderdata.Output{}, nil
	}
	if err != nil {
		return renderdata.Output{}, err
	}
	e.result.Guessed = append(e.result.Guessed, guessed...)
	output.Releases = slices.Clone(output.Releases)
	release := &output.Releases[0]
	release.ReleaseOptions = spec.Options
	if e.env.Cluster != nil && release.RemediateAfter > 0 {
		release.SpecDigest = e.env.Cluster.key.Digest(release.Name, release.States[0].Input, spec.Request.Inline)
	}
	if e.env.onRelease != nil {
		e.env.onRelease(output)
	}
	return e.replaceIfFailed(wrapper, output), nil
}
