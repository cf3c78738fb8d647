package status

import (
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Member is one member of a group.
type Member struct {
	Group  string    `json:"group"`
	Name   string    `json:"name"`
	Object object.ID `json:"object"`
	Voter  bool      `json:"voter,omitempty"`
	// Problem says why the member does not count as healthy.
	Problem string `json:"problem,omitempty"`
	// IsOutdated says that the member has yet to get the newest content, and IsLeaving that git no longer has it.
	IsOutdated bool `json:"isOutdated,omitempty"`
	IsLeaving  bool `json:"isLeaving,omitempty"`
	// Leader and Gates are the last replies of the member's present process. A check that was not asked has none.
	Leader *Reply  `json:"leader,omitempty"`
	Gates  []Reply `json:"gates,omitempty"`
}

// Reply is the last answer of a check.
type Reply struct {
	Check  string `json:"check"`
	IsTrue bool   `json:"isTrue,omitempty"`
	// IsUnknown says that the member gave no answer that was understood.
	IsUnknown bool   `json:"isUnknown,omitempty"`
	Detail    string `json:"detail,omitempty"`
	// Since is when the check first gave this answer.
	Since time.Time `json:"since,omitzero"`
}
