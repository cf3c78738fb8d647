// Package repeats removes the repeated list items that `kubectl create` and Helm accept and a server-side apply refuses,
// such as a variable that a container has twice. A render's objects go in. They come out with a warning for each change.
package repeats

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Remove returns the objects without repeated items. An object that has none keeps its very content.
func Remove(objects []object.Object) (cleaned []object.Object, warnings object.Problems) {
	cleaned = slices.Clone(objects)
	for i, o := range objects {
		for _, list := range kinds.Of(o.ID()).RepeatableLists() {
			c := cleaner{Repeatable: list, objects: objects, namespace: o.ID().Namespace}
			if !slices.ContainsFunc(list.List.Values(o.Content), c.hasRepeats) {
				continue
			}
			cleaned[i].Content = list.List.Replace(cleaned[i].Content, func(items any) (any, bool) {
				return c.clean(items), true
			})
			cleaned[i] = cleaned[i].WithCopiesMarked(o)
			for _, key := range c.repeated {
				message := fmt.Sprintf("%s has %s more than once in %s, and is applied with one", o.ID(), key, list.List)
				warnings = append(warnings, object.Problem{
					Position: o.Position,
					Message:  object.NewRedactor(o).Redact(message + c.outcome()),
				})
			}
		}
	}
	return cleaned, warnings
}

// cleaner cleans one kind of list in one object.
type cleaner struct {
	kinds.Repeatable
	// objects are all of the render, and namespace is that of the one being cleaned.
	objects   []object.Object
	namespace string
	// repeated collects the keys that came more than once.
	repeated []string
}

func (c *cleaner) outcome() string {
	switch {
	case c.Joined != "":
		return " that has the " + c.Joined + " of all"
	case c.Named.By != "":
		return ": the one whose " + c.Named.By + " is used, or else the last"
	}
	return ": the last"
}

func (c *cleaner) keyOf(item any) string {
	if len(c.Keys) == 0 {
		return fmt.Sprint(item)
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(c.Keys)) {
		value := object.Field(item, name)
		if value == nil {
			value = c.Keys[name]
		}
		parts = append(parts, fmt.Sprint(value))
	}
	return strings.Join(parts, "/")
}

func (c *cleaner) hasRepeats(list any) bool {
	seen := map[string]bool{}
	for _, item := range object.List(list) {
		seen[c.keyOf(item)] = true
	}
	return len(seen) < len(object.List(list))
}

func (c *cleaner) clean(list any) any {
	if !c.hasRepeats(list) {
		return list
	}
	var kept []any
	for _, item := range object.List(list) {
		key := c.keyOf(item)
		i := slices.IndexFunc(kept, func(earlier any) bool { return c.keyOf(earlier) == key })
		kept = append(kept, item)
		if i >= 0 {
			kept = c.dropOne(kept, i)
		}
	}
	return kept
}

// dropOne drops the item at an index or the last item, which has the same key.
// If both are needed it drops neither, and the server's refusal names them.
func (c *cleaner) dropOne(items []any, earlier int) []any {
	last := len(items) - 1
	dropped := earlier
	if name := object.String(items[earlier], c.Named.By); name != object.String(items[last], c.Named.By) && c.isUsed(name) {
		if c.isUsed(object.String(items[last], c.Named.By)) {
			return items
		}
		dropped = last
	}
	if key := c.keyOf(items[last]); !slices.Contains(c.repeated, key) {
		c.repeated = append(c.repeated, key)
	}
	if c.Joined != "" {
		joined := slices.Concat(object.List(items[earlier], c.Joined), object.List(items[last], c.Joined))
		items[last] = withField(items[last], c.Joined, joined)
	}
	if c.Expanded != "" {
		text, hasText := object.Field(items[earlier], c.Expanded).(string)
		if !hasText && len(object.Map(items[earlier])) > len(c.Keys) {
			return c.renameIfReferredTo(items, earlier)
		}
		c.replaceReferences(items[earlier], text, items[earlier+1:])
	}
	return slices.Delete(items, dropped, dropped+1)
}

// variable matches $(NAME), and the $$ that escapes it.
var variable = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// renameIfReferredTo handles an earlier item whose text is known only in the pod. It stays under another name for the
// items that refer to it, and goes if there are none.
func (c *cleaner) renameIfReferredTo(items []any, earlier int) []any {
	name := fmt.Sprintf("%s_EARLIER_%d", c.keyOf(items[earlier]), earlier)
	if !c.replaceReferences(items[earlier], "$("+name+")", items[earlier+1:]) {
		return slices.Delete(items, earlier, earlier+1)
	}
	for key := range c.Keys {
		items[earlier] = withField(items[earlier], key, name)
	}
	return items
}

// replaceReferences replaces each reference to an item in the later items, and reports whether there was one.
func (c *cleaner) replaceReferences(target any, replacement string, later []any) (isReferredTo bool) {
	reference := "$(" + c.keyOf(target) + ")"
	for i, item := range later {
		text := object.String(item, c.Expanded)
		replaced := variable.ReplaceAllStringFunc(text, func(found string) string {
			if found == reference {
				return replacement
			}
			return found
		})
		if replaced != text {
			later[i] = withField(item, c.Expanded, replaced)
			isReferredTo = true
		}
	}
	return isReferredTo
}

// isUsed reports whether some object of the namespace may refer to an item by this name.
func (c *cleaner) isUsed(name string) bool {
	return name != "" && slices.ContainsFunc(c.objects, func(o object.Object) bool {
		return o.ID().Namespace == c.namespace && c.refersTo(o.Content, name)
	})
}

func (c *cleaner) refersTo(value any, name string) bool {
	for key, field := range object.Map(value) {
		isReference := object.String(field) == name && slices.Contains(c.Named.From, key)
		if isReference || c.refersTo(field, name) {
			return true
		}
	}
	return slices.ContainsFunc(object.List(value), func(item any) bool { return c.refersTo(item, name) })
}

func withField(item any, name string, value any) map[string]any {
	fields := map[string]any{}
	maps.Copy(fields, object.Map(item))
	fields[name] = value
	return fields
}
