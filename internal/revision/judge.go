package revision

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/repeats"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/policy"
)

// History describes the history that precedes a revision. The zero value is for a command that knows of no sync.
type History struct {
	// Past decides which of a chart's hooks run, and which random values are kept. If it is nil, the hooks of every
	// event that a sync acts on are judged, under their own names.
	Past *release.Past
	// Input builds the policy input from the objects, and adds what rules may know of earlier revisions. It may be nil.
	Input func(objects []object.Object) policydata.Input
	// UsedFiles are the patches, values files and the like that the last revision used.
	UsedFiles []string
	// Now decides which rules have ended. It is zero for a revision of the past, for which none has.
	Now time.Time
	// SyncNamespace is where the sync has its record, or "".
	SyncNamespace string
	// Cache may be nil.
	Cache *JudgeCache
}

// JudgeCache lets policy skip the objects that it would judge the same as last time. The zero value is ready to use.
type JudgeCache struct {
	results, deleteHooks policy.ResultCache
	copies               copyFinder
	isOff                bool
}

// Judgement is the result of evaluating policy on a revision.
type Judgement struct {
	// Adapted holds the objects as a sync will apply them, with a chart's hooks turned into runs.
	release.Adapted
	// Input is what the policy was asked, and Result what it decided.
	Input  policydata.Input
	Result policydata.Result
	// Warnings and Denied hold no secret value.
	Warnings []string
	Denied   Denied
}

// Judge evaluates policy on a render. Every command gets its decisions this way. An error means that the policy could
// not be evaluated.
func Judge(ctx context.Context, resolved Resolved, history History) (Judgement, error) {
	var j Judgement
	if history.Past == nil {
		j.Adapted = release.AdaptToEveryEvent(resolved.Objects, resolved.Output)
	} else {
		j.Adapted = release.Adapt(resolved.Objects, resolved.Output, *history.Past)
	}

	var repeated object.Problems
	j.Objects, repeated = repeats.Remove(j.Objects)

	j.Input = policydata.Input{Objects: j.Objects}
	if history.Input != nil {
		j.Input = history.Input(j.Objects)
	}
	j.Input.Now = history.Now
	cache := cmp.Or(history.Cache, &JudgeCache{isOff: true})
	result, err := cache.evaluate(ctx, &cache.results, resolved.Policy, j.Input)
	if err != nil {
		return Judgement{}, err
	}

	refusedHooks, err := j.judgeDeleteHooks(ctx, resolved, cache)
	if err != nil {
		return Judgement{}, err
	}
	result.Warnings = slices.Concat(resolved.Warnings, repeated, result.Warnings, refusedHooks)
	j.Amend(&result)
	j.applyHandling(&result, resolved)
	result.Violations = slices.Concat(result.Violations, denyEmptied(resolved.Emptied(history.UsedFiles)))
	result.Settings.NeverPrune, result.Settings.NeedsApproval = resolved.NeverPrune, resolved.NeedsApproval
	result.Settings.Endings = result.Settings.Endings.Matching(result.Decisions)
	result.Decisions = cache.copies.withCopies(result.Decisions)
	j.Result = result
	j.Warnings, j.Denied = splitViolations(result, object.NewRedactor(resolved.Secrets...), cache.copies.redactor)
	j.Warnings = append(j.Warnings, result.Settings.Endings.Warnings(history.Now)...)
	j.Warnings = append(j.Warnings, resolved.warnOfDefaultNamespace(history.SyncNamespace)...)
	return j, nil
}

// JudgeOffline is Judge for a command that has neither a cluster nor a sync.
func JudgeOffline(ctx context.Context, rendered Rendered, now time.Time) (Judgement, error) {
	resolved, err := rendered.ResolveNamespaces(nil)
	if err != nil {
		return Judgement{}, err
	}
	return Judge(ctx, resolved, History{Now: now})
}

// CheckOrder reports the cycles in the order that the decisions ask for.
func (j Judgement) CheckOrder() error {
	_, err := plan.Build(plan.Record{}.Accept(plan.Accepted{}, j.Result, nil))
	return err
}

func (c *JudgeCache) evaluate(
	ctx context.Context, results *policy.ResultCache, loaded Policy, input policydata.Input,
) (policydata.Result, error) {
	if c.isOff {
		return loaded.Evaluate(ctx, input)
	}
	return results.Evaluate(loaded.Digest(), input, func(changed policydata.Input) (policydata.Result, error) {
		return loaded.Evaluate(ctx, changed)
	})
}

// denyEmptied returns a violation for each file that has lost its content. Each denies the whole revision, since there
// is no telling which objects the file affected.
func denyEmptied(files []object.EmptyFile) []policydata.Violation {
	var violations []policydata.Violation
	for _, file := range files {
		position := object.Position{File: file.Path}
		violations = append(violations, policydata.Violation{
			Denied:   true,
			OfFile:   true,
			Position: position,
			Rule:     policydata.Rule{Layer: policydata.BuiltIn, Name: "emptied-file", Position: position},
			Message: file.String() + ", and had content before, so all that it set would be undone; " +
				"restore it or, if that is meant, approve this or leave a comment in the file",
		})
	}
	return violations
}

// splitViolations separates the warnings from the denials, and redacts the messages of violations.
func splitViolations(result policydata.Result, variables, copies object.Redactor) (warnings []string, denied Denied) {
	for _, warning := range result.Warnings {
		warnings = append(warnings, warning.String())
	}
	for _, violation := range result.Violations {
		violation.Message = copies.Redact(variables.Redact(violation.Message))
		if violation.Denied {
			denied = append(denied, violation)
		} else {
			warnings = append(warnings, violation.String())
		}
	}
	return warnings, denied
}

// Denied is the error of a revision that policy refuses.
type Denied []policydata.Violation

func (d Denied) Error() string {
	lines := make([]string, len(d))
	for i, violation := range d {
		lines[i] = violation.String()
	}
	return strings.Join(lines, "\n")
}
