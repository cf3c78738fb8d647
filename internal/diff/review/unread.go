package review

import "github.com/gitops-ops/gitops-ops/internal/model/object"

// Wrapper is a rendered object that makes a controller deploy others, which the report does not show.
type Wrapper struct {
	Object   object.ID       `json:"object"`
	Position object.Position `json:"position,omitzero"`
	// NotExpanded says why --expand has left it to its own controller, or is "".
	NotExpanded string `json:"notExpanded,omitempty"`
}

// UnreadFile is a file that may change the cluster in a way that the report does not show.
type UnreadFile struct {
	File  string    `json:"file"`
	State FileState `json:"state"`
	// Behind holds the wrappers that point to the file. It is empty for a file that the sync's own folder leads to.
	Behind []object.ID `json:"behind,omitempty"`
}

// FileState says what became of a file between the base and the head.
type FileState string

// The states.
const (
	FileAdded   FileState = "added"
	FileChanged FileState = "changed"
	FileDeleted FileState = "deleted"
	// FileUnreadable is for a file or folder that cannot be compared, such as one in a submodule that is not read.
	FileUnreadable FileState = "unreadable"
	// FileEncrypted is for a file that may differ from what the cluster has, which only decrypting would show.
	FileEncrypted FileState = "encrypted"
)
