package git

import (
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitops-ops/gitops-ops/internal/source"
)

// listing holds the refs that a repository offers at one moment.
type listing struct {
	tips map[plumbing.ReferenceName]tip
	// head is the default branch, or HEAD itself where it is detached.
	head plumbing.ReferenceName
	// servesAnyCommit is set if a commit that is no tip may be asked for.
	servesAnyCommit bool
	// servesShallow is set if a commit may be asked for without its history.
	servesShallow bool
}

// tip is where a ref points. For an annotated tag, object is the tag itself.
type tip struct {
	name           plumbing.ReferenceName
	object, commit plumbing.Hash
}

// resolve finds the tip that a branch, a tag or the zero Ref selects.
func (l listing) resolve(ref Ref) (tip, error) {
	if len(l.tips) == 0 {
		return tip{}, fmt.Errorf("%w: the repository is empty", source.ErrRefNotFound)
	}
	name := l.head
	switch {
	case ref.Name != "":
		return l.lookUp(ref.Name)
	case ref.Branch != "":
		name = plumbing.NewBranchReferenceName(ref.Branch)
	case ref.Tag != "":
		name = plumbing.NewTagReferenceName(ref.Tag)
	}
	found, ok := l.tips[name]
	if !ok {
		return tip{}, fmt.Errorf("%w: the repository has no %s", source.ErrRefNotFound, ref)
	}
	return found, nil
}

// lookUp finds a name as git does, which prefers a tag to a branch.
func (l listing) lookUp(name string) (tip, error) {
	if name == "" {
		return l.resolve(Ref{})
	}
	for _, rule := range plumbing.RefRevParseRules {
		if found, ok := l.tips[plumbing.ReferenceName(fmt.Sprintf(rule, name))]; ok {
			return found, nil
		}
	}
	return tip{}, fmt.Errorf("%w: %q is no tag, branch or full commit hash of the repository", source.ErrRefNotFound, name)
}

// wantsFor lists the objects to ask the server for in order to receive a commit, if that commit exists.
func (l listing) wantsFor(commit plumbing.Hash, branch string) []plumbing.Hash {
	if l.servesAnyCommit {
		return []plumbing.Hash{commit}
	}
	var wants []plumbing.Hash
	for name, candidate := range l.tips {
		if candidate.commit == commit {
			return []plumbing.Hash{candidate.object}
		}
		isNamedBranch := name == plumbing.NewBranchReferenceName(branch)
		anyRefWillDo := branch == "" && (name.IsBranch() || name.IsTag())
		if isNamedBranch || anyRefWillDo {
			wants = append(wants, candidate.object)
		}
	}
	return wants
}

// isDirect reports whether wants name the commit itself, rather than refs in whose history it may be.
func (l listing) isDirect(wants []plumbing.Hash, commit plumbing.Hash) bool {
	return len(wants) == 1 && l.peel(wants[0]) == commit
}

// peel returns the commit of a listed annotated tag, and any other object as it is.
func (l listing) peel(object plumbing.Hash) plumbing.Hash {
	for _, candidate := range l.tips {
		if candidate.object == object {
			return candidate.commit
		}
	}
	return object
}

// shortName is the name of a branch or tag, and empty for any other ref.
func shortName(name plumbing.ReferenceName) string {
	for _, prefix := range []string{"refs/heads/", "refs/tags/"} {
		if short, ok := strings.CutPrefix(name.String(), prefix); ok {
			return short
		}
	}
	return ""
}

func kindOf(name plumbing.ReferenceName) source.RefKind {
	switch {
	case name.IsBranch():
		return source.Branch
	case name.IsTag():
		return source.Tag
	}
	return source.Pinned // a detached HEAD
}
