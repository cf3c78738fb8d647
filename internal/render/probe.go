package render

import (
	"maps"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/render/helm"
)

// A chart or a kustomization can do anything with a decrypted value: copy it, cut it, encode it or hash it. So whatever
// has read such a value is rendered once more, with masks in place of the values. That pass is the probe. The fields
// that differ in the probe came from a secret.

// pass says how one run of a renderer treats encrypted files. The zero value decrypts them, if the settings say so.
type pass struct {
	// masks, if set, makes the run a probe. It holds the text that is read in place of each encrypted file.
	masks map[string]maskedFile
	// skipDecryption makes the run decrypt nothing. Such a run finds the objects that a patch marks as not to be
	// decrypted.
	skipDecryption bool
	// leftEncrypted holds the positions of those objects.
	leftEncrypted map[object.Position]bool
}

func (p pass) isProbe() bool { return p.masks != nil }

// isRealPass reports whether the objects of this pass are meant for the result.
func (p pass) isRealPass() bool { return !p.skipDecryption && !p.isProbe() }

// runPasses calls run for each pass that is needed. It returns the renderer that has the real objects, with their
// secret fields marked.
func runPasses(run func(pass) *renderer) *renderer {
	r := run(pass{})
	if r.sawEncryptedFile && r.patchMayAddMark() {
		marked := run(pass{skipDecryption: true}).markedPositions()
		if len(marked) > 0 {
			r = run(pass{leftEncrypted: marked})
		}
	}
	if len(r.decrypted) == 0 {
		return r
	}
	r.redactDecryptedValues()
	// Only the first variant's objects are kept.
	if len(r.problems) == 0 && r.variant == 0 {
		probe := run(pass{masks: r.decrypted, leftEncrypted: r.leftEncrypted})
		markSecretFields(r.objects, probe.objects)
		r.refuseDerivedEscapes(probe)
	}
	return r
}

// decryptedValues returns the values of all the files that the renderer has decrypted.
func (r *renderer) decryptedValues() (values []string) {
	for _, file := range slices.Sorted(maps.Keys(r.decrypted)) {
		values = append(values, r.decrypted[file].values...)
	}
	return values
}

// redactDecryptedValues removes decrypted values from the problems, since kustomize and charts may quote any value.
func (r *renderer) redactDecryptedValues() {
	if len(r.problems) == 0 {
		return
	}
	redactor := object.NewValueRedactor(r.decryptedValues())
	for i := range r.problems {
		r.problems[i].Message = redactor.Redact(r.problems[i].Message)
	}
}

// markSecretFields marks the fields that differ in the probe. If the probe lacks an object, all its fields are secret.
// In a list whose items have no name, such as args, the same field of every item is marked.
func markSecretFields(objects, probed []object.Object) {
	byID := make(map[object.ID]map[string]any, len(probed))
	for _, o := range probed {
		byID[o.ID()] = o.Content
	}
	// The hash suffix of a generated name differs in the probe. Names are public, and so are the fields that refer to
	// them, so the probe's names are mapped back to the real ones.
	realNames := map[any]string{}
	for i, o := range objects {
		id := o.ID()
		if byID[id] != nil || len(probed) != len(objects) {
			continue
		}
		if probedID := probed[i].ID(); probedID.GroupKind() == id.GroupKind() {
			byID[id] = probed[i].Content
			realNames[probedID.Name] = id.Name
		}
	}
	withRealName := func(scalar any) any {
		if name, renamed := realNames[scalar]; renamed {
			return name
		}
		return scalar
	}
	for i, o := range objects {
		counterpart := byID[o.ID()]
		if len(realNames) > 0 {
			counterpart = object.Map(object.ReplaceScalars(counterpart, withRealName))
		}
		objects[i] = o.WithSecretFields(o.FieldsNotIn(counterpart)...)
	}
}

// probeChart returns a chart's output for masked values. The chart may refuse those values, or yield other manifests
// for them. The real output of such a template is then masked whole, so that the rest of the build can still be
// compared.
func probeChart(request helm.Request, actual helm.Rendering) helm.Rendering {
	probed, _ := helm.Render(request) // after an error there are no manifests
	byFile := map[string][]helm.Manifest{}
	for _, manifest := range probed.Manifests {
		byFile[manifest.File] = append(byFile[manifest.File], manifest)
	}
	counts := map[string]int{}
	for _, manifest := range actual.Manifests {
		counts[manifest.File]++
	}
	maps.DeleteFunc(byFile, func(file string, manifests []helm.Manifest) bool { return len(manifests) != counts[file] })

	aligned := helm.Rendering{Release: actual.Release, State: actual.State, RandomValues: actual.RandomValues[:1]}
	for _, manifest := range actual.Manifests {
		if rest := byFile[manifest.File]; len(rest) > 0 {
			manifest = rest[0]
			byFile[manifest.File] = rest[1:]
		} else {
			var masked maskedFile
			documents, _ := document.Parse("", manifest.Text) // with no text, the probe lacks the object
			masked.maskDocuments(documents, nil)
			manifest.Text = masked.text
		}
		aligned.Manifests = append(aligned.Manifests, manifest)
	}
	return aligned
}
