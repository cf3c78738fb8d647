package helm

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// lookups serves the template function `lookup`. All renderings of a chart get the same answers.
type lookups struct {
	ask     func(renderdata.Lookup) (map[string]any, error)
	state   renderdata.ReleaseState
	answers map[renderdata.Lookup]map[string]any

	wasCalled bool
	// missing and found hold the objects that were asked for by name.
	missing, found []object.ID
	// err is the last failure. Helm's own error would be cut short, as any that may quote a value is.
	err error
}

func newLookups(ask func(renderdata.Lookup) (map[string]any, error), state renderdata.ReleaseState) *lookups {
	return &lookups{ask: ask, state: state, answers: map[renderdata.Lookup]map[string]any{}}
}

func (l *lookups) lookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	l.wasCalled = true
	query := renderdata.Lookup{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}
	if _, isKnown := l.answers[query]; !isKnown {
		answer, err := l.find(query)
		if err != nil {
			l.err = fmt.Errorf("the chart looks up a %s: %w", kind, err)
			return nil, l.err
		}
		l.answers[query] = answer
	}
	if l.answers[query] == nil {
		return map[string]any{}, nil
	}
	return runtime.DeepCopyJSON(l.answers[query]), nil // a template may change it
}

func (l *lookups) find(query renderdata.Lookup) (answer map[string]any, err error) {
	group := schema.FromAPIVersionAndKind(query.APIVersion, query.Kind).Group
	id := object.ID{Group: group, Kind: query.Kind, Namespace: query.Namespace, Name: query.Name}
	if l.ask != nil && !l.state.FindsNothing && !slices.Contains(l.state.Missing, id) {
		answer, err = l.ask(query)
	}
	if answer == nil && id.Name != "" {
		l.missing = append(l.missing, id)
	} else if id.Name != "" {
		l.found = append(l.found, id)
	}
	return answer, err
}
