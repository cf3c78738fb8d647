package inputs

import (
	"context"
	"errors"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

// Replacement is an earlier render of a HelmRelease. It is used for as long as git has the one that failed.
type Replacement struct {
	FailedDigest string
	// Err is why there is no earlier render.
	Err     error
	output  renderdata.Output
	secrets []object.Object
}

// ReadReplacement renders one HelmRelease from the files of an earlier revision.
func (g Gathered) ReadReplacement(
	ctx context.Context, read revision.Reader, request revision.Request, wrapper object.ID,
) (found Replacement) {
	g.env.Cluster = g.env.Cluster.ForRollback()
	g.env.SkipsRelease = func(other object.ID) bool { return other != wrapper }
	g.env.onRelease = func(output renderdata.Output) {
		if output.Releases[0].Wrapper == wrapper {
			found.output = output
		}
	}
	rendered, _, err := g.Read(ctx, read, request)
	found.secrets = rendered.Secrets
	if len(found.output.Releases) > 0 {
		return found
	}
	for _, wait := range rendered.Waits {
		if wait.Wrapper == wrapper {
			err = errors.New(wait.String())
		}
	}
	found.Err = errors.Join(errors.New("its last healthy revision does not render it"), err)
	return found
}

// WithReplacements returns inputs whose renders take failed HelmReleases back.
func (g Gathered) WithReplacements(replacements map[object.ID]Replacement) Gathered {
	g.env.replacements = replacements
	return g
}

// replaceIfFailed returns the objects that a release is to have.
func (e *expansion) replaceIfFailed(wrapper object.Object, output renderdata.Output) renderdata.Output {
	replacement, hasFailed := e.env.replacements[wrapper.ID()]
	if !hasFailed || output.Releases[0].SpecDigest != replacement.FailedDigest {
		return output
	}
	err := replacement.Err
	if err == nil && replacement.output.Releases[0].SpecDigest == replacement.FailedDigest {
		err = errors.New("its last healthy revision now gives the same chart and values")
	}
	if err != nil {
		e.use = Floating
		e.warn(object.Problem{Position: wrapper.Position, Message: wrapper.ID().String() + " cannot go back: " + err.Error()})
		return output
	}
	e.replacedSecrets = append(e.replacedSecrets, replacement.secrets...)
	earlier := replacement.output
	earlier.Releases = []renderdata.Release{earlier.Releases[0]}
	earlier.Releases[0].IsRolledBack = true
	return earlier
}
