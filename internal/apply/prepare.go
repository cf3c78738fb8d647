package apply

import (
	"encoding/base64"

	"github.com/gitops-ops/gitops-ops/internal/model/bridge"
	"github.com/gitops-ops/gitops-ops/internal/model/fields"
	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// prepare returns a copy of the action's manifest, as it is to be sent.
func prepare(action plan.Action, owner object.Owner) object.Object {
	manifest := formWithLiveTemplate(action).Shape(action.Write.Manifest).DeepCopy()
	if action.Write.Form.Template != "" && action.Live != nil && kinds.Of(action.ID).Members == kinds.BarePod {
		// Admission has added to the live Pod's spec, and that spec cannot change.
		manifest.Content["spec"] = action.Live.Content["spec"]
	}
	if action.Live != nil && kinds.Of(action.ID).Role == kinds.Service {
		bridge.KeepNodePorts(manifest.Content, action.Live.Content, form.Of(action.Live.Content).Bridge != nil)
	}
	manifest.Content = action.Write.Omit.Without(fields.WithoutPlaceholders(manifest))
	metadata := object.Map(manifest.Content, "metadata")
	// The server's metadata turns up in manifests made with `kubectl get`.
	for _, field := range object.ServerMetadata {
		delete(metadata, field)
	}
	delete(object.Map(metadata, "annotations"), object.LastAppliedAnnotation)
	setOwnerLabels(manifest.Content, owner)
	object.Set(manifest.Content, action.Digest, "metadata", "annotations", object.DigestAnnotation)
	if action.ID.IsSecret() {
		encodeStringData(manifest.Content)
	}
	return manifest
}

// formWithLiveTemplate returns the action's form.
// A form that was read from the record lacks its last good template, so that template is taken from the live object.
func formWithLiveTemplate(action plan.Action) form.Form {
	given := action.Write.Form
	if given.LastGood == nil || given.LastGood.Template != nil {
		return given
	}
	if action.Live == nil {
		return given.WithoutLastGood()
	}
	lastGood := *given.LastGood
	lastGood.Template = object.Map(action.Live.Content, kinds.Of(action.ID).Pod...)
	given.LastGood = &lastGood
	return given
}

// prepareNew is like prepare, for an object that does not exist or is about to be deleted.
func prepareNew(action plan.Action, owner object.Owner) object.Object {
	action.Write.Manifest.Content = action.WithRetained()
	action.Live = nil
	return prepare(action, owner)
}

func setOwnerLabels(content map[string]any, owner object.Owner) {
	object.Set(content, owner.Name, "metadata", "labels", object.OwnerNameLabel)
	object.Set(content, owner.Namespace, "metadata", "labels", object.OwnerNamespaceLabel)
}

// encodeStringData moves a Secret's stringData into data, so that we own the stored keys.
// The server never stores stringData, so it could not remove a key that was written through stringData.
// A value that is not a string stays where it is, for the server to reject.
func encodeStringData(secret map[string]any) {
	plain := object.Map(secret, "stringData")
	for key, value := range plain {
		if text, isText := value.(string); isText {
			object.Set(secret, base64.StdEncoding.EncodeToString([]byte(text)), "data", key)
			delete(plain, key)
		}
	}
	if plain != nil && len(plain) == 0 {
		delete(secret, "stringData")
	}
}
