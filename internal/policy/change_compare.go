package policy

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// matchesChange reports whether a field in the rule's onChange has changed. It is true for a rule with no onChange.
func (rule *rule) matchesChange(s subject) bool {
	if rule.onChange == nil {
		return true
	}
	if s.previous == nil {
		return false
	}
	before, after := s.previous.AsStored(), s.current.AsStored()
	return slices.ContainsFunc(rule.onChange, func(path object.Path) bool {
		if s.current.ID().IsSecret() && path[0].Key == "stringData" {
			path = append(object.Path{{Key: "data"}}, path[1:]...)
		}
		return !sameValue(path.Values(before), path.Values(after))
	})
}

// sameValue compares JSON values. A null field equals an absent one, and 1 equals 1.0.
func sameValue(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		fields, isMap := b.(map[string]any)
		differs := func(key string) bool { return !sameValue(a[key], fields[key]) }
		return isMap && !slices.ContainsFunc(unionOfKeys(a, fields), differs)
	case []any:
		items, isList := b.([]any)
		return isList && slices.EqualFunc(a, items, sameValue)
	case int64:
		return a == b || float64(a) == b
	case float64:
		whole, isWhole := b.(int64)
		return a == b || (isWhole && a == float64(whole))
	}
	return a == b
}

func unionOfKeys(a, b map[string]any) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// comparison finds a change that the API server is sure to see. When in doubt it finds none, and leaves the decision to
// the server.
type comparison struct {
	// filled, verbatim and rewritten are those of an immutability.
	filled, verbatim, rewritten []string
	// live is true if the old side was read from the cluster, so that it has fields which no manifest set.
	live bool
}

// firstChange returns the first immutable field that has changed, or nil.
func (i immutability) firstChange(previous, current object.Object, ignore []object.Path) object.Path {
	before, after := previous.AsStored(), current.AsStored()
	c := comparison{filled: i.filled, verbatim: i.verbatim, rewritten: i.rewritten}
	c.live = object.String(before, "metadata", "uid") != ""
	for _, path := range ignore {
		before, after = path.Without(before), path.Without(after)
	}
	for _, path := range i.fields {
		old, now := path.Values(before), path.Values(after)
		for index := range max(len(old), len(now)) {
			if found := c.find(path, itemAt(old, index), itemAt(now, index)); found != nil {
				return found
			}
		}
	}
	return nil
}

func itemAt(items []any, index int) any {
	if index < 0 || index >= len(items) {
		return nil
	}
	return items[index]
}

// find returns the path of the first change at or below path, or nil.
func (c comparison) find(path object.Path, old, now any) object.Path {
	last := path[len(path)-1]
	verbatim := c.isVerbatim(path)
	onlyInCluster := now == nil && c.live
	unsetOnOneSide := old == nil || now == nil
	serverFillsIt := unsetOnOneSide && !last.Items && !verbatim && slices.Contains(c.filled, last.Key)
	mayBeRewritten := c.live && !last.Items && !verbatim && slices.Contains(c.rewritten, last.Key)
	switch {
	case onlyInCluster, serverFillsIt, mayBeRewritten:
		return nil
	case object.Map(old) != nil || object.Map(now) != nil:
		return c.findInMaps(path, object.Map(old), object.Map(now))
	case object.List(old) != nil || object.List(now) != nil:
		return c.findInLists(path, object.List(old), object.List(now))
	case sameScalar(old, now, verbatim):
		return nil
	}
	return path
}

func sameScalar(a, b any, verbatim bool) bool {
	if isZero(a) && isZero(b) {
		return true
	}
	if fmt.Sprint(a) == fmt.Sprint(b) {
		return true
	}
	return !verbatim && sameQuantity(a, b)
}

func (c comparison) isVerbatim(path object.Path) bool {
	return slices.ContainsFunc(path, func(segment object.Segment) bool {
		return !segment.Items && slices.Contains(c.verbatim, segment.Key)
	})
}

func (c comparison) findInMaps(path object.Path, old, now map[string]any) object.Path {
	for _, key := range unionOfKeys(old, now) {
		entry := append(slices.Clip(path), object.Segment{Key: key})
		_, had := old[key]
		_, has := now[key]
		addedEmpty := !had && now[key] == ""
		removedEmpty := !has && old[key] == "" && !c.live
		if (addedEmpty || removedEmpty) && c.isVerbatim(path) {
			return entry
		}
		if found := c.find(entry, old[key], now[key]); found != nil {
			return found
		}
	}
	return nil
}

func (c comparison) findInLists(path object.Path, old, now []any) object.Path {
	itemAdded := len(now) > len(old)
	itemRemoved := len(now) < len(old) && !c.live
	if itemAdded || itemRemoved {
		return path
	}
	for index, item := range now {
		segment := object.Segment{Items: true}
		// A name identifies an item only if it is unique in both lists. A volume, for one, can be mounted twice.
		byName := object.Segment{Items: true, Key: "name", Value: object.String(item, "name")}
		if selectsOneItem(byName, old) && selectsOneItem(byName, now) {
			segment = byName
			index = slices.IndexFunc(old, byName.Selects)
		}
		if found := c.find(append(slices.Clip(path), segment), old[index], item); found != nil {
			return found
		}
	}
	return nil
}

func selectsOneItem(segment object.Segment, items []any) bool {
	return len(object.Path{segment}.Values(items)) == 1
}

func isZero(scalar any) bool { return scalar == nil || reflect.ValueOf(scalar).IsZero() }

// sameQuantity reports whether a and b are equal quantities, such as 1Gi and 1024Mi.
func sameQuantity(a, b any) bool {
	first, firstOK := object.Quantity(a)
	second, secondOK := object.Quantity(b)
	return firstOK && secondOK && first.Equal(second)
}
