package web

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/gitops-ops/gitops-ops/internal/control"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

type objectsData struct {
	Header         syncHeader
	Query          string
	Rows           []objectRow
	Total          int
	Previous, Next string
}

type objectRow struct {
	ID      object.ID
	Address string
	State   string
	Place   link
}

const objectsPerPage = 200

func objectsView(r *request) page {
	entries, err := r.board.Entries(r.known)
	if err != nil {
		return unreadableRecord(err)
	}
	data := objectsData{Header: r.header("/objects"), Query: strings.TrimSpace(r.http.FormValue("q"))}
	found := r.searchEntries(r.known, entries, data.Query)
	data.Total = len(found)
	first, _ := strconv.Atoi(r.http.FormValue("from"))
	first = min(max(first, 0), len(found))
	end := min(first+objectsPerPage, len(found))
	states := newObjectStates(r.known.Status)
	for _, each := range found[first:end] {
		data.Rows = append(data.Rows, r.objectRowOf(each.Entry, states))
	}
	from := func(index int) string {
		return data.Header.Address + "/objects?" + url.Values{"q": {data.Query}, "from": {strconv.Itoa(index)}}.Encode()
	}
	if first > 0 {
		data.Previous = from(max(0, first-objectsPerPage))
	}
	if end < len(found) {
		data.Next = from(end)
	}
	return r.syncPage("objects", "Objects", data)
}

func unreadableRecord(err error) page {
	return noticePage(http.StatusServiceUnavailable, "failed", "The record cannot be read", err.Error())
}

func (r *request) objectRowOf(entry *plan.Entry, states objectStates) objectRow {
	o := entry.Decision.Object
	row := objectRow{ID: o.ID(), Address: r.objectAddress(r.known.Sync, o.ID()), State: states.of(o.ID(), entry)}
	if !entry.Departed {
		row.Place = placeLink(r.known, o.Position, false)
	}
	return row
}

type objectData struct {
	Header syncHeader
	objectRow
	Step     link
	Rules    []ruleRow
	Manifest manifest
	Evidence *evidence
}

type ruleRow struct {
	policydata.Effect
	Place link
}

// manifest is an object as YAML, or why that is not shown.
type manifest struct{ Text, Problem string }

func objectView(r *request) page {
	entries, err := r.board.Entries(r.known)
	if err != nil {
		return unreadableRecord(err)
	}
	var id object.ID
	_ = id.UnmarshalText([]byte(r.http.FormValue("id"))) // what is no id names no object
	entry := findEntry(entries, func(other object.ID) bool { return other == id })
	if entry == nil {
		return notFound("The sync has no such object. It may have been deleted.")
	}
	states := newObjectStates(r.known.Status)
	data := objectData{Header: r.header("/objects"), objectRow: r.objectRowOf(entry, states), Manifest: r.manifestOf(entry, entries)}
	if step, isUnfinished := states.bySubject[id.String()]; isUnfinished {
		data.Step = link{step.Reason, r.stepAddress(r.known.Sync, step.ID)}
	}
	for _, effect := range effectsOn(entry.Decision) {
		data.Rules = append(data.Rules, ruleRow{effect, ruleLink(r.known, effect.Rule)})
	}
	if data.State != healthyState {
		data.Evidence = r.evidenceOf(id, entries)
	}
	return r.syncPage("object", id.Name, data)
}

// effectsOn adds the built-in rule that judges the object, if there is one.
func effectsOn(decision policydata.Decision) []policydata.Effect {
	health := decision.Health
	if health == nil || health.Rule.Layer != policydata.BuiltIn {
		return decision.Effects
	}
	return append([]policydata.Effect{{Rule: health.Rule, What: "judges its health"}}, decision.Effects...)
}

func findEntry(entries []*plan.Entry, fits func(object.ID) bool) *plan.Entry {
	for _, entry := range entries {
		if fits(entry.Decision.Object.ID()) {
			return entry
		}
	}
	return nil
}

func (r *request) manifestOf(entry *plan.Entry, entries []*plan.Entry) manifest {
	switch {
	case !r.mayRead(r.known, entry.Decision.Object.ID()):
		return manifest{Problem: "You may not get this object, so its manifest is not shown."}
	case r.known.Record.GuessesSecretFields():
		return manifest{Problem: "Which of its fields are secret is not known until the sync has rendered its source again."}
	}
	content, err := r.newEvidence(entries).Manifest(r.http.Context(), r.known.Sync, entry)
	if err != nil {
		return manifest{Problem: err.Error()}
	}
	text, _ := yaml.Marshal(content) // it was read from JSON
	return manifest{Text: visible(string(text))}
}

func (r *request) newEvidence(entries []*plan.Entry) control.Evidence {
	r.discover()
	return control.Evidence{Client: r.Client, Key: r.known.Record.Key, Entries: entries}
}
