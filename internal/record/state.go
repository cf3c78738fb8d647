package record

import (
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/notice"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// State is a sync's whole record.
type State struct {
	// Key is the key of the record's digests. It is generated once.
	Key    object.Key  `json:"key"`
	Record plan.Record `json:"record"`
	// Doubt says why Record is not enforced until a revision passes.
	Doubt plan.RecordDoubt `json:"doubt,omitzero"`
	// Serial counts the revisions accepted under the signing key. A guarded store sets it.
	Serial int64 `json:"serial,omitempty"`
	// Attempted is the newest revision fetched, and Origin says where it came from.
	Attempted status.Revision `json:"attempted,omitzero"`
	Origin    plan.Origin     `json:"origin,omitzero"`
	// Settings tell other syncs how this one renders its folder.
	Settings renderdata.Settings `json:"settings,omitzero"`
	// Setup is nil until a revision has passed.
	Setup *Setup `json:"setup,omitempty"`
	// KnowsSecretFields says that a render has determined which fields of the entries are secret.
	// Without it, every field counts as secret until the next render, if the sync decrypts or has variables from a
	// Secret.
	KnowsSecretFields bool `json:"knowsSecretFields,omitempty"`
	// Cluster is the address of the cluster that holds the objects, or "" for the cluster that holds the record.
	Cluster string `json:"cluster,omitempty"`
	// Sources tells other syncs which of Flux's sources the newest revision declares. Their secret fields are sealed.
	Sources []object.Object `json:"sources,omitempty"`
	// UnreadyWrappers tells other syncs which of this one's HelmReleases have not been healthy.
	UnreadyWrappers []object.ID `json:"unreadyWrappers,omitempty"`
	// Wanted tells other syncs which of their objects this one renders.
	Wanted   []object.ID     `json:"wanted,omitempty"`
	Status   status.Status   `json:"status"`
	History  history.History `json:"history,omitempty"`
	Rollback Rollback        `json:"rollback,omitzero"`
	// Remedies has an entry for each HelmRelease with remediation. The map is never changed in place.
	Remedies map[object.ID]release.Remedy `json:"remedies,omitempty"`
	// Preview answers Requests.Preview.
	Preview   history.Preview  `json:"preview,omitzero"`
	Announced notice.Announced `json:"announced,omitzero"`

	// Settled says that nothing more will happen without a new commit or a person.
	Settled bool `json:"settled,omitempty"`
}

// GuessesSecretFields reports whether, as far as the record shows, any field of an entry may hold a secret value.
func (s State) GuessesSecretFields() bool {
	readsSecrets := s.Settings.Encrypted != renderdata.Refuse || s.Settings.SomeUnknown
	return readsSecrets && !s.KnowsSecretFields
}
