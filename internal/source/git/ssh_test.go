package git_test

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/gitops-ops/gitops-ops/internal/source/git"
	"github.com/gitops-ops/gitops-ops/internal/testing/testgit"
)

type keyPair struct {
	ssh.Signer
	private crypto.PrivateKey
}

func newKey(t *testing.T, algorithm string) keyPair {
	t.Helper()
	var key keyPair
	var err error
	switch algorithm {
	case ssh.KeyAlgoRSA:
		key.private, err = rsa.GenerateKey(rand.Reader, 2048)
	case ssh.KeyAlgoECDSA256:
		key.private, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	default:
		_, key.private, err = ed25519.GenerateKey(rand.Reader)
	}
	check(t, err)
	key.Signer, err = ssh.NewSignerFromKey(key.private)
	check(t, err)
	return key
}

func (k keyPair) pem(t *testing.T) []byte {
	t.Helper()
	block, err := ssh.MarshalPrivateKey(k.private, "")
	check(t, err)
	return pem.EncodeToMemory(block)
}

func knownHost(host string, key ssh.Signer) string {
	return host + " " + string(ssh.MarshalAuthorizedKey(key.PublicKey()))
}

type sshServer struct {
	// host is as known_hosts spells it.
	host            string
	client, hostKey keyPair
}

// serveSSH returns a server, and options that work with it.
func serveSSH(t *testing.T, repo *testgit.Fixture, moreHostKeys ...ssh.Signer) (sshServer, git.Options) {
	t.Helper()
	server := sshServer{client: newKey(t, ssh.KeyAlgoED25519), hostKey: newKey(t, ssh.KeyAlgoED25519)}
	running, err := repo.Server.StartSSH(server.client.PublicKey(), append(moreHostKeys, server.hostKey.Signer)...)
	check(t, err)
	t.Cleanup(running.Stop)
	server.host = knownhosts.Normalize(running.Address())
	return server, git.Options{URL: running.URL(repo.Repository), Credentials: git.Credentials{
		SSHKey:     server.client.pem(t),
		KnownHosts: []byte(knownHost(server.host, server.hostKey)),
	}}
}

func serveAgent(t *testing.T, keys ...keyPair) (socket string) {
	t.Helper()
	keyring := agent.NewKeyring()
	for _, key := range keys {
		check(t, keyring.Add(agent.AddedKey{PrivateKey: key.private}))
	}
	// t.TempDir is too long for a socket's path.
	dir, err := os.MkdirTemp("", "agent")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	check(t, err)
	t.Cleanup(func() { check(t, listener.Close()) })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() { _ = errors.Join(agent.ServeAgent(keyring, conn), conn.Close()) }()
		}
	}()
	return listener.Addr().String()
}

func TestAnSSHKeyOpensWithItsPassphraseOnly(t *testing.T) {
	repo := testgit.New(t)
	repo.Commit(version("1"))
	server, options := serveSSH(t, repo)
	block, err := ssh.MarshalPrivateKeyWithPassphrase(server.client.private, "", []byte("open sesame"))
	check(t, err)
	options.Credentials.SSHKey = pem.EncodeToMemory(block)

	wantError(t, failure(t, options), "needs a passphrase")
	options.Credentials.SSHPassphrase = "wrong"
	wantError(t, failure(t, options), "password incorrect")
	options.Credentials.SSHPassphrase = "open sesame"
	wantVersion(t, latest(t, open(t, options)), "1")
}

func TestSSHUsesAnAgentOnlyWhenGivenOne(t *testing.T) {
	repo := testgit.New(t)
	repo.Commit(version("1"))
	server, options := serveSSH(t, repo)
	stranger := newKey(t, ssh.KeyAlgoED25519)
	socket := serveAgent(t, stranger, server.client)
	t.Setenv("SSH_AUTH_SOCK", socket)

	options.Credentials.SSHKey = stranger.pem(t)
	wantError(t, failure(t, options), "the server refused each SSH key")
	options.Credentials.SSHKey = nil
	wantError(t, failure(t, options), "needs a private key or an agent")
	options.Credentials.SSHAgentSocket = serveAgent(t)
	wantError(t, failure(t, options), "holds no key")
	options.Credentials.SSHAgentSocket = socket
	wantVersion(t, latest(t, open(t, options)), "1")

	options.Credentials.SSHAgentSocket = socket + ".gone"
	wantError(t, failure(t, options), "ask the SSH agent")
	options.Credentials.SSHKey = server.client.pem(t)
	wantVersion(t, latest(t, open(t, options)), "1")
}

func TestAnyKeyOfTheServerThatKnownHostsListsIsAccepted(t *testing.T) {
	repo := testgit.New(t)
	repo.Commit(version("1"))
	rsaKey, ecdsaKey := newKey(t, ssh.KeyAlgoRSA), newKey(t, ssh.KeyAlgoECDSA256)
	server, options := serveSSH(t, repo, rsaKey.Signer, ecdsaKey.Signer)
	for name, content := range map[string]string{
		"ed25519 alone":         knownHost(server.host, server.hostKey),
		"ecdsa alone":           knownHost(server.host, ecdsaKey),
		"rsa alone":             knownHost(server.host, rsaKey),
		"hashed":                knownHost(knownhosts.HashHostname(server.host), server.hostKey),
		"among several hosts":   knownHost("git.example.com,"+server.host, server.hostKey),
		"after unreadable text": "# comment\r\nbroken\nold ssh-unknown AAAA\n" + knownHost(server.host, server.hostKey),
	} {
		t.Run(name, func(t *testing.T) {
			options.Credentials.KnownHosts = []byte(content)
			wantVersion(t, latest(t, open(t, options)), "1")
		})
	}
}

func TestAServerThatKnownHostsDoesNotVouchForIsRefused(t *testing.T) {
	repo := testgit.New(t)
	repo.Commit(version("1"))
	server, options := serveSSH(t, repo)
	good := knownHost(server.host, server.hostKey)
	for name, c := range map[string]struct{ content, want string }{
		"no file":             {"", "SSH needs known_hosts"},
		"another host":        {knownHost("git.example.com", server.hostKey), ssh.FingerprintSHA256(server.hostKey.PublicKey())},
		"another port":        {knownHost("[127.0.0.1]:1", server.hostKey), server.host + " is not in known_hosts"},
		"another key":         {knownHost(server.host, newKey(t, ssh.KeyAlgoED25519)), "has changed"},
		"another type of key": {knownHost(server.host, newKey(t, ssh.KeyAlgoECDSA256)), "has changed"},
		"revoked":             {good + "@revoked " + good, "is revoked"},
	} {
		t.Run(name, func(t *testing.T) {
			options.Credentials.KnownHosts = []byte(c.content)
			wantError(t, failure(t, options), c.want)
			wantRequests(t, repo.Server, "")
		})
	}
}

func TestAMissingRepositoryOverSSHIsExplainedInTheServersWords(t *testing.T) {
	_, options := serveSSH(t, testgit.New(t))
	options.URL = strings.Replace(options.URL, "repo.git", "typo.git", 1)
	wantError(t, failure(t, options), "does not appear to be a git repository")
}

func TestASilentSSHServerTimesOut(t *testing.T) {
	_, options := serveSSH(t, testgit.New(t))
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer silent.Close()
	options.URL, options.Timeout = "ssh://git@"+silent.Addr().String()+"/repo.git", 100*time.Millisecond
	if err := failure(t, options); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v, want a timeout", err)
	}
}

// relay passes connections on to an address. Once stalling is set, a new one falls silent after its first 20 KB.
func relay(t *testing.T, address string, stalling *atomic.Bool) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { check(t, listener.Close()) })
	pass := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		defer server.Close()
		var replies io.Reader = server
		if stalling.Load() {
			replies = io.LimitReader(server, 20_000)
		}
		go func() { _, _ = io.Copy(client, replies) }()
		_, _ = io.Copy(server, client)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go pass(client)
		}
	}()
	return listener.Addr().String()
}

func TestAStalledCheckForAForcePushDoesNotCostTheRevision(t *testing.T) {
	repo := testgit.New(t)
	server, options := serveSSH(t, repo)
	location, err := url.Parse(options.URL)
	check(t, err)
	var stalling atomic.Bool
	location.Host = relay(t, location.Host, &stalling)
	options.URL, options.Credentials.KnownHosts = location.String(), []byte(knownHost(knownhosts.Normalize(location.Host), server.hostKey))
	branch := newBusyBranch(t, repo, options)
	repo.Git("branch", "production", "main")
	production := git.Ref{Branch: "production"}
	latest(t, branch.open(production))
	branch.outgrow()

	repo.Git("branch", "--force", "production", "main")
	stalling.Store(true)
	branch.options.Timeout = 10 * time.Second
	wantVersion(t, latest(t, branch.open(production)), strconv.Itoa(branch.commits))
}

func TestSSHListsAndFetchesIncrementallyInOneSession(t *testing.T) {
	repo := testgit.New(t)
	_, options := serveSSH(t, repo)
	wantIncrementalFetches(t, repo, options, "SSH", "SSH")
}
