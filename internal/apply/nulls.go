package apply

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// mistypedFields holds the fields whose type the server has refused, by their paths as the server spells them.
// A plain create drops a null in such a field, and an apply does not.
// Only the server knows which nulls have a meaning in its schema.
type mistypedFields map[string]bool

// addFrom adds the fields whose type an error refuses.
func (m mistypedFields) addFrom(err error) {
	for _, cause := range causesOf(err) {
		if cause.Type == metav1.CauseTypeTypeInvalid {
			m[cause.Field] = true
		}
	}
}

// withoutNulls copies a value, without the refused fields that are null or that held only such fields.
// The latter go because an apply that empties a map turns that map into a null as well.
func (m mistypedFields) withoutNulls(path string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		kept := make(map[string]any, len(value))
		for key, field := range value {
			fieldPath := strings.TrimPrefix(path+"."+key, ".")
			kept[key] = m.withoutNulls(fieldPath, field)
			before, _ := field.(map[string]any)
			after, _ := kept[key].(map[string]any)
			wasEmptied := len(before) > 0 && len(after) == 0
			if m[fieldPath] && (field == nil || wasEmptied) {
				delete(kept, key)
			}
		}
		return kept
	case []any:
		kept := make([]any, len(value))
		for i, item := range value {
			kept[i] = m.withoutNulls(fmt.Sprintf("%s[%d]", path, i), item)
		}
		return kept
	}
	return value
}

func hasMistypedField(err error) bool {
	refused := mistypedFields{}
	refused.addFrom(err)
	return len(refused) > 0
}
