package delta

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Edit is the change of one field, or of a whole object if Path is "".
type Edit struct {
	Path  string `json:"path"`
	Lines []Line `json:"lines"`
}

// OnlyRemoves reports whether the edit adds no line.
func (e Edit) OnlyRemoves() bool {
	hasLine := func(op Op) bool { return slices.ContainsFunc(e.Lines, func(l Line) bool { return l.Op == op }) }
	return hasLine(Removed) && !hasLine(Added)
}

// Line is one line of YAML, or of a long value.
type Line struct {
	Op   Op     `json:"op"`
	Text string `json:"text"`
	Note string `json:"note,omitempty"`
}

// Op says on which side a line is.
type Op string

// The ops.
const (
	Added   Op = "+"
	Removed Op = "-"
	Kept    Op = " "
	// Changed is for a change that cannot be shown as two sides.
	Changed Op = "!"
)

type comparer struct {
	redactor object.Redactor
	edits    []Edit
}

// Compare returns the edits that lead from before to after, or nil if the two versions mean the same.
// It hides the redactor's values wherever they are.
func Compare(before, after Version, redactor object.Redactor) []Edit {
	c := comparer{redactor: redactor}
	c.compare("", before.buildTree(), after.buildTree())
	return c.edits
}

func (c *comparer) addEdit(path string, lines ...Line) {
	c.edits = append(c.edits, Edit{c.redactor.Redact(path), lines})
}

func (c *comparer) compare(path string, before, after *node) {
	if equal(before, after) {
		return
	}
	switch {
	case before == nil:
		c.addEdit(path, c.formatNode(after, Added)...)
	case after == nil:
		c.addEdit(path, c.formatNode(before, Removed)...)
	case before.fields != nil && after.fields != nil:
		keys := slices.Concat(before.keys(), after.keys())
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			c.compare(childPath(path, key), before.fields[key], after.fields[key])
		}
	case len(before.items) > 0 && len(after.items) > 0:
		c.compareLists(path, before, after)
	case before.scalar != nil && after.scalar != nil:
		c.compareScalars(path, before, after)
	default:
		c.addEdit(path, slices.Concat(c.formatNode(before, Removed), c.formatNode(after, Added))...)
	}
}

func childPath(path, key string) string {
	step := object.Path{{Key: key}}.String()
	if path == "" || strings.HasPrefix(step, "[") {
		return path + step
	}
	return path + "." + step
}

func (c *comparer) compareScalars(path string, before, after *node) {
	// A line that both texts have must look the same in both.
	before.asLines, after.asLines = after.isMultiline(), before.isMultiline()
	removed := c.formatNode(before, Removed)
	added := c.formatNode(after, Added)
	removedAt := func(i int) []Line { return removed[i : i+1] }
	addedAt := func(i int) []Line { return added[i : i+1] }
	lines := withContext(align(texts(removed), texts(added)), removedAt, addedAt)
	if len(lines) > 0 {
		c.addEdit(path, lines...)
		return
	}

	// The values differ, but are shown alike.
	beforeText, afterText := object.String(before.scalar), object.String(after.scalar)
	switch {
	case added[0].Text == encrypted:
		c.addEdit(path, Line{Changed, "(unknown: its encrypted form has changed)", after.note})
	case afterText != "" && strings.TrimSpace(beforeText) == strings.TrimSpace(afterText):
		c.addEdit(path, Line{Changed, "(only the white space at its ends has changed)", after.note})
	default:
		c.addEdit(path, Line{Changed, "(changed, and hidden)", after.note})
	}
}

func texts(lines []Line) []string {
	all := make([]string, len(lines))
	for i, line := range lines {
		all[i] = line.Text
	}
	return all
}

// compareLists matches items by a merge key, such as name, if one identifies them all, and otherwise by content.
func (c *comparer) compareLists(path string, before, after *node) {
	for _, fields := range kinds.MergeKeys() {
		beforeNames, afterNames := c.itemNames(before, fields), c.itemNames(after, fields)
		if beforeNames != nil && afterNames != nil {
			c.compareByName(path, before, after, beforeNames, afterNames)
			return
		}
	}
	c.compareByContent(path, before, after)
}

func (c *comparer) compareByContent(path string, before, after *node) {
	identities := func(list *node) (all []string) {
		for _, item := range list.items {
			all = append(all, item.identity())
		}
		return all
	}
	pairs := align(identities(before), identities(after))
	isLong := func(item *node) bool { return item.fields != nil || strings.Contains(object.String(item.scalar), "\n") }
	hasMoved := func(p linePair) bool { return !p.differs() && p.before != p.after }
	isEditedInPlace := !slices.ContainsFunc(pairs, hasMoved) && len(before.items) == len(after.items)
	if isEditedInPlace && slices.ContainsFunc(before.items, isLong) {
		for i := range before.items {
			c.compare(fmt.Sprintf("%s[%d]", path, i), before.items[i], after.items[i])
		}
		return
	}
	formatItem := func(list *node, op Op) func(int) []Line {
		return func(i int) []Line {
			return c.formatNode(&node{isList: true, items: list.items[i : i+1], note: list.note}, op)
		}
	}
	c.addEdit(path, withContext(pairs, formatItem(before, Removed), formatItem(after, Added))...)
}

// itemNames returns a name such as port=53,protocol=UDP for each item of a list, made from the given fields.
// It returns nil if those fields do not identify every item.
func (c *comparer) itemNames(list *node, fields []object.Path) (names []string) {
	seen := map[string]bool{}
	for _, item := range list.items {
		var parts []string
		for i, field := range fields {
			keys := make([]string, len(field))
			for j, segment := range field {
				keys[j] = segment.Key
			}
			if value := item.lookup(keys); value != nil && value.scalar != nil && !value.secret {
				parts = append(parts, field.String()+"="+c.formatLeaf(value)[0])
			} else if i == 0 {
				return nil
			}
		}
		name := strings.Join(parts, ",")
		if seen[name] {
			return nil
		}
		seen[name] = true
		names = append(names, name)
	}
	return names
}

func (c *comparer) compareByName(path string, before, after *node, beforeNames, afterNames []string) {
	index := func(list *node, names []string) map[string]*node {
		items := make(map[string]*node, len(names))
		for i, name := range names {
			items[name] = list.items[i]
			if list.items[i].note == "" {
				list.items[i].note = list.note
			}
		}
		return items
	}
	beforeItems, afterItems := index(before, beforeNames), index(after, afterNames)
	for _, name := range beforeNames {
		if afterItems[name] == nil {
			c.compare(path+"["+name+"]", beforeItems[name], nil)
		}
	}
	for _, name := range afterNames {
		c.compare(path+"["+name+"]", beforeItems[name], afterItems[name])
	}
	// Order has meaning too: init containers run in order, and a new order restarts pods.
	oldOrder := slices.DeleteFunc(beforeNames, func(name string) bool { return afterItems[name] == nil })
	newOrder := slices.DeleteFunc(afterNames, func(name string) bool { return beforeItems[name] == nil })
	if !slices.Equal(oldOrder, newOrder) {
		c.addEdit(path, Line{Op: Changed, Text: "(in a new order: " + strings.Join(newOrder, "; ") + ")"})
	}
}
