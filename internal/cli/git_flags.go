package cli

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"

	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
)

// gitFlags say how this machine reaches git servers. A Sync has no fields for them.
type gitFlags struct {
	caFile, keyFile, knownHosts, cacheDir string
	timeout                               time.Duration
}

func (g *gitFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&g.caFile, "ca-file", "", "PEM certificates to trust for the git server")
	flags.StringVar(&g.keyFile, "ssh-key-file", "", "SSH private key (default the agent at $SSH_AUTH_SOCK)")
	flags.StringVar(&g.knownHosts, "known-hosts-file", "", "SSH host keys to accept (default ~/.ssh/known_hosts)")
	flags.StringVar(&g.cacheDir, "cache-dir", "",
		"where fetched commits are kept (default gitops-ops/git in the user's cache)")
	flags.DurationVar(&g.timeout, "git-timeout", git.DefaultTimeout, "time limit for one fetch")
}

func (g *gitFlags) environment() source.Environment {
	env := source.Environment{CacheDir: g.cacheDir, Timeout: g.timeout, Proxy: http.ProxyFromEnvironment}
	if env.CacheDir == "" {
		env.CacheDir = userCacheDir("git")
	}
	return env
}

// credentials takes secrets from the environment, since any user of the machine can read a process's arguments.
func (g *gitFlags) credentials() (git.Credentials, error) {
	credentials := git.Credentials{
		Username:       os.Getenv("GITOPS_OPS_GIT_USERNAME"),
		Password:       os.Getenv("GITOPS_OPS_GIT_PASSWORD"),
		BearerToken:    os.Getenv("GITOPS_OPS_GIT_TOKEN"),
		SSHPassphrase:  os.Getenv("GITOPS_OPS_SSH_PASSPHRASE"),
		SSHAgentSocket: os.Getenv("SSH_AUTH_SOCK"),
		Advice: git.Advice{
			Password:   "set GITOPS_OPS_GIT_USERNAME, and GITOPS_OPS_GIT_PASSWORD to a password or an access token",
			SSHKey:     "add a key that may read the repository to your SSH agent, or give it to sync with --ssh-key-file",
			KnownHosts: "connect once with ssh to fill ~/.ssh/known_hosts, or give sync a file with --known-hosts-file",
		},
	}
	var errs [3]error
	credentials.CA, errs[0] = readFlagFile("--ca-file", g.caFile)
	credentials.SSHKey, errs[1] = readFlagFile("--ssh-key-file", g.keyFile)
	credentials.KnownHosts, errs[2] = readFlagFile("--known-hosts-file", g.knownHosts)
	home, err := os.UserHomeDir()
	if g.knownHosts == "" && err == nil {
		// If there are no known hosts, an SSH source reports that.
		credentials.KnownHosts, _ = os.ReadFile(filepath.Join(home, ".ssh", "known_hosts"))
	}
	return credentials, errors.Join(errs[:]...)
}

func readVerifyKeys(files []string) (map[string][]byte, error) {
	keys := map[string][]byte{}
	for _, name := range files {
		data, err := readFlagFile("--verify-keys", name)
		if err != nil {
			return nil, err
		}
		keys[name] = data
	}
	return keys, nil
}

func readFlagFile(flag, name string) ([]byte, error) {
	if name == "" {
		return nil, nil
	}
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return data, nil
}
