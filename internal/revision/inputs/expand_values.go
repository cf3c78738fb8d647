package inputs

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gitops-ops/gitops-ops/internal/expand/flux"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// unknownValue stands for one value that only the cluster has.
const unknownValue = "only-the-cluster-knows"

// readValues fills in a release's ValuesFrom. guessed describes those that only a cluster has.
func (e *expansion) readValues(spec *flux.Release) (guessed []string, err error) {
	for _, reference := range spec.ValuesFrom {
		source := renderdata.ValuesSource{
			Description: "the key " + reference.Key + " of " + reference.Object.String(),
			TargetPath:  reference.TargetPath,
			IsLiteral:   reference.IsLiteral,
			IsSecret:    reference.Object.IsSecret() || e.byID[reference.Object].HoldsSecrets(),
		}
		data, err := e.readData(reference.Object)
		value, hasKey := data[reference.Key]
		source.Text = string(value)
		switch {
		case errors.Is(err, ErrUnknown) || object.IsCiphertext(source.Text):
			guessed = append(guessed, source.Description)
			if source.TargetPath == "" {
				continue
			}
			source.Text, source.IsSecret = unknownValue, false
		case err != nil:
			return nil, err
		case !hasKey && reference.IsOptional:
			continue
		case data == nil:
			return nil, lacking{renderdata.LacksValues, "its values in " + reference.Object.String(), "it does not exist"}
		case !hasKey:
			return nil, lacking{renderdata.LacksValues, "its values in " + reference.Object.String(), "it has no key " + reference.Key}
		}
		spec.Request.ValuesFrom = append(spec.Request.ValuesFrom, source)
	}
	return guessed, nil
}

// readData returns the data of a ConfigMap or Secret: as this render has it, or else as the cluster does.
// So a commit that changes a release and its values is one change. It returns nil for one that does not exist.
func (e *expansion) readData(id object.ID) (map[string][]byte, error) {
	own, isOwn := e.byID[id]
	// Git has only the first content of such an object.
	mayDiffer := kinds.Marked(own.Content, kinds.CreateOnly) || kinds.Marked(own.Content, kinds.LeaveAlone) ||
		kinds.Marked(own.Content, kinds.Shared)
	if isOwn && !mayDiffer {
		return DataOf(own.Content), nil
	}
	e.use = max(e.use, Watched)
	data, err := e.store.Read(e.ctx, Ref{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name, OfRelease: true})
	switch {
	case isOwn && errors.Is(err, ErrUnknown):
		return DataOf(own.Content), nil
	case apierrors.IsForbidden(err):
		return nil, lacking{renderdata.LacksValues, "the right to read " + id.String(), err.Error()}
	}
	return data, err
}
