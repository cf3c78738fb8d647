package review

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/delta"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// objectPolicy is what policy decides for an object, apart from its content. Its fields have the names that rules use.
type objectPolicy struct {
	After      []string `json:"after,omitempty"`
	NotAfter   []string `json:"notAfter,omitempty"`
	RestartOn  []string `json:"restartOn,omitempty"`
	Ignore     []string `json:"ignore,omitempty"`
	Retain     []string `json:"retain,omitempty"`
	Ready      string   `json:"ready,omitempty"`
	Failed     string   `json:"failed,omitempty"`
	Prune      *bool    `json:"prune,omitempty"`
	StoresData bool     `json:"storesData,omitempty"`
	Recreate   bool     `json:"recreate,omitempty"`
	Bridge     bool     `json:"bridge,omitempty"`
	Lease      string   `json:"lease,omitempty"`
	Group      string   `json:"group,omitempty"`
	Turn       int      `json:"turn,omitempty"`
	Voter      bool     `json:"voter,omitempty"`
	Trust      []string `json:"trust,omitempty"`
}

func sortedTexts[T any](list []T, text func(T) string) (texts []string) {
	for _, each := range list {
		texts = append(texts, text(each))
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

func objectPolicyOf(d policydata.Decision) objectPolicy {
	target := func(edge policydata.Edge) string { return edge.Target.String() }
	decided := objectPolicy{
		After:      sortedTexts(d.After, target),
		NotAfter:   sortedTexts(d.NotAfter, object.ID.String),
		RestartOn:  sortedTexts(d.RestartOn, target),
		Ignore:     sortedTexts(d.Ignore, object.Path.String),
		Retain:     sortedTexts(d.Retain, object.Path.String),
		StoresData: d.CountsAsData(d.Object.Content),
		Prune:      d.Prune,
		Recreate:   d.Recreate,
		Bridge:     d.Bridge,
		Lease:      d.Lease.Name,
		Trust:      sortedTexts(d.Trust, func(role policydata.Role) string { return role.Domain }),
	}
	if d.Health != nil && d.Health.Ready != nil {
		decided.Ready = d.Health.Ready.String()
	}
	if d.Health != nil && d.Health.Failed != nil {
		decided.Failed = d.Health.Failed.String()
	}
	if d.Member != nil {
		decided.Group = d.Member.Group
		decided.Turn = d.Member.Turn
		decided.Voter = d.Member.Voter
	}
	return decided
}

// scopePolicy is what policy decides for a group, a trust domain or the whole sync.
type scopePolicy struct {
	OnError        string            `json:"onError,omitempty"`
	MaxUnavailable int               `json:"maxUnavailable,omitempty"`
	Size           int               `json:"size,omitempty"`
	Require        string            `json:"require,omitempty"`
	ZoneLabel      string            `json:"zoneLabel,omitempty"`
	StableFor      string            `json:"stableFor,omitempty"`
	AllowDowntime  bool              `json:"allowDowntime,omitempty"`
	Pin            bool              `json:"pin,omitempty"`
	Calls          map[string]string `json:"calls,omitempty"`
	Bundle         string            `json:"bundle,omitempty"`
	Leaves         []string          `json:"leaves,omitempty"`
	MinOverlap     string            `json:"minOverlap,omitempty"`
	Retire         string            `json:"retire,omitempty"`
}

// describeCalls describes each of a group's calls. If members make a call differently, it takes the text that sorts first.
func describeCalls(g policydata.Group) map[string]string {
	calls := map[string]string{}
	for _, bound := range g.Calls {
		for name, named := range bound.Named {
			text := describeCall(named)
			if known, found := calls[name]; !found || text < known {
				calls[name] = text
			}
		}
	}
	return calls
}

// sizeOf counts the members that an operator's group says it should have.
func sizeOf(g policydata.Group) (size int) {
	for _, selected := range g.Selected {
		size += selected.Size
	}
	return size
}

// scopePoliciesOf returns the policies of the sync, its groups and its trust domains, by their names in the report.
func scopePoliciesOf(settings policydata.Settings) map[string]scopePolicy {
	onError := "continue"
	if settings.HaltOnError {
		onError = "halt"
	}
	all := map[string]scopePolicy{"the sync": {OnError: onError}}
	for _, group := range settings.Groups {
		all["group "+group.Name] = groupPolicyOf(group)
	}
	for _, domain := range settings.Trust {
		all["trust "+domain.Name] = domainPolicyOf(domain)
	}
	return all
}

func groupPolicyOf(g policydata.Group) scopePolicy {
	require := "all"
	if g.Require.Quorum {
		require = "quorum"
	} else if g.Require.Count > 0 {
		require = fmt.Sprint(g.Require.Count)
	}
	return scopePolicy{
		MaxUnavailable: g.MaxUnavailable,
		Size:           sizeOf(g),
		Require:        require,
		ZoneLabel:      g.ZoneLabel,
		StableFor:      g.StableFor.String(),
		AllowDowntime:  g.AllowDowntime,
		Pin:            g.Pin,
		Calls:          describeCalls(g),
	}
}

func domainPolicyOf(d policydata.Domain) scopePolicy {
	retire := "auto"
	if d.Manual {
		retire = "manual"
	}
	return scopePolicy{
		Bundle:     d.Bundle.String() + " " + d.Key,
		Leaves:     sortedTexts(d.Leaves, object.ID.String),
		MinOverlap: d.MinOverlap.String(),
		Retire:     retire,
	}
}

func versionOf[T objectPolicy | scopePolicy](decided T) (version delta.Version) {
	data, _ := json.Marshal(decided) // it holds only strings, numbers and booleans
	_ = json.Unmarshal(data, &version.Content)
	return version
}

// listEffects compares what the two policies decide for the same objects. Subjects with the same edits share one Effect.
func (c Comparison) listEffects() (effects []Effect) {
	add := func(subject string, before, after delta.Version) {
		edits := delta.Compare(before, after, c.Redactor)
		hasSameEdits := func(known Effect) bool { return reflect.DeepEqual(known.Edits, edits) }
		if i := slices.IndexFunc(effects, hasSameEdits); i >= 0 {
			effects[i].Subjects = append(effects[i].Subjects, subject)
		} else if len(edits) > 0 {
			effects = append(effects, Effect{[]string{subject}, edits})
		}
	}
	before, after := scopePoliciesOf(c.UnderBase.Settings), scopePoliciesOf(c.Head.Settings)
	subjects := maps.Clone(before)
	maps.Copy(subjects, after)
	for _, subject := range slices.Sorted(maps.Keys(subjects)) {
		add(subject, versionOf(before[subject]), versionOf(after[subject]))
	}
	for i, decision := range c.Head.Decisions {
		was, is := objectPolicyOf(c.UnderBase.Decisions[i]), objectPolicyOf(decision)
		if !reflect.DeepEqual(was, is) {
			add(decision.Object.ID().String(), versionOf(was), versionOf(is))
		}
	}
	return effects
}
