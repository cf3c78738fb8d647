package flux

import (
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Outcome is what became of a field.
type Outcome string

// The outcomes.
const (
	// Differs means that the field is carried over, but its meaning is slightly different.
	Differs Outcome = "differs"
	// Dropped means that the field is not carried over. The Sync still applies the same objects, or none.
	Dropped Outcome = "dropped"
	// Held means that the field is not carried over. The Sync is suspended, because it could apply what Flux did not.
	Held Outcome = "suspended"
	// Refused means that no Sync is made for the Kustomization.
	Refused Outcome = "no Sync"
)

// Note describes one way in which a Sync differs from Flux's object, and what to do about it. It never quotes a URL.
type Note struct {
	Position object.Position
	Object   object.ID
	// Field is "" for the whole object.
	Field   string
	Outcome Outcome
	Message string
	// isNeedless marks a dropped field that changes nothing that a sync does.
	isNeedless bool
	// isRefusedField marks a field that Flux has, and a sync does not.
	isRefusedField bool
}

// String returns the note as one line, even if the object's names contain line breaks.
func (n Note) String() string {
	parts := []string{n.Position.String(), shortName(n.Object), n.Field, string(n.Outcome), n.Message}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return strings.ReplaceAll(strings.Join(parts, ": "), "\n", `\n`)
}
