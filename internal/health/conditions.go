package health

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/pods"
)

// observedGeneration returns the generation that a status or a condition is about. Some controllers write it as a
// string, and some of those write a hash, which says nothing.
func observedGeneration(holder any, generation int64) (observed int64, isSet bool) {
	text, isText := object.Field(holder, "observedGeneration").(string)
	if !isText {
		return object.Int(holder, "observedGeneration")
	}
	observed, err := strconv.ParseInt(text, 10, 64)
	if err != nil || observed > generation {
		return 0, false
	}
	return observed, true
}

// withoutStaleConditions drops the conditions about an earlier generation, from the status and from its list items.
// It also drops an item that is left with no conditions, since the item's writer may never update it again.
func withoutStaleConditions(live map[string]any, generation int64) map[string]any {
	isStale := func(condition any) bool {
		observed, isSet := observedGeneration(condition, generation)
		return isSet && observed < generation
	}
	hasStale := func(holder any) bool { return slices.ContainsFunc(object.List(holder, "conditions"), isStale) }
	withoutStale := func(holder any) map[string]any {
		fresh := maps.Clone(object.Map(holder))
		if hasStale(holder) {
			fresh["conditions"] = slices.DeleteFunc(slices.Clone(object.List(holder, "conditions")), isStale)
		}
		return fresh
	}
	if !slices.ContainsFunc(conditionHolders(live), hasStale) {
		return live
	}
	status := withoutStale(live["status"])
	for name, list := range status {
		if !slices.ContainsFunc(object.List(list), hasStale) {
			continue
		}
		items := []any{}
		for _, item := range object.List(list) {
			if !hasStale(item) {
				items = append(items, item)
			} else if fresh := withoutStale(item); len(object.List(fresh, "conditions")) > 0 {
				items = append(items, fresh)
			}
		}
		status[name] = items
	}
	live = maps.Clone(live)
	live["status"] = status
	return live
}

// conditionHolders returns the status, and the items of its lists that have conditions of their own.
func conditionHolders(live map[string]any) []any {
	status := object.Map(live, "status")
	holders := []any{status}
	for _, name := range slices.Sorted(maps.Keys(status)) {
		for _, item := range object.List(status[name]) {
			if len(object.List(item, "conditions")) > 0 {
				holders = append(holders, item)
			}
		}
	}
	return holders
}

// badWhenTrue guesses from a condition's type that True is the bad status.
// The guess only chooses which reasons a message quotes.
var badWhenTrue = regexp.MustCompile(`^Not[A-Z]|(Conflicted|Degraded|Denied|Deprecated|Error|Failed|Failure|` +
	`Fallback|Missing|Paused|Pending|Progressing|Reconciling|Stalled|Unhealthy)$`)

// isBadCondition reports whether a condition has its bad status.
// It is false for an item with no type, since some kinds keep a history under the name "conditions".
func isBadCondition(condition any) bool {
	conditionType := object.String(condition, "type")
	if conditionType == "" {
		return false
	}
	isTrue := object.String(condition, "status") == "True"
	return badWhenTrue.MatchString(conditionType) == isTrue
}

// badConditionReasons returns the reasons of the bad conditions, wherever they are in the status.
func badConditionReasons(live map[string]any) (reasons []string) {
	for _, holder := range conditionHolders(live) {
		for _, found := range object.List(holder, "conditions") {
			reason := pods.Explain(found)
			if reason != "" && isBadCondition(found) && !slices.Contains(reasons, reason) {
				reasons = append(reasons, reason)
			}
		}
	}
	return reasons
}

// explainStatus joins everything that a status says about why the object is not ready.
func explainStatus(live map[string]any) string {
	var parts []string
	for _, name := range []string{"phase", "state"} {
		if value := object.String(live, "status", name); value != "" {
			parts = append(parts, fmt.Sprintf("its %s is %q", name, value))
		}
	}
	if reasons := badConditionReasons(live); len(reasons) > 0 {
		parts = append(parts, reasons...)
	} else if reason := pods.Explain(live["status"]); reason != "" {
		parts = append(parts, reason)
	}
	return strings.Join(parts, "; ")
}

func findCondition(live map[string]any, conditionType string) map[string]any {
	for _, found := range object.List(live, "status", "conditions") {
		if object.String(found, "type") == conditionType {
			return object.Map(found)
		}
	}
	return object.Map(live, "status", "conditions", conditionType) // a few kinds keep them in a map
}

// explainConditions joins the reasons of the conditions with this status, or of all conditions if status is "".
func explainConditions(live map[string]any, status string) string {
	var reasons []string
	for _, found := range object.List(live, "status", "conditions") {
		if status != "" && object.String(found, "status") != status {
			continue
		}
		if reason := pods.Explain(found); reason != "" && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	return strings.Join(reasons, "; ")
}
