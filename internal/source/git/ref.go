package git

import (
	"errors"
	"fmt"

	"github.com/Masterminds/semver/v3"
	"github.com/go-git/go-git/v5/plumbing"
)

// Ref selects a revision. At most one field is set, except that a Commit may
// come with the Branch to look for it on. The zero Ref is the default branch.
type Ref struct {
	Branch string `json:"branch,omitempty"`
	Tag    string `json:"tag,omitempty"`
	// Name is a tag or a branch.
	Name   string `json:"name,omitempty"`
	Semver string `json:"semver,omitempty"`
	Commit string `json:"commit,omitempty"`
}

// String describes the ref for a message, such as "branch main".
func (r Ref) String() string {
	switch {
	case r.Commit != "" && r.Branch != "":
		return "commit " + r.Commit + " on branch " + r.Branch
	case r.Commit != "":
		return "commit " + r.Commit
	case r.Branch != "":
		return "branch " + r.Branch
	case r.Tag != "":
		return "tag " + r.Tag
	case r.Name != "":
		return "tag or branch " + r.Name
	case r.Semver != "":
		return "semver " + r.Semver
	default:
		return "default branch"
	}
}

// Validate reports a ref that no repository could satisfy.
func (r Ref) Validate() error {
	selectors := 0
	for _, value := range []string{r.Branch + r.Commit, r.Tag, r.Name, r.Semver} {
		if value != "" {
			selectors++
		}
	}
	if selectors > 1 {
		return errors.New("choose one of branch, tag, semver and commit; only branch and commit go together")
	}
	if r.Branch != "" && plumbing.NewBranchReferenceName(r.Branch).Validate() != nil {
		return fmt.Errorf("%q is not a valid branch name", r.Branch)
	}
	if r.Tag != "" && plumbing.NewTagReferenceName(r.Tag).Validate() != nil {
		return fmt.Errorf("%q is not a valid tag name", r.Tag)
	}
	if r.Semver != "" {
		if _, err := semver.NewConstraint(r.Semver); err != nil {
			return fmt.Errorf("%q is not a semver range: %w", r.Semver, err)
		}
	}
	if r.Commit != "" {
		_, err := parseCommit(r.Commit)
		return err
	}
	return nil
}

func parseCommit(commit string) (plumbing.Hash, error) {
	if !plumbing.IsHash(commit) {
		return plumbing.ZeroHash, fmt.Errorf("commit %q is not a full hash of 40 hexadecimal digits", commit)
	}
	return plumbing.NewHash(commit), nil
}

// FollowsBranch reports whether the ref is known to move with a branch.
func (r Ref) FollowsBranch() bool {
	return r.Tag == "" && r.Name == "" && r.Semver == "" && r.Commit == ""
}
