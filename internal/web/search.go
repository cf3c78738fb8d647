package web

import (
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/control"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// match is an object that a search has found.
type match struct {
	Object, Sync link
	// Image is set if that is what matched.
	Image string
}

const maxMatches = 100

// addMatches finds the objects that match the query. It returns the syncs that match it, or have such an object.
func (d *overviewData) addMatches(r *request, syncs []*control.Known) (matching []*control.Known) {
	for _, known := range syncs {
		entries, _ := r.board.Entries(known) // the sync's own page says why its record cannot be read
		found := r.searchEntries(known, entries, d.Query)
		if len(found) > 0 || contains(known.Sync.String(), d.Query) {
			matching = append(matching, known)
		}
		shown := min(len(found), maxMatches-len(d.Matches))
		d.MoreMatches += len(found) - shown
		for _, each := range found[:shown] {
			d.Matches = append(d.Matches, match{
				Object: link{Text: each.id.String(), Address: r.objectAddress(known.Sync, each.id)},
				Sync:   r.syncLink(known.Sync),
				Image:  each.image,
			})
		}
	}
	return matching
}

type foundEntry struct {
	*plan.Entry
	id    object.ID
	image string
}

// searchEntries returns the entries whose id or image has the query in it, in the order of their ids.
func (r *request) searchEntries(known *control.Known, entries []*plan.Entry, query string) (found []foundEntry) {
	for _, entry := range entries {
		id := entry.Decision.Object.ID()
		if contains(id.String(), query) {
			found = append(found, foundEntry{Entry: entry, id: id})
			continue
		}
		images := imagesOf(known, entry)
		index := slices.IndexFunc(images, func(image string) bool { return contains(image, query) })
		if index >= 0 && r.mayRead(known, id) {
			found = append(found, foundEntry{entry, id, images[index]})
		}
	}
	slices.SortFunc(found, func(a, b foundEntry) int { return a.id.Compare(b.id) })
	return found
}

func contains(text, query string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(query))
}

// imagesOf leaves out an image that is a secret value.
func imagesOf(known *control.Known, entry *plan.Entry) (images []string) {
	o := entry.Decision.Object
	if known.Record.GuessesSecretFields() || len(kinds.PodTemplatePaths(o.ID())) == 0 {
		return nil
	}
	o.Content = o.ReplaceSecretFields(func(any) any { return nil })
	for _, template := range kinds.PodTemplates(o) {
		for _, container := range slices.Concat(object.List(template, "spec", "initContainers"), object.List(template, "spec", "containers")) {
			images = append(images, object.String(container, "image"))
		}
	}
	return images
}
