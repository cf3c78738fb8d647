package render

import (
	"cmp"
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/render/helm"
)

// readInlineSettings decodes the HelmRelease's own values and post-renderers. A probe gets their secret fields masked.
func (r *renderer) readInlineSettings() (inline renderdata.InlineSettings, ok bool) {
	text := []byte(cmp.Or(r.Release.Inline, "{}"))
	if r.Release.PublicInline != r.Release.Inline {
		masked, err := kubeyaml.YAMLToJSON(r.hideSecrets(text, []byte(r.Release.PublicInline)))
		if r.isProbe() && err == nil {
			text = masked
		}
	}
	if err := json.Unmarshal(text, &inline); err != nil {
		r.failRelease("spec.values, spec.postRenderers or spec.commonMetadata has a field of the wrong type")
		return inline, false
	}
	return inline, true
}

// hideSecrets records as secret each scalar of a YAML text that the public text lacks. It returns the masked text.
func (r *renderer) hideSecrets(text, public []byte) []byte {
	documents, _ := document.Parse("", text) // the caller reports a text that is not YAML
	publicDocuments, _ := document.Parse("", public)
	var masked maskedFile
	masked.maskDocuments(documents, publicDocuments)
	if r.isRealPass() {
		r.recordSecretValues(masked.values)
	}
	return masked.text
}

// mergeReleaseValues merges valuesFrom and the inline values as helm-controller does. The inline values come last.
// They are also merged in before each targetPath, so that such a path can lead into one of their lists.
func (r *renderer) mergeReleaseValues(inline map[string]any) map[string]any {
	merged := map[string]any{}
	// A targetPath writes into the inline values' own lists and maps, and then wins over them.
	inline = runtime.DeepCopyJSON(inline)
	for _, source := range r.Release.ValuesFrom {
		if source.TargetPath != "" {
			merged = helm.MergeValues(merged, inline)
			if err := helm.SetValue(merged, source.TargetPath, r.singleValue(source), source.IsLiteral); err != nil {
				r.failRelease(source.Description + ": " + err.Error())
			}
			continue
		}
		text := []byte(source.Text)
		if source.IsSecret {
			if masked := r.hideSecrets(text, nil); r.isProbe() {
				text = masked
			}
		}
		values, err := helm.ParseValues(text)
		if err != nil {
			r.failRelease(source.Description + ": " + err.Error())
		}
		merged = helm.MergeValues(merged, values)
	}
	return helm.MergeValues(merged, inline)
}

func (r *renderer) singleValue(source renderdata.ValuesSource) string {
	switch {
	case !source.IsSecret:
		return source.Text
	case r.isProbe():
		return maskText(source.Text)
	}
	r.recordSecretValues([]string{source.Text})
	return source.Text
}
