package release

import "time"

// Remedy is what a sync remembers of a HelmRelease that goes back when it fails. Its JSON form is stored in clusters.
// Each digest is a renderdata.ReleaseOptions.Digest.
type Remedy struct {
	// HealthyRevision is the last at which the release was healthy, with that revision's sequence number.
	HealthyRevision string `json:"healthyRevision,omitempty"`
	HealthySequence int64  `json:"healthySequence,omitempty"`
	HealthyDigest   string `json:"healthyDigest,omitempty"`
	// TroubleSince is when the release, with TroubleDigest, was first seen to lack nothing but health.
	TroubleSince  time.Time `json:"troubleSince,omitzero"`
	TroubleDigest string    `json:"troubleDigest,omitempty"`
	// FailedDigest is set for as long as git has the release that failed, and Reason says how it did.
	FailedDigest string `json:"failedDigest,omitempty"`
	Reason       string `json:"reason,omitempty"`
	// ResumedDigest has failed, and a person has asked for it again.
	ResumedDigest string `json:"resumedDigest,omitempty"`
}

// Resumed returns the remedy of a release that is to be tried again, and not to go back a second time.
func (r Remedy) Resumed() Remedy {
	if r.FailedDigest != "" {
		r.ResumedDigest, r.FailedDigest, r.Reason = r.FailedDigest, "", ""
	}
	return r
}
