package render

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"slices"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
)

// overlayFields are the transformers that change each object without regard to any other.
var overlayFields = []string{
	"namespace", "namePrefix", "nameSuffix", "labels", "commonLabels", "commonAnnotations", "images", "patches",
}

// overlay holds the transformers of a root listing. Kustomize applies them to each part separately.
type overlay struct {
	Dir, File string
	// Text is the root kustomization, with the Sync's settings and without its resources.
	Text      []byte
	Namespace string
	// Patches has one element for each item of the kustomization's patches.
	Patches     []overlayPatch
	HasOneEntry bool
	// Digest covers the fields above. It is in the key of each part, so that a part need not read the root's file, and
	// outlives a change to the root's resources.
	Digest string
}

// readOverlay returns the transformers of a root listing. It returns nil if they are not valid, or if applying them to
// each part might give another result than one build.
func (r *renderer) readOverlay(l *listing, kustomization *yaml.Node) *overlay {
	if len(r.Components) > 0 || r.NamePrefix+r.NameSuffix != "" {
		return nil
	}
	s := newStage(r)
	in := scope{file: l.File, dir: l.Dir}
	ensureList(kustomization, "resources").Content = nil
	s.checkFields(in, kustomization)
	s.stageReferences(in, kustomization)
	o := &overlay{Dir: l.Dir, File: l.File, HasOneEntry: len(l.Entries) == 1}
	o.Text = s.encode(l.File, []*yaml.Node{kustomization})
	// Each part would decrypt such a patch file, or report it as empty, once more.
	if len(s.problems) > 0 || r.sawEncryptedFile || len(r.emptyFiles) > 0 {
		return nil
	}
	var fields types.Kustomization
	if fields.Unmarshal(o.Text) != nil || hasMarks(o.Text) || slices.ContainsFunc(fields.Labels, hasOwnFields) {
		return nil
	}
	o.Namespace = fields.Namespace
	for _, each := range fields.Patches {
		patch, ok := s.readOverlayPatch(l.Dir, each)
		if !ok {
			return nil
		}
		o.Patches = append(o.Patches, patch)
	}
	if len(o.Patches) != len(document.Items(document.Field(kustomization, "patches"))) || !o.isValid(r) {
		return nil
	}
	data, _ := json.Marshal(o) // it is plain data
	digest := sha256.Sum256(data)
	o.Digest = string(digest[:])
	r.warn(s.warnings...)
	return o
}

// hasMarks reports whether a transformer may set an annotation that changes how objects are built or decrypted.
func hasMarks(text []byte) bool {
	return bytes.Contains(text, []byte("config.kubernetes.io")) || kinds.Mentions(text, kinds.LeaveEncrypted)
}

// hasOwnFields reports whether labels are written to custom fields, which may include an object's name.
func hasOwnFields(label types.Label) bool { return len(label.FieldSpecs) > 0 }

// isValid builds the overlay with no objects. That finds an error in a patch that no part selects.
func (o *overlay) isValid(r *renderer) bool {
	var withSelector []int
	for i, patch := range o.Patches {
		if patch.Selector != nil {
			withSelector = append(withSelector, i)
		}
	}
	if len(withSelector) == 0 {
		return true
	}
	s := newStage(r)
	s.staged[mounted(verbatimSuffix)] = nil
	s.stageOverlay(o, verbatimSuffix, withSelector)
	_, err := s.build(mounted(o.Dir))
	return err == nil
}

// fitsTogether reports whether the parts, each with the overlay applied, are what one build would give. Any problem is
// left to that build too, so that it has the same message and position.
func (o *overlay) fitsTogether(parts []*Part) bool {
	return !slices.ContainsFunc(parts, hasProblems) && !clashBeforeOverlay(parts) && o.patchesHaveOneTarget(parts)
}

// clashBeforeOverlay finds duplicates that the overlay hides, by deleting or moving one of the two.
func clashBeforeOverlay(parts []*Part) bool {
	count := 0
	for _, part := range parts {
		count += len(part.InputIDs)
	}
	seen := make(map[builtID]bool, count)
	for _, part := range parts {
		for _, id := range part.InputIDs {
			if seen[id] {
				return true
			}
			seen[id] = true
		}
	}
	return false
}
