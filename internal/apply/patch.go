package apply

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"

	"github.com/gitops-ops/gitops-ops/internal/model/fields"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// apply writes a manifest by server-side apply. It tries again without what a plain create would drop by itself:
// nulls that the schema does not allow and, from a chart's output, unknown fields.
// So each write of a manifest with such a null costs a second request. A custom resource keeps a null in a nullable
// field, and among preserved unknown fields such as a HelmRelease's values.
func (w Writer) apply(
	ctx context.Context, objects dynamic.ResourceInterface, manifest map[string]any, isFromChart bool,
) (map[string]any, error) {
	name := object.String(manifest, "metadata", "name")
	refused := mistypedFields{}
	sent := manifest
	for {
		live, err := w.patch(ctx, objects, name, types.ApplyPatchType, sent)
		if err == nil {
			return live, nil
		}
		if isFromChart && hasUnknownField(err) {
			manifest = withoutUnknownFields(ctx, objects, manifest)
		}
		refused.addFrom(err)
		trimmed := object.Map(refused.withoutNulls("", manifest))
		if reflect.DeepEqual(trimmed, sent) {
			return nil, err
		}
		sent = trimmed
	}
}

func (w Writer) patch(
	ctx context.Context, objects dynamic.ResourceInterface, name string, patchType types.PatchType, body any,
) (map[string]any, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, fmt.Errorf("encoding the manifest: %w", err)
	}
	if object.HoldsSealedValue(data) {
		return nil, ErrSealed
	}
	options := metav1.PatchOptions{FieldManager: fields.Manager, DryRun: w.dryRunOption()}
	if patchType == types.ApplyPatchType {
		options.Force = ptr.To(true)
		options.FieldValidation = metav1.FieldValidationStrict
	}
	live, err := objects.Patch(ctx, name, patchType, escapeForYAML(data), options)
	if err != nil {
		return nil, err
	}
	return live.Object, nil
}

var unsafeInYAML = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

// escapeForYAML escapes some characters that JSON leaves unescaped.
// The server reads an apply as YAML, which refuses those characters or takes them for the end of a line.
func escapeForYAML(data []byte) []byte {
	if !bytes.ContainsFunc(data, func(r rune) bool { return r >= 0x7f }) {
		return data
	}
	return unsafeInYAML.ReplaceAllFunc(data, func(char []byte) []byte {
		return fmt.Appendf(nil, `\u%04x`, bytes.Runes(char)[0])
	})
}

func (w Writer) dryRunOption() []string {
	if w.DryRun {
		return []string{metav1.DryRunAll}
	}
	return nil
}
