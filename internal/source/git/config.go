package git

import (
	"fmt"

	"github.com/gitops-ops/gitops-ops/internal/source"
)

// Config is the source.Config of a git repository. Its fields are those of Options.
type Config struct {
	URL         string
	Ref         Ref
	Credentials Credentials
	Submodules  bool
	Verify      *Verification
}

func (c Config) Open(env source.Environment) (source.Source, error) {
	repository, err := Open(Options{
		URL: c.URL, Ref: c.Ref, Credentials: c.Credentials, Submodules: c.Submodules, Verify: c.Verify,
		CacheDir: env.CacheDir, Timeout: env.Timeout, Proxy: env.Proxy, Mirrors: env.Mirrors,
	})
	if err != nil {
		return nil, err
	}
	return repository, nil
}

// Key leaves Verify out of Key.Access. The cache holds no result of verification, so a new signing key needs no new
// fetch.
func (c Config) Key() source.Key {
	credentials := c.Credentials
	for _, field := range []*[]byte{&credentials.CA, &credentials.SSHKey, &credentials.KnownHosts} {
		if len(*field) == 0 {
			*field = nil // an empty slice prints differently
		}
	}
	// Go's syntax is unambiguous, and covers any field that these types gain.
	return source.Key{
		Access:    fmt.Sprintf("%q %#v", c.URL, credentials),
		Selection: fmt.Sprintf("%#v %t %#v", c.Ref, c.Submodules, c.Verify),
	}
}
