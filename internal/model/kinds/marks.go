package kinds

import (
	"bytes"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Mark is an instruction that an object's labels or annotations can carry.
type Mark string

// The marks.
const (
	NeverPrune Mark = "neverPrune"
	HoldPrune  Mark = "holdPrune"
	LeaveAlone Mark = "leaveAlone"
	CreateOnly Mark = "createOnly"
	Shared     Mark = "shared"
	Recreate   Mark = "recreate"
	Verbatim   Mark = "verbatim"
	// Substitute asks for variables to be substituted even in a decrypted value.
	Substitute Mark = "substitute"
	// LeaveEncrypted says that an operator decrypts the object.
	LeaveEncrypted Mark = "leaveEncrypted"
	// NotExpanded leaves an object of Flux or Argo CD to its own controller.
	NotExpanded Mark = "notExpanded"
	// KeepDrift says that changed fields of a HelmRelease's object are not repaired.
	KeepDrift Mark = "keepDrift"
)

// Marked reports whether the object's labels or annotations carry the mark.
func Marked(content map[string]any, mark Mark) bool {
	metadata := object.Map(content, "metadata")
	spellings := loadKindTable().Marks[mark]
	for _, place := range []string{"annotations", "labels"} {
		entries := object.Map(metadata[place])
		for _, spelling := range spellings {
			written, _ := entries[spelling.Key].(string)
			if listHas(written, spelling.Value) && (spelling.With == "" || listHas(written, spelling.With)) {
				return true
			}
		}
	}
	return false
}

// listHas reports whether a comma-separated list has a value, in any case.
func listHas(list, value string) bool {
	for item := range strings.SplitSeq(list, ",") {
		if strings.EqualFold(strings.TrimSpace(item), value) {
			return true
		}
	}
	return false
}

// SetMark annotates an object with the first spelling of a mark.
func SetMark(content map[string]any, mark Mark) {
	spelling := loadKindTable().Marks[mark][0]
	object.Set(content, spelling.Value, "metadata", "annotations", spelling.Key)
}

// Mentions reports whether a file may give the mark to some object.
// It also finds the mark's key in the escaped form of a JSON patch.
func Mentions(file []byte, mark Mark) bool {
	for _, spelling := range loadKindTable().Marks[mark] {
		inPatch := strings.ReplaceAll(spelling.Key, "/", "~1")
		if bytes.Contains(file, []byte(spelling.Key)) || bytes.Contains(file, []byte(inPatch)) {
			return true
		}
	}
	return false
}
