package diff

import (
	"cmp"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/spec"
)

// branchGuess decides which branch of which repository the compared files are of, where the user has not said.
//
// Until it is settled, it takes the files for whatever a Sync or a wrapper asks for, and remembers that. It is settled
// after the first reading of the base. So a change that points an app at another branch never looks like no change.
type branchGuess struct {
	// known is the branch, or "" if it must be guessed.
	known string
	// defaultBranch is "" if it is not known. The files may then always be of it.
	defaultBranch string
	isSettled     bool
	// branches and urls are those that were asked for. Once the guess is settled, only they are accepted.
	branches, urls []string
}

// mayBeBranch reports whether the files may be of a branch. "" is the default branch.
func (g *branchGuess) mayBeBranch(branch string) bool {
	branch = cmp.Or(branch, g.defaultBranch)
	switch {
	case branch == "":
		return true
	case g.known != "":
		return branch == g.known
	case !g.isSettled && !slices.Contains(g.branches, branch):
		g.branches = append(g.branches, branch)
	}
	return slices.Contains(g.branches, branch)
}

// mayBeRepository is for a clone that names no server.
func (g *branchGuess) mayBeRepository(url, branch string) bool {
	if !g.isSettled {
		g.urls = append(g.urls, url)
	}
	isSame := func(other string) bool { return other == url || repourl.SameRepository(url, other) }
	return (len(g.urls) == 0 || slices.ContainsFunc(g.urls, isSame)) && g.mayBeBranch(branch)
}

// settle chooses among the branches that were asked for, by a list that has the likeliest first.
// It reports whether it now refuses a branch that it has accepted before.
func (g *branchGuess) settle(likely []string) (hasNarrowed bool) {
	if g.isSettled {
		return false
	}
	g.isSettled = true
	asked := g.branches
	switch len(asked) {
	case 0:
		g.branches = likely
		return false
	case 1:
		return false
	}
	g.branches = nil
	if index := slices.IndexFunc(likely, func(branch string) bool { return slices.Contains(asked, branch) }); index >= 0 {
		g.branches = []string{likely[index]}
	}
	return true
}

// withOwnGuess returns a copy of the repository for one folder, since each folder may be read from another branch.
// recorded is the branch that the folder's sync has last read, or "".
func (r *repository) withOwnGuess(recorded string) *repository {
	own := *r
	own.guess = branchGuess{known: cmp.Or(spec.GitRef(r.Sync.Spec.Git).Branch, recorded)}
	if r.checkout == nil {
		return &own
	}
	if r.Base != "" {
		own.guess.known = cmp.Or(r.checkout.Branch(r.Base), own.guess.known)
	}
	own.guess.defaultBranch = r.checkout.BranchBehind("refs/remotes/origin/HEAD")
	if own.guess.known == "" { // the usual names will do for a guess
		own.guess.defaultBranch = cmp.Or(own.guess.defaultBranch, r.checkout.Branch("main"), r.checkout.Branch("master"))
	}
	return &own
}

// likelyBranches returns the branches that a change is usually for.
func (r *repository) likelyBranches() []string {
	var checkedOut string
	if r.checkout != nil {
		checkedOut = r.checkout.BranchBehind("HEAD")
	}
	return []string{checkedOut, r.guess.defaultBranch, "main", "master"}
}
