package fields

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// StatusFingerprint changes with each write of an object's status. It is "" if there is no status.
func StatusFingerprint(live map[string]any) string {
	if live["status"] == nil {
		return ""
	}
	data, _ := json.Marshal([]any{live["status"], StatusWrittenAt(live)}) // it was decoded from JSON
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}

// StatusWrittenAt returns when the status was last changed, or "". The time sorts as text, like that of LastApplied.
func StatusWrittenAt(live map[string]any) (latest string) {
	for _, entry := range managedFields(live) {
		if object.String(entry, "subresource") == "status" {
			latest = max(latest, object.String(entry, "time"))
		}
	}
	return latest
}
