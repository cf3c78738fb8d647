package git

import (
	"context"
	"errors"
	"io"
	"net/url"

	"github.com/go-git/go-git/v5/plumbing"
)

// errNoSuchObject means that the repository lacks, or will not serve, what was asked for.
var errNoSuchObject = errors.New("the repository does not have the commit")

// remote is a way to reach a repository. go-git's own transports are not used:
// they read ssh_config and the environment, cannot cancel an SSH handshake, and
// run the git program for a local path.
type remote interface {
	// connect lists the repository's refs. The session ends when ctx does.
	connect(ctx context.Context) (session, error)
	close()
}

// session is one listing, and the fetches that are based on it.
type session interface {
	listing() listing
	// fetch writes a self-contained pack: one that refers to no object of another pack.
	fetch(ctx context.Context, request fetchRequest, pack io.Writer) error
	close()
}

type fetchRequest struct {
	wants []plumbing.Hash
	// haves tells a server what to leave out; a local repository looks at cached too.
	haves  []plumbing.Hash
	cached packSet
	// shallow asks a server to leave out the wants' history, if it can.
	shallow bool
}

func newRemote(location *url.URL, options Options, scratchDir string) (remote, error) {
	switch location.Scheme {
	case "file":
		return localRemote{dir: location.Path, withoutHistory: options.WithoutHistory}, nil
	case "ssh":
		if options.Credentials.hasGitHubApp() && len(options.Credentials.SSHKey) == 0 {
			return nil, errors.New("a GitHub App needs an https:// URL")
		}
		return newSSHRemote(location, options.Credentials, scratchDir)
	default:
		return newHTTPRemote(location, options)
	}
}
